package io.shardwright.router.transaction;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import io.shardwright.cluster.deadlock.Waiter;
import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.cluster.index.IndexFeed;
import io.shardwright.cluster.metadata.HomeRole;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.BackendState;
import io.shardwright.router.backend.Borrower;
import io.shardwright.router.backend.HomeFallback;
import io.shardwright.router.backend.Login;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.NodePool;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.backend.OwnershipLease;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The node connections that one client holds. It borrows them for a transaction, and keeps the home node's for good
 * once that holds state which cannot follow it: temporary tables, advisory locks, LISTEN or a held cursor.
 *
 * <p>Only the client's thread borrows and returns. Other threads interrupt, under the same lock, so that a cancel can
 * never reach a connection that has passed to another client.
 */
public final class Connections implements Borrower {
    private final NodePools pools;
    private final Settings settings;
    private final Consumer<MessageReader> listener;
    private final Supplier<List<String>> nodes;
    private final List<NodeConnection> held = new ArrayList<>(2);
    private final Set<String> withChanges = new HashSet<>();
    private final Set<String> withEntries = new HashSet<>();
    private final CurrentValues currentValues = new CurrentValues();
    private Instant heldSince = Instant.EPOCH;
    private String home;
    private boolean outlivedHome;
    private Login login;
    private @Nullable NodeConnection standby;
    private @Nullable NodeConnection kept;
    private volatile @Nullable SqlError interruption;
    private boolean shielded;
    private @Nullable SequenceLender lender;

    /**
     * @param nodes gives all nodes, the home node first
     * @param listener gets the nodes' notices and notifications
     */
    public Connections(
            NodePools pools,
            Supplier<List<String>> nodes,
            Login login,
            Settings settings,
            Consumer<MessageReader> listener) {
        this.pools = pools;
        this.nodes = nodes;
        this.home = nodes.get().get(0);
        this.login = login;
        this.settings = settings;
        this.listener = listener;
    }

    /** Has code on the other nodes served with the home node's sequence values from now on. */
    public SequenceLender lendSequences(ChangeFeed feed) {
        lender = new SequenceLender(this, feed);
        return lender;
    }

    public String home() {
        return home;
    }

    /** Takes another node for the home node, or ends a session that cannot go on there. */
    void followHome(String node) {
        boolean sameTypes = kept == null
                && pools.asRouter(node, connection -> connection.select(HomeRole.SAME_TYPES, Value.text(home)))
                        .get(0)
                        .isTrue(0);
        if (!sameTypes) {
            outlivedHome = true;
            throw SqlError.of(
                            SqlState.ADMIN_SHUTDOWN,
                            "the home role has passed to node " + node + ", "
                                    + (kept == null
                                            ? "where your types have other OIDs"
                                            : "without this session's state"))
                    .with(SqlError.HINT, "Connect again.");
        }
        home = node;
    }

    /** The home node, and then those that could answer for it. None can for a client with objects of its own there. */
    List<String> standIns() {
        return Stream.concat(Stream.of(home), kept == null ? nodes.get().stream() : Stream.of())
                .distinct()
                .toList();
    }

    /** All nodes, the home node first. */
    public List<String> nodes() {
        return nodes.get();
    }

    public NodePools pools() {
        return pools;
    }

    /** Logs in to the home node, whose defaults then hold on every node. */
    public void logIn() {
        Map<String, String> defaults = HomeFallback.ask(standIns(), node -> settings.logIn(to(node)));
        release();
        Map<String, String> parameters = new HashMap<>(login.parameters());
        parameters.keySet().removeIf(name -> defaults.containsKey(Ascii.toLowerCase(name)));
        parameters.putAll(defaults);
        login = new Login(login.user(), login.secret(), parameters, login.defaults()).interned();
    }

    CurrentValues currentValues() {
        return currentValues;
    }

    /** Leaves the client with nothing on any node, as DISCARD ALL does. */
    public void reset() {
        if (kept != null) {
            // Its locks must be gone when this returns, and closing it would free them only some time later.
            kept.run("DISCARD ALL");
        }
        close();
        settings.clear();
        currentValues.discarded();
        settings.observe(HomeFallback.ask(standIns(), this::to));
    }

