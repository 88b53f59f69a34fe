package io.shardwright.router.transaction;

import com.google.common.base.Ascii;
import io.shardwright.cluster.deadlock.Waiter;
import io.shardwright.cluster.feed.ChangeFeed;
import io.shardwright.cluster.metadata.HomeRole;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.BackendState;
import io.shardwright.router.backend.HomeFallback;
import io.shardwright.router.backend.Login;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.NodePool;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.backend.OwnershipLease;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The node connections that one client holds. It borrows them for a transaction, and keeps the home node's for good
 * once that holds state which cannot follow it: temporary tables, advisory locks, LISTEN or a held cursor.
 *
 * <p>Only the client's thread borrows and returns. It does so under the lock of its {@link Cancellation}, so that a cancel can
 * never reach a connection that has passed to another client.
 */
public final class Connections {
    private final NodePools pools;
    private final Settings settings;
    private final Consumer<MessageReader> listener;
    private final Supplier<List<String>> nodes;
    private final List<NodeConnection> held = new ArrayList<>(2);
    private final SequenceLender sequences;
    private final NodeNotices notices;
    private final CurrentValues currentValues = new CurrentValues();
    private final Cancellation cancellation;
    private Instant heldSince = Instant.EPOCH;
    private String home;
    private boolean outlivedHome;
    private Login login;
    private @Nullable NodeConnection standby;
    private @Nullable NodeConnection kept;
    private boolean listening;

    /**
     * @param nodes gives all nodes, the home node first
     * @param listener gets the nodes' notices and notifications
     */
    public Connections(
            NodePools pools,
            Supplier<List<String>> nodes,
            Login login,
            Settings settings,
            ChangeFeed feed,
            Consumer<MessageReader> listener) {
        this.pools = pools;
        this.nodes = nodes;
        this.home = nodes.get().get(0);
        this.login = login;
        this.settings = settings;
        this.listener = listener;
        this.cancellation = new Cancellation(() -> Stream.concat(held.stream(), Stream.ofNullable(standby)));
        this.sequences = new SequenceLender(this, feed);
        this.notices = new NodeNotices(listener, sequences);
    }

    public SequenceLender sequences() {
        return sequences;
    }

    public NodeNotices notices() {
        return notices;
    }

    public Cancellation cancellation() {
        return cancellation;
    }

    public String home() {
        return home;
    }

    /** Takes another node for the home node, or ends a session that cannot go on there. */
    void followHome(String node) {
        boolean sameTypes = kept == null
                && pools.select(node, HomeRole.SAME_TYPES, Value.text(home))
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
    List<String> fallbacks() {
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
        Map<String, String> defaults = HomeFallback.ask(fallbacks(), node -> settings.logIn(to(node)));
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
        settings.observe(HomeFallback.ask(fallbacks(), this::to));
        listening = false;
    }

    /** The client's connection to a node, borrowed now if it has none. */
    NodeConnection to(String node) {
        for (NodeConnection connection : held) {
            if (connection.node().equals(node)) {
                notices.listenTo(connection);
                return connection;
            }
        }
        NodeConnection connection =
                pools.forClients(node).acquire(login, settings.sync(), !held.isEmpty(), this::checkInterruption);
        try {
            BackendState state = connection.state();
            currentValues.borrowed(connection, node.equals(home), state.wasLastUsedBy(settings.sync()));
            state.usedBy(settings.sync());
            settings.sync().conform(connection);
            state.limitIdling(settings.idleLimit());
            if (pools.allowsLeases()) {
                OwnershipLease.acquire(connection);
            }
        } catch (RuntimeException e) {
            pools.forClients(node).discard(connection);
            throw e;
        }
        notices.listenTo(connection);
        synchronized (cancellation) {
            heldSince = held.isEmpty() ? Instant.now() : heldSince;
            held.add(connection);
        }
        return connection;
    }

    /** Runs a request of the router's own on a node, while the client has no transaction. */
    public <T> T betweenTransactions(String node, Function<NodeConnection, T> request) {
        T answer = request.apply(to(node));
        release();
        return answer;
    }

    /** Lends a connection to a standby for one request, all of which has one snapshot. */
    public <T> T onStandby(NodePool pool, Function<NodeConnection, T> request) {
        NodeConnection connection = pool.acquire(login, settings.sync(), false, this::checkInterruption);
        try {
            if (settings.sync().conform(connection) || connection.state().wasLastUsedBy(null)) {
                connection.run("SET default_transaction_isolation = 'repeatable read'");
                connection.state().usedBy(pool);
            }
            connection.listen(listener);
            connection.state().limitIdling(settings.idleLimit());
            useStandby(connection);
            return request.apply(connection);
        } finally {
            useStandby(null);
            pool.release(connection);
        }
    }

    private void useStandby(@Nullable NodeConnection connection) {
        synchronized (cancellation) {
            standby = connection;
        }
    }

    /** Keeps the connection to the home node until the client leaves or discards its state. */
    public void keepHome() {
        kept = to(home);
    }

    /** Precedes a LISTEN. */
    public void listen() {
        keepHome();
        listening = true;
    }

    public boolean isListening() {
        return listening;
    }

    /** Whether the client has a connection that it will give back when its transaction ends. */
    public boolean holdsAny() {
        return held.size() > (kept == null || kept.inTransaction() ? 0 : 1);
    }

    public boolean keepsHome() {
        return kept != null;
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
            notices.listenTo(kept);
            kept.poll();
        }
    }

