package io.shardwright.router.transaction;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Quoting;
import io.shardwright.router.node.NodeConnection;
import io.shardwright.router.node.Value;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.syntax.TransactionCommand.Isolation;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The settings that a client has changed since it logged in, its role among them.
 *
 * <p>The router does not model SET, SET LOCAL or what a rollback does to them. A change always runs on the home node,
 * and the values are read back from there: after the change, after ROLLBACK TO, and when the transaction has ended.
 * Other nodes get copies that last for the transaction, and any connection gets the committed values when it is lent.
 */
public final class Settings {
    private static final String ROLE = "role";
    private static final String AUTHORIZATION = "session_authorization";

    /** Roles change last, as the new one may lack the right to change the rest. */
    private static final Comparator<String> ORDER = Comparator.<String>comparingInt(
                    name -> List.of(AUTHORIZATION, ROLE).indexOf(name))
            .thenComparing(Comparator.naturalOrder());

    private static final Set<String> ENCODINGS = Set.of("UTF8", "SQL_ASCII");

    private static final Set<String> UTC = Set.of("UTC", "Etc/UTC", "GMT", "Etc/GMT", "UCT", "Universal", "Zulu");
    private static final String FLOAT_DIGITS = "extra_float_digits";

    /** Settings that shape answers, and that servers or roles often have defaults of their own for. */
    private static final List<String> INHERITED = List.of(
            "search_path",
            "timezone",
            "datestyle",
            "intervalstyle",
            FLOAT_DIGITS,
            "bytea_output",
            "default_text_search_config",
            "default_transaction_isolation",
            "default_transaction_read_only");

    private Map<String, String> atLogin = Map.of();
    private Object identity = "";
    private Map<String, String> parsing = Map.of();
    private final Set<String> changedInTransaction = new LinkedHashSet<>();
    private Map<String, String> committed = Map.of();
    private Map<String, String> current = Map.of();
    private Map<String, String> reported = Map.of();
    private @Nullable Duration standbyLagAtLogin;
    private @Nullable Duration standbyLag;

    /** The values now in force. The map is immutable, and is replaced whenever one changes. */
    public Map<String, String> current() {
        return current;
    }

    Map<String, String> committed() {
        return committed;
    }

    /** The settings that PostgreSQL reports to clients. The map is replaced whenever one changes. */
    public Map<String, String> reported() {
        return reported;
    }

    /** Reads the values that a login gets on the home node, and gives those that every node must agree on. */
    Map<String, String> logIn(NodeConnection home) {
        observe(home);
        atLogin = show(home, INHERITED);
        identity = home.login();
        standbyLagAtLogin =
                StandbyLag.parse(home.select(StandbyLag.AT_LOGIN).get(0).string(0));
        standbyLag = standbyLagAtLogin;
        return atLogin;
    }

    private String value(String name) {
        return current.getOrDefault(name, atLogin.getOrDefault(name, ""));
    }

    Isolation defaultIsolation() {
        return isolation(value("default_transaction_isolation"));
    }

    public boolean isSerializable() {
        return defaultIsolation() == Isolation.SERIALIZABLE;
    }

    /** How far behind a standby may be that answers this client's reads; null if none may. */
    public @Nullable Duration maxStandbyLag() {
        return standbyLag;
    }

    /** The level with this name in SHOW. */
    public static Isolation isolation(String name) {
        return Isolation.valueOf(Ascii.toUpperCase(name).replace(' ', '_'));
    }

    /** Equal for two clients only if their names are looked up in the same schemas, with the same rights. */
    public List<Object> naming() {
        return List.of(identity, value("search_path"), value(AUTHORIZATION), value(ROLE));
    }

    public String role() {
        return identity + "/" + value(AUTHORIZATION) + "/" + value(ROLE);
    }

    /** Equal for two users of a connection only if PostgreSQL reads the same literals as the same values. */
    public Object parsing() {
        return parsing;
    }

    /**
     * The session's time zone, if it is UTC. The rules of any other come from a time zone database, and Java's may be
     * older or newer than the nodes'.
     */
    public Optional<ZoneId> zone() {
        return UTC.contains(reported.get("TimeZone")) ? Optional.of(ZoneOffset.UTC) : Optional.empty();
    }

    /** Whether every value that PostgreSQL prints reads back as the same value. */
    public boolean textIsExact() {
        return value("datestyle").startsWith("ISO") && Integer.parseInt(value(FLOAT_DIGITS)) > 0;
    }

