package io.shardwright.router.setting;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.syntax.TransactionCommand.Isolation;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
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
 * What code changes on another node is found by {@link CodeSettings}, and repeated on the home node.
 */
public final class Settings {
    static final String ROLE = "role";
    static final String AUTHORIZATION = "session_authorization";

    static final Set<String> ROLES = Set.of(AUTHORIZATION, ROLE);

    /** Settings that belong to the transaction, and not to the session. */
    public static final List<String> TRANSACTION_MODES =
            List.of("transaction_isolation", "transaction_read_only", "transaction_deferrable");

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

    private static final String UNLESS_ZERO =
            "SELECT value FROM pg_catalog.current_setting($1, true) value WHERE value OPERATOR(pg_catalog.<>) '0'";

    private TimeLimits timeLimits = TimeLimits.NONE;
    private boolean hasTimeLimits;
    private Duration idleLimit = Duration.ZERO;
    private Map<String, String> atLogin = Map.of();
    private Object identity = "";
    private Map<String, String> parsing = Map.of();
    private final Set<String> changedInTransaction = new LinkedHashSet<>();
    private Map<String, String> committed = Map.of();
    private Map<String, String> current = Map.of();
    private Map<String, String> reported = Map.of();
    private @Nullable Duration standbyLagAtLogin;
    private @Nullable Duration standbyLag;
    private final CodeSettings code = new CodeSettings(this);
    private final SettingSync sync = new SettingSync(this);
    private final Set<String> foundLate = new HashSet<>();
    private @Nullable NodeConnection readBack;

    public SettingSync sync() {
        return sync;
    }

    public CodeSettings code() {
        return code;
    }

    /** Whether a setting is an application's or an extension's. */
    public static boolean isCustom(String name) {
        return name.indexOf('.') >= 0;
    }

    /** The values now in force. The map is immutable, and is replaced whenever one changes. */
    public Map<String, String> current() {
        return current;
    }

    public Map<String, String> committed() {
        return committed;
    }

    /** The settings that PostgreSQL reports to clients. The map is replaced whenever one changes. */
    public Map<String, String> reported() {
        return reported;
    }

    /** Reads the values that a login gets on the home node, and gives those that every node must agree on. */
    public Map<String, String> logIn(NodeConnection home) {
        observe(home);
        atLogin = show(home, Lists.newArrayList(Iterables.concat(INHERITED, TimeLimits.OF_EVERY_VERSION)));
        // A node of an earlier version would refuse even a zero.
        home.select(UNLESS_ZERO, Value.text(TimeLimits.TRANSACTION))
                .forEach(row -> atLogin.put(TimeLimits.TRANSACTION, row.string(0)));
        followTimeLimits();
        identity = home.login();
        standbyLagAtLogin = StandbyLag.parse(home.selectValue(StandbyLag.AT_LOGIN));
        standbyLag = standbyLagAtLogin;
        return atLogin;
    }

    private String value(String name) {
        return current.getOrDefault(name, atLogin.getOrDefault(name, ""));
    }

    public TimeLimits timeLimits() {
        return timeLimits;
    }

    public boolean hasTimeLimits() {
        return hasTimeLimits;
    }

    /** How long a node lets a connection with the committed values idle. */
    public Duration idleLimit() {
        return idleLimit;
    }

    private void followTimeLimits() {
        timeLimits = TimeLimits.of(this::value);
        idleLimit = current.equals(committed) ? timeLimits.idleSession() : idleLimit;
        hasTimeLimits = !timeLimits.equals(TimeLimits.NONE);
    }