    /** The client's connection to a node, borrowed now if it has none. */
    NodeConnection to(String node) {
        for (NodeConnection connection : held) {
            if (connection.node().equals(node)) {
                listenTo(connection);
                return connection;
            }
        }
        NodeConnection connection =
                pools.forClients(node).acquire(login, this, !held.isEmpty(), this::checkInterruption);
        try {
            BackendState residue = connection.residue();
            currentValues.borrowed(connection, node.equals(home), residue.client == this);
            residue.client = this;
            settings.conform(connection);
            residue.idleLimit = settings.idleLimit();
            if (pools.allowsQuiet()) {
                OwnershipLease.enter(connection);
            }
        } catch (RuntimeException e) {
            pools.forClients(node).discard(connection);
            throw e;
        }
        listenTo(connection);
        synchronized (this) {
            heldSince = held.isEmpty() ? Instant.now() : heldSince;
            held.add(connection);
        }
        return connection;
    }

    @Override
    public boolean accepts(BackendState residue) {
        return settings.accepts(residue);
    }

    /** Runs a request of the router's own on a node, while the client has no transaction. */
    public void betweenTransactions(String node, Consumer<NodeConnection> request) {
        request.accept(to(node));
        release();
    }

    /** Lends a connection to a standby for one request, all of which has one snapshot. */
    public <T> T onStandby(NodePool pool, Function<NodeConnection, T> request) {
        NodeConnection connection = pool.acquire(login, this, false, this::checkInterruption);
        try {
            if (settings.conform(connection) || connection.residue().client == null) {
                connection.run("SET default_transaction_isolation = 'repeatable read'");
                connection.residue().client = pool;
            }
            connection.listen(listener);
            connection.residue().idleLimit = settings.idleLimit();
            useStandby(connection);
            return request.apply(connection);
        } finally {
            useStandby(null);
            pool.release(connection);
        }
    }

    private synchronized void useStandby(@Nullable NodeConnection connection) {
        standby = connection;
    }

    /** Keeps the connection to the home node until the client leaves or discards its state. */
    public void keepHome() {
        kept = to(home);
    }

    /** Whether the client has a connection that it will give back when its transaction ends. */
    public boolean holdsAny() {
        return held.size() > (kept == null || kept.inTransaction() ? 0 : 1);
    }

    public boolean keepsHome() {
        return kept != null;
    }

    /** Passes a connection's notices and notifications on to the client. */
    void listenTo(NodeConnection connection) {
        connection.listen(message -> {
            if (!noteChanges(connection, message)) {
                listener.accept(message);
            }
        });
    }

    /** Drops a connection's notices until it is next asked for, as they only repeat the home node's. */
    public void silence(NodeConnection connection) {
        connection.listen(message -> noteChanges(connection, message));
    }

    private boolean noteChanges(NodeConnection connection, MessageReader message) {
        if (message.type() != Backend.NOTICE) {
            return false;
        }
        SqlError notice = SqlError.read(message);
        String state = notice.state();
        if (state.equals(ChangeFeed.PENDING_NOTICE)) {
            withChanges.add(connection.node());
        } else if (state.equals(IndexFeed.PENDING_NOTICE)) {
            withEntries.add(connection.node());
        } else if (state.equals(NodeConnection.WAITING_NOTICE) && lender != null) {
            lender.serve(connection, notice);
        } else {
            return false;
        }
        return true;
    }

    /** The nodes that have said, since this was last asked, that they have changes for other nodes. */
    public Set<String> takeNodesWithChanges() {
        return take(withChanges);
    }

    /** The same, for entries of global indexes. */
    public Set<String> takeNodesWithEntries() {
        return take(withEntries);
    }

    private static Set<String> take(Set<String> noted) {
        Set<String> nodes = noted.isEmpty() ? Set.of() : Set.copyOf(noted);
        noted.clear();
        return nodes;
    }

    /** Whether state that the client relies on has been lost with its connection. */
    public boolean lostState() {
        return outlivedHome || (kept != null && kept.isBroken());
    }

    /** Passes on the notifications that have reached the kept connection. */
    public void poll() {
        if (kept != null) {
            String latest = nodes.get().get(0);
            if (!latest.equals(home)) {
                followHome(latest);
            }
            listenTo(kept);
            kept.poll();
        }
    }

    /** Stops and discards every reply in flight. */
    void abandonReplies() {
        cancelBusy();
        held.forEach(NodeConnection::abandon);
    }

    void release() {
        settings.released();
        if (kept != null && kept.isAtRest()) {
            try {
                settings.conform(kept);
            } catch (SqlError | ShardwrightException e) {
                kept.close();
            }
        }
        giveBack();
    }

