package io.shardwright.router.transaction;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.HomeFallback;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.Tracer;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.syntax.TransactionCommand.Isolation;
import io.shardwright.sql.syntax.TransactionCommand.Modes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A client's transaction: one transaction on each node that it has reached. A node joins when it is first needed, in
 * the round trip of the statement that needs it.
 *
 * <p>Outside BEGIN and COMMIT, a lone statement for one node runs in no transaction of ours. Anything more opens an
 * implicit one, which ends where PostgreSQL's would: with the query message, or at Sync.
 */
public final class Transaction {
    /** Where the client stands. */
    public enum Status {
        /** Outside a transaction block, though nodes may have joined an implicit transaction. */
        IDLE,
        OPEN,
        FAILED
    }

    /** What has just happened to a transaction's work. */
    public enum Ending {
        COMMIT,
        ROLLBACK,
        /** It was undone back to a savepoint, and the transaction goes on. */
        SAVEPOINT
    }

    private final Connections connections;
    private final Settings settings;
    private final Commit commit;
    private final Supplier<List<String>> nodes;
    private final Consumer<Ending> listener;
    private final Map<String, Participant> participants = new LinkedHashMap<>();
    private final Script script = new Script();
    private final Snapshots snapshots;

    private Status status = Status.IDLE;
    private Modes modes = Modes.NONE;
    private @Nullable Isolation isolation;
    private boolean snapshotsPinned;
    private boolean snapshotsAgree;
    private @Nullable Participant first;
    private @Nullable String now;

    /** Whether a node has run a command of the client's that the script would not repeat. */
    private boolean commandsRan;
    /** Where this transaction changes settings, if not on the home node. */
    private @Nullable String settingsAway;

    /** @param nodes gives all nodes, in the order in which locks that span nodes are taken */
    public Transaction(
            Connections connections,
            Settings settings,
            Commit commit,
            Supplier<List<String>> nodes,
            Consumer<Ending> listener) {
        this.connections = connections;
        this.settings = settings;
        this.commit = commit;
        this.nodes = nodes;
        this.listener = listener;
        this.snapshots = new Snapshots(connections, nodes);
    }

    public Status status() {
        return status;
    }

    /** Whether there is no transaction at all, not even an implicit one. */
    public boolean isAbsent() {
        return status == Status.IDLE && participants.isEmpty();
    }

    public Snapshots snapshots() {
        return snapshots;
    }

    public Tracer tracer() {
        return connections.pools().tracer();
    }

    public String home() {
        return connections.home();
    }

    /** Goes over to the node that has taken the home role, if one has. */
    public void followHome(String node) {
        if (node.equals(home())) {
            return;
        }
        if (!participants.isEmpty() && !isReadCommitted()) {
            // The new home node's snapshot is from before its rows came.
            throw homeChanged();
        }
        if (settings.changedInTransaction()) {
            settingsAway = settingsNode();
        }
        connections.followHome(node);
    }

    /** The home node for a statement that is not routed, and so may be the first to meet a handover. */
    public String currentHome() {
        followHome(nodes.get().get(0));
        return home();
    }

    private static ShardwrightException homeChanged() {
        return new ShardwrightException(
                SqlState.SERIALIZATION_FAILURE,
                "the home node has changed or come back while the transaction ran",
                "Run the transaction again.");
    }

    /** Joins the node that runs SET and SHOW, which is the home node unless that is down. */
    public NodeConnection joinForSettings() {
        if (!settings.changedInTransaction() && !hasJoined(currentHome())) {
            String node =
                    HomeFallback.ask(standIns(), name -> connections.to(name).node());
            settingsAway = node.equals(home()) ? null : node;
        }
        return join(settingsNode());
    }

    private String settingsNode() {
        return settingsAway != null ? settingsAway : home();
    }

    private List<String> standIns() {
        return connections.standIns().stream()
                .filter(node -> !snapshotsPinned || hasJoined(node))
                .toList();
    }

    /** A connection for a statement that is its own transaction. There must be {@linkplain #isAbsent no other}. */
    public NodeConnection alone(String node) {
        return connections.to(node);
    }

