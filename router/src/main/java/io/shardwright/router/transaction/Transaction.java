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
import io.shardwright.router.statement.Request;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.TransactionCommand.Isolation;
import io.shardwright.sql.syntax.TransactionCommand.Modes;
import io.shardwright.sql.syntax.TransactionCommand.SetConstraints;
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

    /** No client can give this name. */
    private static final String OWN_SAVEPOINT = "\0";

    private final Connections connections;
    private final Settings settings;
    private final Commit commit;
    private final Map<String, Participant> participants = new LinkedHashMap<>();
    private final ReplayLog replayLog = new ReplayLog();
    private final Snapshots snapshots;
    private Consumer<Ending> listener = ending -> {};
    private Status status = Status.IDLE;
    private Modes modes = Modes.NONE;
    private @Nullable Isolation isolation;
    private @Nullable Participant first;
    private @Nullable String now;

    /** Whether a node has run a command of the client's that the replay log would not repeat. */
    private boolean commandsRan;
    /** Where this transaction changes settings, if not on the home node. */
    private @Nullable String settingsAway;

    public Transaction(Connections connections, Settings settings, Commit commit) {
        this.connections = connections;
        this.settings = settings;
        this.commit = commit;
        this.snapshots = new Snapshots(this, connections);
    }

    public void onEnd(Consumer<Ending> newListener) {
        listener = newListener;
    }

    public Status status() {
        return status;
    }

    public void requireNotFailed() {
        if (status == Status.FAILED) {
            throw new ShardwrightException(
                    SqlState.IN_FAILED_SQL_TRANSACTION,
                    "current transaction is aborted, commands ignored until end of transaction block");
        }
    }

    /** Whether there is no transaction at all, not even an implicit one. */
    public boolean isAbsent() {
        return status == Status.IDLE && participants.isEmpty();
    }

    /** Whether a statement is a whole transaction by itself. */
    public boolean isAlone(Request request) {
        return request.last() && isAbsent();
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
    private String currentHome() {
        followHome(connections.nodes().get(0));
        return home();
    }

    /** Joins the home node for a command that is not routed and takes no snapshot. */
    public NodeConnection joinHome() {
        return join(currentHome());
    }

    public static ShardwrightException serializationFailure(String message) {
        return new ShardwrightException(SqlState.SERIALIZATION_FAILURE, message, "Run the transaction again.");
    }

    private static ShardwrightException homeChanged() {
        return serializationFailure("the home node has changed or come back while the transaction ran");
    }

    /** Joins the node that runs SET and SHOW, which is the home node unless that is down. */
    public NodeConnection joinForSettings() {
        if (!settings.changedInTransaction() && !hasJoined(currentHome())) {
            String node =
                    HomeFallback.ask(fallbacks(), name -> connections.to(name).node());
            settingsAway = node.equals(home()) ? null : node;
        }
        return join(settingsNode());
    }

    private String settingsNode() {
        return settingsAway != null ? settingsAway : home();
    }

    private List<String> fallbacks() {
        return connections.fallbacks().stream()
                .filter(node -> !snapshots.arePinned() || hasJoined(node))
                .toList();
    }

    /** A connection for a statement that is its own transaction. There must be {@linkplain #isAbsent no other}. */
    public NodeConnection alone(String node) {
        return connections.to(node);
    }

    /** Joins a node for a command that takes no snapshot and reads no rows, such as SET. */
    public NodeConnection join(String node) {
        Participant participant = participant(node);
        connections.notices().listenTo(participant.connection);
        if (participant.settings != settings.current() && !node.equals(settingsNode())) {
            // Settings are copied by a query, which would fix this node's snapshot ahead of the others'.
            snapshots.pin(node);
            settings.sync().copyTo(participant.connection, participant.settings);
            participant.settings = settings.current();
        }
        commandsRan = true;
        return participant.connection;
    }

    /** Joins a node for a statement that reads or changes only the catalogs. */
    public NodeConnection joinForSchema(String node, boolean writes) {
        snapshots.pin(node);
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
        return isAbsent()
                ? connections.betweenTransactions(home(), question)
                : question.apply(joinForSchema(home(), false));
    }

    /**
     * The same for a question that any node can answer, as one does while the home node is down. A transaction that has
     * done nothing yet is left so: its first statement says which commits its snapshots must wait for.
     */
    public <T> T askHomeOrFallback(Function<NodeConnection, T> question) {
        if (participants.isEmpty()) {
            return HomeFallback.ask(fallbacks(), node -> connections.betweenTransactions(node, question));
        }
        snapshots.pin();
        return HomeFallback.ask(
                fallbacks(), node -> question.apply(joinForSchema(node, false)), node -> !hasJoined(node));
    }

    Participant participant(String node) {
        Participant participant = participants.get(node);
        if (participant == null) {
            if (snapshots.arePinned()) {
                throw serializationFailure(
                        "node " + node + " was not available when this transaction took its snapshot");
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
        participant.connection.prefix("BEGIN" + ReplayLog.toSql(modes));
        lockIfSnapshotLasts(participant);
        for (String command : replayLog.commands()) {
            participant.connection.prefix(command);
        }
    }

    /**
     * Above READ COMMITTED an ownership check would see the node as it was before any wait for a move. So the whole node is locked
     * before the snapshot is taken, and outside every savepoint.
     */
    private void lockIfSnapshotLasts(Participant participant) {
        if (!isReadCommitted() && !participant.connection.state().isLeased()) {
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

    public boolean hasJoined(String node) {
        return participants.containsKey(node);
    }

    Isolation isolation() {
        if (isolation == null) {
            isolation = settings.defaultIsolation();
        }
        return isolation;
    }

    /** Rolls every node back and begins there again, unless a command has run that would be lost. Says whether it has. */
    boolean restart() {
        if (!commandsRan) {
            NodeChannel.run(joined(), "ROLLBACK");
            participants.values().forEach(this::begin);
        }
        return !commandsRan;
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
                    .selectValue("SELECT pg_catalog.to_char(pg_catalog.timezone('UTC', pg_catalog.now()),"
                            + " 'YYYY-MM-DD HH24:MI:SS.US\"+00\"')");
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
        boolean outermost = replayLog.latestSavepoint().isEmpty();
        NodeChannel.run(joined(), outermost ? "SET TRANSACTION" + ReplayLog.toSql(wanted) : replayLog.setModes(wanted));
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
        NodeChannel.run(joined(), replayLog.setConstraints(sql));
    }

    /** The SET CONSTRAINTS commands that hold now, oldest first. */
    public List<SetConstraints> constraintModes() {
        return replayLog.commands().stream()
                .map(Parser::parse)
                .filter(SetConstraints.class::isInstance)
                .map(SetConstraints.class::cast)
                .toList();
    }

    public void savepoint(String name) {
        NodeChannel.run(joined(), replayLog.savepoint(name));
    }

    public void release(String name) {
        NodeChannel.run(joined(), replayLog.release(name));
    }

    public void rollBackTo(String name) {
        NodeChannel.run(joined(), replayLog.rollBackTo(name));
        status = Status.OPEN;
        if (settings.changedInTransaction()) {
            settings.rolledBack(connections.to(settingsNode()));
            participants.values().forEach(participant -> participant.settings = null);
        }
        listener.accept(Ending.SAVEPOINT);
    }

    /** Runs a part of a statement, and undoes it if it fails, so that the statement can go on. */
    public <T> T attempt(Supplier<T> work) {
        return withSavepoint(work, true);
    }

    /** Runs a part of a statement only to learn something, and undoes it. */
    public <T> T undone(Supplier<T> work) {
        return withSavepoint(work, false);
    }

    private <T> T withSavepoint(Supplier<T> work, boolean keeps) {
        savepoint(OWN_SAVEPOINT);
        boolean kept = false;
        try {
            T result = work.get();
            kept = keeps;
            return result;
        } finally {
            if (!kept) {
                Status before = status;
                connections.abandonReplies();
                rollBackTo(OWN_SAVEPOINT);
                status = before;
            }
            release(OWN_SAVEPOINT);
        }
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
                        connections.nodes().stream()
                                .map(participants::get)
                                .filter(Objects::nonNull)
                                .toList(),
                        settings,
                        connections,
                        snapshots);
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
        if (!replayLog.latestSavepoint().map(this::tryRollBackTo).orElse(false)) {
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
        replayLog.clear();
        status = Status.IDLE;
        modes = Modes.NONE;
        isolation = null;
        commandsRan = false;
        snapshots.forget();
        first = null;
        now = null;
        settingsAway = null;
        connections.release();
        listener.accept(committed ? Ending.COMMIT : Ending.ROLLBACK);
    }

    List<NodeConnection> joined() {
        return Participant.connections(participants.values());
    }
}
