package io.shardwright.router.effects;

import com.google.common.base.Ascii;
import com.google.common.collect.Sets;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.CodeSettings;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TransactionCommand;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Makes what a statement's code sets on one node hold for the client's later statements on all nodes. Within one
 * statement that cannot be done, so a statement of several nodes that reads what it sets is refused.
 */
public final class SettingEffects {
    private final Transaction transaction;
    private final Connections connections;
    private final Settings settings;
    private final CodeSettings code;
    private final SchemaView schema;

    /** Where the running statement may change settings. */
    private final Set<NodeConnection> used = new LinkedHashSet<>();

    /** Where code that may change settings can still run in this transaction: in a cursor, a portal or a deferred trigger. */
    private final Set<NodeConnection> unfinished = new LinkedHashSet<>();

    private boolean leavesWork;

    /** Where the client has set names that it computed. */
    private final Set<NodeConnection> computedOn = new HashSet<>();

    public SettingEffects(Transaction transaction, Connections connections, Settings settings, SchemaView schema) {
        this.transaction = transaction;
        this.connections = connections;
        this.settings = settings;
        this.code = settings.code();
        this.schema = schema;
    }

    /** Precedes a routed statement, and fetches the settings that it can read from where code may have set them. */
    public void prepare(Route route) {
        used.clear();
        leavesWork = route.has(Effect.WRITES) || route.request().maxRows() > 0;
        if (code.hasSources()) {
            Optional<Set<String>> read = namesRead(route);
            if (read.isEmpty()) {
                checkComputedRead(route);
            }
            fetch(read.orElseGet(() -> likelyNames(route.request())), read.isPresent());
        } else if (route.has(Effect.CHANGES_SETTINGS) && onlySets(route)) {
            namesChanged(route).ifPresent(settings.sync()::aboutToDefine);
        }
    }

    private static boolean onlySets(Route route) {
        return route.routing().tables().reads().isEmpty()
                && route.routing().code().settingsChanged().filter(Set::isEmpty).isPresent()
                && namesRead(route).filter(Set::isEmpty).isPresent();
    }

    /** The same for any other statement. */
    public void prepare(Request request) {
        used.clear();
        leavesWork = true;
        if (!code.hasSources()) {
            return;
        }
        Statement statement = request.sql().statement();
        if (statement instanceof SessionCommand.Show show) {
            fetch(Set.of(show.name()), true);
        } else if (!(statement instanceof TransactionCommand || statement instanceof SessionCommand.SetSetting)) {
            fetch(likelyNames(request), false);
        }
    }

    private void checkComputedRead(Route route) {
        if (computedOn.stream()
                .anyMatch(source -> source.isBroken() || !source.node().equals(route.node()))) {
            throw ShardwrightException.refusal(
                    "this statement may read any setting, and the session has set one by a computed name on another"
                            + " connection, where PostgreSQL cannot list it",
                    "Set it by a name that is a constant or a parameter.");
        }
    }

    private Set<String> likelyNames(Request request) {
        return Sets.union(
                SettingNames.in(request),
                CodeAnalysis.of(schema.peek().schema()).settingsRead());
    }

    /** @param certain whether the statement is known to read these names, and they are no mere guess */
    private void fetch(Set<String> names, boolean certain) {
        Set<String> wanted = new HashSet<>(code.unknown(names));
        for (NodeConnection source : code.sources()) {
            if (!wanted.isEmpty()) {
                wanted.removeAll(fetch(source, Set.copyOf(wanted)));
            }
        }
        if (!code.hasLostSource()) {
            code.noteUnset(wanted);
        } else if (certain && !wanted.isEmpty()) {
            throw ShardwrightException.refusal(
                    "code that the router cannot read may have set "
                            + wanted.iterator().next() + " on a connection that has since been closed",
                    "SET or RESET it first, or have the code set it by a constant name.");
        }
    }

    private Set<String> fetch(NodeConnection source, Set<String> names) {
        Map<String, String> found;
        if (source.isBroken()) {
            code.lose(source);
            found = Map.of();
        } else if (transaction.isAbsent()) {
            found = connections.betweenTransactions(source.node(), lent -> code.fetch(source, lent, names));
        } else {
            found = code.fetch(source, transaction.joinForSchema(source.node(), false), names);
            spread(source, found);
        }
        return found.keySet();
    }

    /** Follows RESET ALL on the home node. */
    public void resetSources() {
        for (NodeConnection source : code.sources()) {
            if (!source.isBroken() && transaction.join(source.node()) == source) {
                code.before(source, Set.of(), true);
                source.run("RESET ALL");
            }
        }
    }

