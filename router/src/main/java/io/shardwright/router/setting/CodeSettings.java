package io.shardwright.router.setting;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Reads what code has done to the settings of a client's connections, on whichever node it ran.
 *
 * <p>A connection is read after each statement, for the rest of the transaction's sake, and again once the transaction
 * has ended: only then does it show which changes last, and what deferred triggers have done.
 *
 * <p>PostgreSQL cannot list custom settings. A connection on which any name may have been set is therefore a
 * <i>source</i>: no other client gets it, and it is asked for each name before a statement reads that name.
 */
public final class CodeSettings {
    private static final String NAMED = """
            SELECT name, pg_catalog.current_setting(name, true) FROM pg_catalog.unnest($1::pg_catalog.text[]) name""";

    private static final String NAMED_AND_LISTED = NAMED + """
             UNION SELECT pg_catalog.lower(name), pg_catalog.current_setting(name) FROM pg_catalog.pg_settings
            WHERE source OPERATOR(pg_catalog.=) 'session' AND setting OPERATOR(pg_catalog.<>) reset_val""";

    private static final int MOST_REMEMBERED = 1000;

    /** What code may have set on one connection in this transaction. */
    private static final class Watch {
        final Set<String> names = new HashSet<>();
        boolean anyName;
    }

    private final Settings settings;
    private final Map<NodeConnection, Watch> watches = new LinkedHashMap<>();

    private final List<NodeConnection> sources = new ArrayList<>(0);

    /** The names that no source had when it was last asked. */
    private final Set<String> unset = new HashSet<>();

    /** What settings were before any code ran; an empty string for a custom one that was not defined. */
    private final Map<String, String> initial = new HashMap<>();

    private boolean lostSource;

    CodeSettings(Settings settings) {
        this.settings = settings;
    }

    /**
     * Precedes code, which may fail or run only at the commit.
     *
     * @param names the settings that it may change
     * @param anyName whether it may also change others, or anything else in the session
     */
    public void before(NodeConnection connection, Set<String> names, boolean anyName) {
        Set<String> watched = anyName ? Sets.union(names, Settings.ROLES) : names;
        List<String> fresh = watched.stream()
                .filter(name ->
                        !initial.containsKey(name) && !settings.current().containsKey(name))
                .toList();
        if (!fresh.isEmpty()) {
            Map<String, String> values = read(connection, fresh, false);
            fresh.forEach(name -> initial.put(name, values.getOrDefault(name, "")));
        }
        connection.state().forgetSettings();
        Watch watch = watch(connection);
        watch.names.addAll(watched);
        if (anyName) {
            if (!hasSources()) {
                unset.addAll(unknown(names));
            }
            watch.anyName = true;
            watch.names.addAll(settings.current().keySet());
            watch.names.addAll(unset);
            settings.sync().reserve(connection);
            connection.state().noteUnlistedSettings();
            sources.remove(connection);
            sources.add(connection);
        }
    }

    private Watch watch(NodeConnection connection) {
        return watches.computeIfAbsent(connection, unused -> new Watch());
    }

    /** Follows that code, and gives the settings that differ on its connection from the client's current ones. */
    public Map<String, String> changes(NodeConnection connection) {
        Watch watch = watch(connection);
        Map<String, String> values = read(connection, watch);
        Map<String, String> changes = Map.copyOf(
                Maps.filterEntries(values, value -> differs(value.getKey(), value.getValue(), settings.current())));
        if (watch.anyName) {
            // Most of the others were guesses, which would pile up in a long transaction.
            watch.names.removeIf(name -> !values.containsKey(name) && !unset.contains(name));
        }
        watch.names.addAll(changes.keySet());
        return changes;
    }

    /** The connections that may have settings which the router does not know of, the latest first. */
    public List<NodeConnection> sources() {
        return List.copyOf(Lists.reverse(sources));
    }

    public boolean hasSources() {
        return lostSource || !sources.isEmpty();
    }

    /** Whether the pool has closed a source, so that an {@linkplain #unknown unknown} name may have had a value. */
    public boolean hasLostSource() {
        return lostSource;
    }

    public void lose(NodeConnection source) {
        sources.remove(source);
        lostSource = true;
    }

