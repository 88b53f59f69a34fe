package io.shardwright.sql.code;

import io.shardwright.core.schema.BuiltIns;
import io.shardwright.core.schema.Routine;
import java.util.Set;
import java.util.regex.Pattern;

/** What compiled functions do: PostgreSQL's own, and those of the extensions that come with it. */
final class KnownFunctions {
    private static final Pattern RUNS_QUERIES = Pattern.compile(
            "(query|table|cursor|schema|database)_to_xml(_and_xmlschema)?|query_to_xmlschema|ts_stat|ts_rewrite");
    private static final Pattern EXTENSION_RUNS_QUERIES =
            Pattern.compile("crosstab.*|connectby.*|dblink.*|xpath_table|check_(primary|foreign)_key");
    private static final Pattern LARGE_OBJECTS = Pattern.compile("lo_.*|loread|lowrite");
    private static final Pattern ADVISORY_LOCKS = Pattern.compile("pg_(try_)?advisory_.*");
    private static final Set<String> ALWAYS_VOLATILE =
            Set.of("random", "random_normal", "gen_random_uuid", "clock_timestamp", "timeofday");
    // Declared stable, yet different on each node.
    private static final Set<String> PER_NODE =
            Set.of("txid_current", "pg_current_xact_id", "pg_backend_pid", "inet_server_addr", "inet_server_port");

    private KnownFunctions() {}

    static Effects builtIn(String name, BuiltIns builtIns) {
        return switch (name) {
            case "nextval", "currval", "setval", "lastval" -> Effects.of(Trait.SEQUENCES, Trait.VOLATILE);
            case "now", "transaction_timestamp", "statement_timestamp" -> Effects.of(Trait.CURRENT_TIME);
            case "pg_notify" -> Effects.of(Trait.NOTIFY);
            case "set_config" -> Effects.of(Trait.SETTINGS, Trait.UNKNOWN_SETTINGS);
            default -> {
                if (RUNS_QUERIES.matcher(name).matches()) {
                    yield Effects.of(Trait.DYNAMIC_SQL);
                } else if (ADVISORY_LOCKS.matcher(name).matches()) {
                    yield Effects.of(Trait.ADVISORY_LOCKS, Trait.VOLATILE);
                }
                boolean declared = builtIns.volatiles().contains(name);
                if (declared && LARGE_OBJECTS.matcher(name).matches()) {
                    yield Effects.of(Trait.LARGE_OBJECTS, Trait.VOLATILE);
                }
                yield declared || ALWAYS_VOLATILE.contains(name) || PER_NODE.contains(name)
                        ? Effects.of(Trait.VOLATILE)
                        : Effects.NONE;
            }
        };
    }

    /** A routine whose body is not SQL or PL/pgSQL. An immutable one has promised not to look at the database. */
    static Effects unreadable(Routine routine, BuiltIns builtIns) {
        String name = routine.name().name();
        boolean compiled = routine.language().equals("c") || routine.language().equals("internal");
        if (routine.language().equals("internal") && routine.kind() != Routine.Kind.AGGREGATE) {
            return builtIn(routine.body().replaceFirst("_oid$", ""), builtIns);
        } else if (routine.kind() != Routine.Kind.AGGREGATE && routine.volatility() == Routine.Volatility.IMMUTABLE) {
            return Effects.NONE;
        } else if (!compiled || !routine.fromExtension()) {
            return Effects.of(Trait.FOREIGN_LANGUAGE);
        } else if (EXTENSION_RUNS_QUERIES.matcher(name).matches()) {
            return Effects.of(Trait.DYNAMIC_SQL);
        }
        return switch (name) {
            case "moddatetime" -> Effects.of(Trait.CURRENT_TIME);
            case "autoinc" -> Effects.of(Trait.SEQUENCES);
            case "triggered_change_notification" -> Effects.of(Trait.NOTIFY);
            case "lo_manage" -> Effects.of(Trait.LARGE_OBJECTS);
            default -> routine.volatility() == Routine.Volatility.VOLATILE ? Effects.of(Trait.VOLATILE) : Effects.NONE;
        };
    }
}