    /** Joins a node for a command that takes no snapshot and reads no rows, such as SET. */
    public NodeConnection join(String node) {
        Participant participant = participant(node);
        connections.listenTo(participant.connection);
        if (participant.settings != settings.current() && !node.equals(settingsNode())) {
            // Settings are copied by a query, which would fix this node's snapshot ahead of the others'.
            pinSnapshots(node);
            settings.copyTo(participant.connection, participant.settings);
            participant.settings = settings.current();
        }
        commandsRan = true;
        return participant.connection;
    }

    /** Joins a node for a statement that reads or changes only the catalogs. */
    public NodeConnection joinForSchema(String node, boolean writes) {
        pinSnapshots(node);
        NodeConnection connection = join(node);
        if (writes) {
            wrote(node, AccessSet.EVERYTHING);
        }
        return connection;
    }

    /** Joins a node to change its part of a global index, which does not keep a SERIALIZABLE transaction to that node. */
    public NodeConnection joinForEntries(String node, AccessSet entries) {
        NodeConnection connection = joinForSchema(node, false);
        wrote(node, entries).wroteEntries |= !entries.isEmpty();
        return connection;
    }

    private Participant wrote(String node, AccessSet rows) {
        Participant participant = participant(node);
        participant.wrote = true;
        participant.written = participant.written.union(rows);
        return participant;
    }

    /** Joins a node for a statement that reads rows, and perhaps writes or locks them. */
    public NodeConnection joinForRows(String node, boolean writes) {
        if (isolation() == Isolation.SERIALIZABLE
                && first != null
                && !first.node().equals(node)) {
            throw ShardwrightException.refusal(
                    "a SERIALIZABLE transaction cannot use both node " + first.node() + " and node " + node,
                    "Keep the transaction to one shard key, or use REPEATABLE READ.");
        }
        connections.checkInterruption();
        NodeConnection connection = joinForSchema(node, false);
        awaitCommits(connection);
        if (writes) {
            wrote(node, snapshots.written());
        }
        if (first == null) {
            first = participant(node);
        }
        return connection;
    }

    /** Sees to it that the connection's next request finds each commit of the running statement's rows whole. */
    public void awaitCommits(NodeConnection connection) {
        if (!isAbsent() && !isReadCommitted()) {
            snapshots.requireWhole(connection.node());
        } else if (snapshots.awaitCommits(connection) && !isReadCommitted()) {
            // In the statement's own transaction, the snapshot would be taken before the wait.
            connection.sync();
            connection.finish();
        }
    }

    /** Notes that a node has changed rows and can defer no constraint, which saves a round if it must prepare. */
    public void readyToPrepare(String node) {
        participant(node).readyToPrepare = true;
    }

    /** Asks the home node about the catalogs, as this transaction sees them if there is one. */
    public <T> T askHome(Function<NodeConnection, T> question) {
        return ask(home(), question);
    }

    /** The same for a question that any node can answer, as one does while the home node is down. */
    public <T> T askHomeOrStandIn(Function<NodeConnection, T> question) {
        if (!isAbsent()) {
            pinSnapshots();
        }
        return HomeFallback.ask(standIns(), node -> ask(node, question), node -> !hasJoined(node));
    }

    private <T> T ask(String node, Function<NodeConnection, T> question) {
        if (!isAbsent()) {
            return question.apply(joinForSchema(node, false));
        }
        T answer = question.apply(connections.to(node));
        connections.release();
        return answer;
    }

    private Participant participant(String node) {
        Participant participant = participants.get(node);
        if (participant == null) {
            if (snapshotsPinned) {
                throw new ShardwrightException(
                        SqlState.SERIALIZATION_FAILURE,
                        "node " + node + " was not available when this transaction took its snapshot",
                        "Run the transaction again.");
            }
            isolation();
            participant = new Participant(connections.to(node), settings.committed());
            if (node.equals(home()) && settingsAway != null) {
                if (settings.changedInTransaction()) {
                    // A function that changed a setting here would not be noticed.
                    throw homeChanged();
                }
                settingsAway = null;
            }
            begin(participant);
            participants.put(node, participant);
        }
        return participant;
    }

    private void begin(Participant participant) {
        participant.connection.prefix("BEGIN" + Script.spell(modes));
        lockIfSnapshotLasts(participant);
        for (String command : script.commands()) {
            participant.connection.prefix(command);
        }
    }