    /** Takes note of what the home node reports, and refuses what would make the router misread the client's text. */
    void observe(NodeConnection home) {
        Map<String, String> values = home.reported();
        if (!ENCODINGS.contains(values.get("client_encoding"))) {
            throw ShardwrightException.refusal(
                    "client encoding " + values.get("client_encoding") + " is not supported",
                    "Use UTF8, and convert files to it with iconv.");
        }
        if (!"on".equals(values.get("standard_conforming_strings"))) {
            throw ShardwrightException.refusal(
                    "standard_conforming_strings cannot be off", "Write strings with backslash escapes as E'...'.");
        }
        if (!reported.equals(values)) {
            reported = Map.copyOf(values);
        }
    }

    /** Reads back settings that a statement has just changed on the home node. */
    public void changed(NodeConnection home, Collection<String> names) {
        home.residue().settings = null;
        observe(home);
        changedInTransaction.addAll(names);
        read(home, names);
        if ("replica".equals(current.get("session_replication_role"))) {
            throw ShardwrightException.refusal(
                    "session_replication_role = replica would switch off the triggers that keep rows on their nodes",
                    "Defer the constraints, or disable your own triggers by name.");
        }
    }

    /** Reads back the values that a rollback to a savepoint may have restored. */
    void rolledBack(NodeConnection home) {
        if (!changedInTransaction.isEmpty()) {
            observe(home);
            read(home, changedInTransaction);
        }
    }

    boolean changedInTransaction() {
        return !changedInTransaction.isEmpty();
    }

    /** Reads back the values that have outlasted a transaction. */
    void ended(NodeConnection home) {
        try {
            rolledBack(home);
            committed = current;
            home.residue().settings = committed;
        } finally {
            abandon();
        }
    }

    /** Forgets the changes of a transaction whose connection to the home node was lost. */
    void abandon() {
        setCurrent(committed);
        changedInTransaction.clear();
    }

    /** Forgets every change. */
    void clear() {
        committed = Map.of();
        abandon();
    }

    private void read(NodeConnection home, Collection<String> names) {
        Map<String, String> values = new TreeMap<>(ORDER);
        values.putAll(current);
        values.putAll(show(home, names));
        if (!values.equals(current)) {
            setCurrent(Collections.unmodifiableMap(values));
        }
    }

    private void setCurrent(Map<String, String> values) {
        String lag = values.get(StandbyLag.SETTING);
        standbyLag = lag == null ? standbyLagAtLogin : StandbyLag.parse(lag);
        current = values;
        // Custom settings have a dot, and often a value for each tenant.
        parsing = Map.copyOf(Maps.filterKeys(values, name -> !name.contains(".")));
    }

    /** Reads by SHOW, which unlike a query does not fix the transaction's snapshot. */
    private static Map<String, String> show(NodeConnection home, Collection<String> names) {
        Map<String, String> values = new HashMap<>();
        if (!names.isEmpty()) {
            home.query(names.stream()
                    .map(name -> "SHOW " + Quoting.identifier(name))
                    .collect(joining(";")));
            Iterator<Row> rows = home.rows().iterator();
            names.forEach(name -> values.put(name, rows.next().string(0)));
        }
        return values;
    }

    /** Gives a connection that is in no transaction exactly the committed values. */
    void conform(NodeConnection connection) {
        if (!committed.equals(connection.residue().settings)) {
            connection.residue().settings = null;
            connection.prefix("SET SESSION AUTHORIZATION DEFAULT");
            connection.prefix("RESET ROLE");
            connection.prefix("RESET ALL");
            committed.forEach((name, value) -> assign(connection, name, value, false));
            connection.sync();
            connection.finish();
            connection.residue().settings = committed;
        }
    }

    /**
     * Gives a connection the current values until its transaction ends, with its next request.
     *
     * @param held the values that it has; null if they are not known
     */
    void copyTo(NodeConnection connection, @Nullable Map<String, String> held) {
        Map<String, String> known = new HashMap<>(held == null ? Map.of() : held);
        current.forEach((name, value) -> {
            if (!value.equals(known.get(name)) && (held != null || changedInTransaction.contains(name))) {
                assign(connection, name, value, true);
            }
        });
    }

    /** Makes a transaction's role the one that its connection will have afterwards, with the next request. */
    void restoreRole(NodeConnection connection) {
        for (String name : List.of(AUTHORIZATION, ROLE)) {
            if (changedInTransaction.contains(name)) {
                assign(connection, name, committed.get(name), true);
            }
        }
    }

    /** @param value null for the value at login */
    private static void assign(NodeConnection connection, String name, @Nullable String value, boolean local) {
        connection.prefix("SELECT pg_catalog.set_config($1, $2, " + local + ")", Value.text(name), Value.text(value));
    }
}