    /** Those of the names that the sources have yet to be asked for. */
    public Set<String> unknown(Collection<String> names) {
        return names.stream()
                .filter(name ->
                        Settings.isCustom(name) && !settings.current().containsKey(name) && !unset.contains(name))
                .collect(Collectors.toSet());
    }

    /**
     * Asks a source for names, and gives those that have a value.
     *
     * @param lent the client's connection to that node now; if it is another, the source is lost
     */
    public Map<String, String> fetch(NodeConnection source, NodeConnection lent, Set<String> names) {
        if (lent != source) {
            lose(source);
            return Map.of();
        }
        Map<String, String> values = read(source, names, false);
        settings.sync().defined(source, values.keySet());
        Map<String, String> found = Map.copyOf(Maps.filterValues(values, value -> !value.isEmpty()));
        watch(source).names.addAll(found.keySet());
        initial.keySet().removeAll(found.keySet());
        settings.foundLate(found.keySet());
        return found;
    }

    /** Notes that no source has these names. */
    public void noteUnset(Collection<String> names) {
        if (unset.size() > MOST_REMEMBERED) {
            unset.clear();
        }
        unset.addAll(names);
    }

    /**
     * Follows the end of a transaction, while its connections are still held, and keeps what has outlasted it.
     *
     * @param before the values from before the transaction
     * @param last those that were in force at its end; one that a connection still has was set for the session
     */
    void settle(Map<String, String> before, Map<String, String> last) {
        watches.forEach((connection, watch) -> {
            if (watch.anyName || !settings.hasReadBack(connection, watch.names)) {
                Map<String, String> lasting = new HashMap<>(readAtRest(connection, watch));
                if (lasting.entrySet().stream().noneMatch(value -> differs(value.getKey(), value.getValue(), before))) {
                    // Unless it is the home node's, on which SET runs too, the connection is as it was lent.
                    connection.state().learnSettings(before);
                }
                lasting.entrySet().removeIf(value -> !replaces(value.getKey(), value.getValue(), before, last));
                settings.adopt(connection, lasting);
            }
        });
        watches.clear();
        if (initial.size() > MOST_REMEMBERED) {
            initial.clear();
        }
    }

    private boolean replaces(String name, String value, Map<String, String> before, Map<String, String> last) {
        String latest = last.get(name);
        boolean settled =
                latest != null && !differs(name, latest, settings.committed()) && settings.changedInTransaction(name);
        return !settled
                && differs(name, value, settings.committed())
                && (differs(name, value, before) || value.equals(latest));
    }

    private Map<String, String> readAtRest(NodeConnection connection, Watch watch) {
        try {
            if (connection.isAtRest()) {
                return read(connection, watch);
            }
        } catch (SqlError | ShardwrightException expected) {
            // The transaction's outcome stands. Nobody can tell what is on the connection, so it is closed.
        }
        connection.close();
        return Map.of();
    }

    /** Gives up on the transaction's connections. Nobody will read what code has left there, so no other client gets them. */
    void abandon() {
        watches.keySet().forEach(settings.sync()::reserve);
        watches.clear();
    }

    /** Forgets everything, as the client's connections have been given up. */
    public void clear() {
        abandon();
        sources.clear();
        unset.clear();
        lostSource = false;
    }

    private boolean differs(String name, String value, Map<String, String> known) {
        return !value.equals(known.getOrDefault(name, initial.getOrDefault(name, "")));
    }

    private Map<String, String> read(NodeConnection connection, Watch watch) {
        Map<String, String> values = read(connection, watch.names, watch.anyName);
        values.keySet().removeAll(Settings.TRANSACTION_MODES);
        settings.sync().defined(connection, values.keySet());
        return values;
    }

    /** Such a setting has a value of its own on each node. */
    private static boolean isRoutersOwn(String name) {
        return name.startsWith("shardwright.") && !name.equals(StandbyLag.SETTING);
    }

    /** Leaves out the names that are not defined. */
    private static Map<String, String> read(NodeConnection connection, Collection<String> names, boolean listed) {
        String array = names.stream().map(Quoting::element).collect(Collectors.joining(",", "{", "}"));
        Map<String, String> values = new HashMap<>();
        for (Row row : connection.select(listed ? NAMED_AND_LISTED : NAMED, Value.text(array))) {
            String value = row.text(1);
            if (value != null && !isRoutersOwn(row.string(0))) {
                values.put(row.string(0), value);
            }
        }
        return values;
    }
}