    /**
     * Above READ COMMITTED a guard would see the node as it was before any wait for a move. So the whole node is locked
     * before the snapshot is taken, and outside every savepoint.
     */
    private void lockIfSnapshotLasts(Participant participant) {
        if (!isReadCommitted() && participant.connection.residue().quiet == null) {
            participant.connection.prefix(OwnershipCheckSql.LOCK_NODE);
        }
    }

    /** Whether each statement has a snapshot of its own. */
    public boolean isReadCommitted() {
        Isolation level = isolation != null ? isolation : settings.defaultIsolation();
        return level == Isolation.READ_COMMITTED || level == Isolation.READ_UNCOMMITTED;
    }

    public boolean isSerializable() {
        return (isolation != null ? isolation : settings.defaultIsolation()) == Isolation.SERIALIZABLE;
    }

    /** How many nodes may have changed rows. */
    public long writers() {
        return participants.values().stream().filter(each -> each.wrote).count();
    }

    public boolean hasJoined(String node) {
        return participants.containsKey(node);
    }

    private Isolation isolation() {
        if (isolation == null) {
            isolation = settings.defaultIsolation();
        }
        return isolation;
    }

    /** Precedes a query on a node. At SERIALIZABLE the first one takes that node's snapshot for the whole transaction. */
    private void pinSnapshots(String node) {
        pinSnapshots();
        if (isolation() == Isolation.SERIALIZABLE && !participant(node).hasSnapshot) {
            snapshots.takeLasting(List.of(node), mayFailLater(), () -> {}, () -> {});
            participant(node).hasSnapshot = true;
        }
    }

    /** Whether a commit in doubt may fail a later statement, rather than hold up the first. A dump must rather wait. */
    private boolean mayFailLater() {
        return !Boolean.TRUE.equals(modes.readOnly());
    }

    /** At REPEATABLE READ, gives every node its snapshot at once: one taken later would see later commits. */
    private void pinSnapshots() {
        if (snapshotsPinned && !snapshotsAgree) {
            // A savepoint has outlived the failure, but a snapshot cannot be taken twice.
            throw new ShardwrightException(
                    SqlState.SERIALIZATION_FAILURE,
                    "the nodes could not all take their snapshots for this transaction",
                    "Run the whole transaction again.");
        }
        if (snapshotsPinned || isolation() != Isolation.REPEATABLE_READ) {
            return;
        }
        List<String> reachable = new ArrayList<>();
        for (String node : nodes.get()) {
            try {
                reachable.add(participant(node).node());
            } catch (ShardwrightException e) {
                if (e.state() != SqlState.CONNECTION_FAILURE) {
                    throw e;
                }
            }
        }
        awaitLocks();
        snapshots.takeLasting(
                reachable,
                mayFailLater(),
                () -> {
                    snapshotsPinned = true;
                    NodeChannel.run(joined(), "SELECT");
                },
                this::beginAgain);
        snapshotsPinned = true;
        snapshotsAgree = true;
    }

    /** No wait for a move may happen while the barrier is held. */
    private void awaitLocks() {
        NodeChannel.gather(
                joined().stream().filter(node -> node.residue().quiet == null).toList(),
                NodeConnection::sync,
                NodeConnection::finish);
    }

    /** A snapshot can be given up only with its transaction. */
    private void beginAgain() {
        if (commandsRan) {
            throw new ShardwrightException(
                    SqlState.SERIALIZATION_FAILURE,
                    "the nodes could not all take their snapshots in time",
                    "Run the transaction again.");
        }
        NodeChannel.run(joined(), "ROLLBACK");
        participants.values().forEach(this::begin);
        snapshotsPinned = false;
        awaitLocks();
    }

    /** Whether a read that takes this many snapshots needs {@link #takeSnapshots} to see each commit whole. */
    public boolean needsSnapshots(int count) {
        return snapshots.areNeeded(count) && !snapshotsPinned;
    }

    /**
     * Gives these nodes snapshots that are as good as one.
     *
     * @param action takes them. It is run again if it was slow, so it must have no other effect and wait for no lock
     */
    public void takeSnapshots(List<String> some, Runnable action) {
        snapshots.take(some, action);
    }

    /** The node whose rows the transaction used first. Its clock is the transaction's. */
    public Optional<String> firstNode() {
        return first == null ? Optional.empty() : Optional.of(first.node());
    }