    /** Stops and discards every reply in flight. */
    void abandonReplies() {
        cancellation.cancelBusy();
        held.forEach(NodeConnection::abandon);
    }

    void release() {
        settings.released();
        if (kept != null && kept.isAtRest()) {
            try {
                settings.sync().conform(kept);
            } catch (SqlError | ShardwrightException e) {
                kept.close();
            }
        }
        giveBack();
    }

    private void giveBack() {
        synchronized (cancellation) {
            notices.clear();
            cancellation.unshield();
            if (kept != null && kept.inTransaction()) {
                // The client's next statement would be acknowledged without a commit.
                kept.close();
            }
            for (int i = held.size() - 1; i >= 0; i--) {
                // No one could end the kept connection's ownership lease while the client is silent.
                if (held.get(i) == kept || !pools.allowsLeases()) {
                    OwnershipLease.release(held.get(i));
                }
                if (held.get(i) != kept) {
                    NodeConnection connection = held.remove(i);
                    currentValues.returned(connection);
                    if (settings.hasTimeLimits()) {
                        // It has the limit that it was lent with, or the one that the transaction has left.
                        connection.state().shortenIdling(settings.idleLimit());
                    }
                    pools.forClients(connection.node()).release(connection);
                }
            }
        }
    }

    /** Ends the client's hold on every connection, which rolls back what it has left open. */
    public void close() {
        synchronized (cancellation) {
            cancellation.cancelBusy();
            if (kept != null) {
                held.remove(kept);
                pools.forClients(home).discard(kept);
                kept = null;
            }
            settings.code().clear();
            giveBack();
            pools.forget(settings.sync());
        }
    }

    /** Tells the nodes that the client is not idle. Any thread may call this. */
    void keepAlive() {
        synchronized (cancellation) {
            held.forEach(NodeConnection::keepAlive);
        }
    }

    /** Fails the statement if it was interrupted at a moment when no node could notice. */
    public void checkInterruption() {
        cancellation.checkInterruption();
    }

    /** The true cause of a node's error. */
    public SqlError explain(SqlError error) {
        return cancellation.explain(currentValues.explain(error));
    }

    /** The client as the deadlock detector needs it, if it is waiting and has several nodes. Any thread may ask. */
    public Optional<Waiter> waiter(long id) {
        synchronized (cancellation) {
            List<NodeConnection> waiting =
                    held.stream().filter(NodeConnection::isSlow).toList();
            if (held.size() < 2 || waiting.isEmpty()) {
                return Optional.empty();
            }
            Map<String, Integer> backends = new HashMap<>();
            held.forEach(connection -> backends.put(connection.node(), connection.processId()));
            return Optional.of(new Waiter(id, heldSince, backends, () -> abort(waiting)));
        }
    }

    private void abort(List<NodeConnection> waiting) {
        synchronized (cancellation) {
            if (waiting.stream().anyMatch(connection -> held.contains(connection) && connection.isSlow())) {
                cancellation.interrupt(SqlError.of(SqlState.DEADLOCK_DETECTED, "deadlock detected")
                        .with(
                                SqlError.HINT,
                                "Transactions on several nodes waited for each other. Run this one again."));
            }
        }
    }
}
