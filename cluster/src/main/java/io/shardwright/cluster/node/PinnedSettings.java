package io.shardwright.cluster.node;

import static java.util.Map.entry;
import static java.util.stream.Collectors.joining;

import java.util.Map;
import java.util.Optional;

/**
 * The settings of every connection of the router's role. A database's owner chooses its defaults, and could otherwise have
 * that role run other functions in place of PostgreSQL's, misread values, or lose its connections.
 */
public final class PinnedSettings {
    /** These are sent with the login. */
    public static final Map<String, String> AT_LOGIN = Map.ofEntries(
            entry("role", "none"),
            entry("search_path", "pg_catalog,pg_temp"),
            entry("statement_timeout", "0"),
            entry("lock_timeout", "0"),
            entry("idle_in_transaction_session_timeout", "0"),
            entry("idle_session_timeout", "0"),
            entry("default_transaction_isolation", "read committed"),
            entry("default_transaction_read_only", "off"),
            entry("standard_conforming_strings", "on"),
            entry("transform_null_equals", "off"),
            entry("quote_all_identifiers", "off"),
            entry("IntervalStyle", "postgres"),
            entry("bytea_output", "hex"),
            entry("xmloption", "content"),
            entry("array_nulls", "on"),
            entry("extra_float_digits", "3"),
            entry("lc_monetary", "C"),
            entry("row_security", "off"),
            entry("jit", "off"));

    private PinnedSettings() {}

    /** {@link #AT_LOGIN} as the connection parameter {@code options}. */
    static String options() {
        return AT_LOGIN.entrySet().stream()
                .map(setting ->
                        "-c " + setting.getKey() + "=" + setting.getValue().replace(" ", "\\ "))
                .collect(joining(" "));
    }

    /**
     * What must follow the login, since an older server would refuse a login that names it.
     *
     * @param serverVersion as the server reports it
     */
    public static Optional<String> afterLogin(String serverVersion) {
        return serverVersion.matches("1[56]\\D.*") ? Optional.empty() : Optional.of("SET transaction_timeout = 0");
    }
}