    private synchronized void giveBack() {
        withChanges.clear();
        withEntries.clear();
        shielded = false;
        if (kept != null && kept.inTransaction()) {
            // The client's next statement would be acknowledged without a commit.
            kept.close();
        }
        for (int i = held.size() - 1; i >= 0; i--) {
            // No one could take the kept connection out of quiet mode while the client is silent.
            if (held.get(i) == kept || !pools.allowsQuiet()) {
                OwnershipLease.leave(held.get(i));
            }
            if (held.get(i) != kept) {
                NodeConnection connection = held.remove(i);
                currentValues.returned(connection);
                if (settings.hasTimeLimits()) {
                    // It has the limit that it was lent with, or the one that the transaction has left.
                    connection.residue().idleLimit = shorter(connection.residue().idleLimit, settings.idleLimit());
                }
                pools.forClients(connection.node()).release(connection);
            }
        }
    }

    private static Duration shorter(Duration limit, Duration other) {
        return limit.isZero() || (!other.isZero() && other.compareTo(limit) < 0) ? other : limit;
    }

    /** Ends the client's hold on every connection, which rolls back what it has left open. */
    public synchronized void close() {
        cancelBusy();
        if (kept != null) {
            held.remove(kept);
            pools.forClients(home).discard(kept);
            kept = null;
        }
        settings.code().clear();
        giveBack();
        pools.forget(this);
    }

    /** Stops the client's statement, if it has one running, with this error. Any thread may call this. */
    public synchronized void interrupt(SqlError reason) {
        if (!shielded) {
            interruption = reason;
            cancelBusy();
        }
    }

    /** As {@link #interrupt}, but another reason that has come stands. */
    public synchronized void interruptUnlessInterrupted(SqlError reason) {
        interrupt(requireNonNullElse(interruption, reason));
    }

    /** Takes back an interruption that has come too late, or has done its work, and says whether it was the latest. */
    public synchronized boolean withdraw(SqlError reason) {
        boolean latest = reason.equals(interruption);
        interruption = latest ? null : interruption;
        return latest;
    }

    /** Tells the nodes that the client is not idle. Any thread may call this. */
    public synchronized void keepAlive() {
        held.forEach(NodeConnection::keepAlive);
    }

    /** Throws an interruption that has come, and ignores any later one until the transaction has ended. */
    synchronized void shield() {
        checkInterruption();
        shielded = true;
    }

    /** Breaks every connection, so that the client's thread stops waiting. Any thread may call this. */
    public synchronized void sever() {
        inUse().forEach(NodeConnection::close);
    }

    private void cancelBusy() {
        inUse().filter(NodeConnection::isBusy).forEach(NodeConnection::cancel);
    }

    private Stream<NodeConnection> inUse() {
        return Stream.concat(held.stream(), Stream.ofNullable(standby));
    }

    /** Forgets an interruption that came while nothing ran. */
    public void clearInterruption() {
        interruption = null;
    }

    /** Fails the statement if it was interrupted at a moment when no node could notice. */
    public void checkInterruption() {
        SqlError reason = interruption;
        if (reason != null) {
            throw reason;
        }
    }

    /** The true cause of an error, which differs if it is a node's answer to an interruption. */
    public SqlError explain(SqlError given) {
        SqlError error = currentValues.explain(given);
        SqlError reason = interruption;
        return reason != null && error.is(SqlState.QUERY_CANCELED) ? reason : error;
    }

    /** The client as the deadlock detector needs it, if it is waiting and has several nodes. Any thread may ask. */
    public synchronized Optional<Waiter> waiter(long id) {
        List<NodeConnection> waiting =
                held.stream().filter(NodeConnection::isSlow).toList();
        if (held.size() < 2 || waiting.isEmpty()) {
            return Optional.empty();
        }
        Map<String, Integer> backends = new HashMap<>();
        held.forEach(connection -> backends.put(connection.node(), connection.processId()));
        return Optional.of(new Waiter(id, heldSince, backends, () -> abort(waiting)));
    }

    private synchronized void abort(List<NodeConnection> waiting) {
        if (waiting.stream().anyMatch(connection -> held.contains(connection) && connection.isSlow())) {
            interrupt(SqlError.of(SqlState.DEADLOCK_DETECTED, "deadlock detected")
                    .with(SqlError.HINT, "Transactions on several nodes waited for each other. Run this one again."));
        }
    }
}