    /**
     * The start of the transaction, as text that means the same under any settings.
     *
     * @param node is asked if no node has been used yet
     */
    public String now(String node) {
        if (now == null) {
            now = joinForRows(firstNode().orElse(node), false)
                    .select("SELECT pg_catalog.to_char(pg_catalog.timezone('UTC', pg_catalog.now()),"
                            + " 'YYYY-MM-DD HH24:MI:SS.US\"+00\"')")
                    .get(0)
                    .string(0);
        }
        return now;
    }

    /** Opens a block, which takes over the implicit transaction if there is one. */
    public void begin(Modes wanted) {
        status = Status.OPEN;
        setModes(wanted);
    }

    public void setModes(Modes wanted) {
        if (wanted.equals(Modes.NONE)) {
            return;
        }
        boolean outermost = script.latestSavepoint().isEmpty();
        NodeChannel.run(joined(), outermost ? "SET TRANSACTION" + Script.spell(wanted) : script.setModes(wanted));
        if (outermost) {
            modes = new Modes(
                    wanted.isolation() != null ? wanted.isolation() : modes.isolation(),
                    wanted.readOnly() != null ? wanted.readOnly() : modes.readOnly(),
                    wanted.deferrable() != null ? wanted.deferrable() : modes.deferrable());
            isolation = wanted.isolation() != null ? wanted.isolation() : isolation;
            participants.values().forEach(this::lockIfSnapshotLasts);
        }
    }

    /** The modes that were given for the whole transaction, which AND CHAIN carries over. */
    public Modes modes() {
        return modes;
    }

    public void setConstraints(String sql) {
        NodeChannel.run(joined(), script.setConstraints(sql));
    }

    public void savepoint(String name) {
        NodeChannel.run(joined(), script.savepoint(name));
    }

    public void release(String name) {
        NodeChannel.run(joined(), script.release(name));
    }

    public void rollBackTo(String name) {
        NodeChannel.run(joined(), script.rollBackTo(name));
        status = Status.OPEN;
        if (settings.changedInTransaction()) {
            settings.rolledBack(connections.to(settingsNode()));
            participants.values().forEach(participant -> participant.settings = null);
        }
        listener.accept(Ending.SAVEPOINT);
    }

    /** Commits on every node or, throwing, on none. Either way the transaction is over. */
    public void commit() {
        if (!participants.isEmpty()) {
            try {
                // Deferred triggers, and synchronous_commit, go by the settings of this moment.
                participants.values().stream()
                        .filter(participant -> participant.wrote)
                        .forEach(participant -> join(participant.node()));
                commit.run(
                        nodes.get().stream()
                                .map(participants::get)
                                .filter(Objects::nonNull)
                                .toList(),
                        settings,
                        connections);
            } catch (RuntimeException e) {
                rollBack();
                throw e;
            }
        }
        end(true);
    }

    public void rollBack() {
        connections.abandonReplies();
        NodeChannel.runQuietly(joined(), "ROLLBACK");
        end(false);
    }

    /**
     * Follows an error. As PostgreSQL does, it undoes the work since the latest savepoint at once, so that a client
     * which is slow to roll back holds up nobody.
     */
    public void fail() {
        boolean inBlock = status != Status.IDLE;
        connections.abandonReplies();
        if (!script.latestSavepoint().map(this::tryRollBackTo).orElse(false)) {
            Modes given = modes;
            rollBack();
            modes = inBlock ? given : Modes.NONE;
        }
        status = inBlock ? Status.FAILED : Status.IDLE;
    }

    private boolean tryRollBackTo(String savepoint) {
        try {
            rollBackTo(savepoint);
            return true;
        } catch (SqlError | ShardwrightException e) {
            return false;
        }
    }

    private void end(boolean committed) {
        try {
            if (settings.changedInTransaction()) {
                settings.ended(connections.to(settingsNode()));
            }
        } catch (SqlError | ShardwrightException e) {
            settings.abandon();
        }
        participants.clear();
        script.clear();
        status = Status.IDLE;
        modes = Modes.NONE;
        isolation = null;
        snapshotsPinned = false;
        snapshotsAgree = false;
        commandsRan = false;
        snapshots.forget();
        first = null;
        now = null;
        settingsAway = null;
        connections.release();
        listener.accept(committed ? Ending.COMMIT : Ending.ROLLBACK);
    }

    private List<NodeConnection> joined() {
        return Participant.connections(participants.values());
    }
}