    public Isolation defaultIsolation() {
        return isolation(value("default_transaction_isolation"));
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
    public void observe(NodeConnection home) {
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
        home.state().forgetSettings();
        sync.defined(home, names);
        changed(home, show(home, names));
    }

    /** Takes values that the home node has just been found to have. */
    public void changed(NodeConnection home, Map<String, String> values) {
        observe(home);
        changedInTransaction.addAll(values.keySet());
        put(values);
        checkTriggersFire(current);
    }

    /** Gives the home node values that code has set elsewhere, so that it follows them through savepoints. */
    public void repeat(NodeConnection home, Map<String, String> values) {
        home.state().forgetSettings();
        values.keySet().stream().sorted(ORDER).forEach(name -> SettingSync.assign(home, name, values.get(name), true));
        changed(home, values.keySet());
    }

    /** Notes values that were set some time before they came to light, perhaps ahead of a savepoint. */
    void foundLate(Collection<String> names) {
        foundLate.addAll(names);
    }

    private static void checkTriggersFire(Map<String, String> values) {
        if ("replica".equals(values.get("session_replication_role"))) {
            throw ShardwrightException.refusal(
                    "session_replication_role = replica would switch off the triggers that keep rows on their nodes",
                    "Defer the constraints, or disable your own triggers by name.");
        }
    }

    /** Reads back the values that a rollback to a savepoint may have restored. */
    public void rolledBack(NodeConnection home) {
        if (!changedInTransaction.isEmpty()) {
            observe(home);
            put(show(home, changedInTransaction));
            forgetUndoneFinds();
        }
    }

    /** Only the connection that had such a value knows whether the rollback has undone it, so it is asked again. */
    private void forgetUndoneFinds() {
        Set<String> undone = Set.copyOf(Sets.filter(foundLate, name -> "".equals(current.get(name))));
        if (!undone.isEmpty()) {
            foundLate.removeAll(undone);
            changedInTransaction.removeAll(undone);
            setCurrent(ImmutableSortedMap.copyOf(Maps.filterKeys(current, name -> !undone.contains(name)), ORDER));
        }
    }

    boolean changedInTransaction(String name) {
        return changedInTransaction.contains(name);
    }

    public boolean changedInTransaction() {
        return !changedInTransaction.isEmpty();
    }

    /** Reads back the values that have outlasted a transaction. */
    public void ended(NodeConnection home) {
        try {
            Map<String, String> before = committed;
            Map<String, String> last = current;
            rolledBack(home);
            committed = current;
            home.state().forgetSettings();
            home.state().learnSettings(committed);
            readBack = home;
            code.settle(before, last);
        } finally {
            readBack = null;
            abandon();
        }
    }

    /** Whether the end of the transaction has already read these names from a connection. */
    boolean hasReadBack(NodeConnection connection, Set<String> names) {
        return connection == readBack && changedInTransaction.containsAll(names);
    }

    /** Precedes the return of the client's connections. */
    public void released() {
        code.settle(committed, committed);
        foundLate.clear();
        sync.aboutToDefine(List.of());
    }

    /** Takes values that a connection has for its session, unless the router could not work with them. */
    void adopt(NodeConnection connection, Map<String, String> values) {
        if (!values.isEmpty()) {
            connection.state().forgetSettings();
            try {
                checkTriggersFire(values);
                observe(connection);
                put(values);
                committed = current;
                followTimeLimits();
            } catch (ShardwrightException e) {
                // The transaction is over, so there is no statement left to refuse.
                connection.close();
            }
        }
    }

    /** Forgets the changes of a transaction whose connection to the home node was lost. */
    public void abandon() {
        code.abandon();
        setCurrent(committed);
        changedInTransaction.clear();
    }

    /** Forgets every change. */
    public void clear() {
        committed = Map.of();
        sync.dropReservations();
        code.clear();
        abandon();
    }

    private void put(Map<String, String> changes) {
        Map<String, String> values = new TreeMap<>(ORDER);
        values.putAll(current);
        values.putAll(changes);
        if (!values.equals(current)) {
            setCurrent(Collections.unmodifiableMap(values));
        }
    }

    private void setCurrent(Map<String, String> values) {
        String lag = values.get(StandbyLag.SETTING);
        standbyLag = lag == null ? standbyLagAtLogin : StandbyLag.parse(lag);
        current = values;
        followTimeLimits();
        // Custom settings have a dot, and often a value for each tenant.
        parsing = Map.copyOf(Maps.filterKeys(values, name -> !isCustom(name)));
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

    /** Whether the client is pg_dump, which is shown the catalogs in its own way. */
    public boolean isPgDump() {
        return "pg_dump".equals(reported().get("application_name"));
    }
}