    /** Precedes a routed statement's use of a connection. */
    void before(Route route, NodeConnection connection) {
        if (route.has(Effect.RUNS_UNKNOWN_CODE)) {
            settings.sync().reserve(connection);
        }
        if (route.has(Effect.CHANGES_SETTINGS) && !used.contains(connection)) {
            Optional<Set<String>> names = namesChanged(route);
            if (!used.isEmpty() && callsSetConfig(route)) {
                checkUnread(names, namesRead(route));
            }
            before(route.request(), route.routing().code(), names, connection);
        }
    }

    /** The same for a statement that is known only by what its code may do. */
    public void before(Request request, Effects effects, NodeConnection connection) {
        if (effects.mayChangeSession()) {
            settings.sync().reserve(connection);
        }
        Optional<Set<String>> names = effects.settingsChanged();
        if (names.filter(Set::isEmpty).isEmpty()) {
            before(request, effects, names, connection);
        }
    }

    private void before(Request request, Effects effects, Optional<Set<String>> names, NodeConnection connection) {
        used.add(connection);
        if (leavesWork) {
            unfinished.add(connection);
        }
        code.before(
                connection,
                names.orElseGet(() -> Sets.union(effects.settings(), likelyNames(request))),
                names.isEmpty());
        if (names.isEmpty() && (effects.has(Trait.UNKNOWN_SETTINGS) || !effects.isOpaque())) {
            computedOn.add(connection);
            if (!effects.isOpaque() && connection.node().equals(connections.home())) {
                // It is known to set something, so the pool should not close the only connection that can say what.
                connections.keepHome();
            }
        }
    }

    /** Follows DISCARD ALL. */
    public void discarded() {
        computedOn.clear();
    }

    /** Runs what earlier statements have left to do, under the settings of this moment. */
    public <T> T resuming(Supplier<T> work) {
        connections.nodes().stream().filter(transaction::hasJoined).forEach(transaction::join);
        T result = work.get();
        used.addAll(unfinished);
        after(Optional.empty());
        return result;
    }

    void transactionEnded() {
        unfinished.clear();
    }

    void after(Route route) {
        if (!used.isEmpty()) {
            after(namesRead(route));
        }
    }

    /** Such a statement is one that runs the same code on each of its nodes. */
    void after() {
        List<NodeConnection> first = used.stream().limit(1).toList();
        used.clear();
        first.forEach(connection -> spread(connection, code.changes(connection)));
    }

    private void after(Optional<Set<String>> read) {
        List<NodeConnection> nodes = List.copyOf(used);
        used.clear();
        List<Map<String, String>> changes = nodes.stream().map(code::changes).toList();
        for (int i = 0; i < nodes.size(); i++) {
            if (nodes.size() > 1) {
                checkUnread(Optional.of(changes.get(i).keySet()), read);
            }
            spread(nodes.get(i), changes.get(i));
        }
    }

    private void spread(NodeConnection from, Map<String, String> values) {
        if (!values.isEmpty()) {
            // Above READ COMMITTED, this gives all nodes their snapshots before a query runs on another.
            transaction.joinForSchema(from.node(), false);
            NodeConnection home = transaction.joinForSettings();
            if (home == from) {
                settings.changed(home, values);
            } else {
                settings.repeat(home, values);
            }
        }
    }

    /** PostgreSQL's own settings are read without being named. */
    private static void checkUnread(Optional<Set<String>> changed, Optional<Set<String>> read) {
        boolean overlap = changed.map(names -> names.stream()
                        .anyMatch(name -> !Settings.isCustom(name)
                                || read.map(some -> some.contains(name)).orElse(true)))
                .orElseGet(() -> read.filter(Set::isEmpty).isEmpty());
        if (overlap) {
            throw ShardwrightException.refusal(
                    "this statement changes a setting that it may also read, and runs on several nodes, each of which"
                            + " would see only its own change",
                    "Change the setting in a statement of its own, or keep the statement to one shard key.");
        }
    }

    private static boolean callsSetConfig(Route route) {
        return Ascii.toLowerCase(route.request().sql().text()).contains("set_config");
    }

    private static Optional<Set<String>> namesChanged(Route route) {
        return route.routing().settings(route.request().sql().shape()::value, route.arguments());
    }

    private static Optional<Set<String>> namesRead(Route route) {
        return route.routing().settingsRead(route.request().sql().shape()::value, route.arguments());
    }
}
