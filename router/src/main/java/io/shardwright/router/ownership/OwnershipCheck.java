package io.shardwright.router.ownership;

import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.map.Shard;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.backend.OwnershipState;
import io.shardwright.router.schema.SchemaSnapshot;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.schema.StatementWatch;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets a statement onto a node only if the node owns the shards that the router's map gives it, and will until the
 * transaction ends. Otherwise the map is brought up to date, and {@link StatementRetry} starts the statement again before it
 * has done anything.
 *
 * <p>A connection with an ownership lease needs no request for this. On any other, a statement for one shard locks that
 * shard, and any other statement the whole node. Locks are kept across retries, so moves cannot starve a statement.
 */
public final class OwnershipCheck {
    /** One shard of a node, or none, under a version of the layout. */
    private record Claim(
            String node,
            long version,
            @Nullable String group,
            @Nullable Shard shard) {
        Value[] parameters(boolean must) {
            return new Value[] {
                Value.text(String.valueOf(version)),
                Value.text(group),
                Value.text(shard == null ? null : String.valueOf(shard.id())),
                Value.text(shard == null ? null : shard.lower().encode()),
                Value.text(shard == null ? null : shard.upper().encode()),
                Value.text(String.valueOf(must))
            };
        }
    }

    private final Transaction transaction;
    private final SchemaView schema;
    private final SharedSchema shared;
    private final StatementWatch watch;
    private final Set<Claim> claims = new HashSet<>();

    /** The nodes that are locked whole, with the shard map that each has confirmed. */
    private final Map<String, SchemaSnapshot> verified = new HashMap<>();

    public OwnershipCheck(Transaction transaction, SchemaView schema, SharedSchema shared, StatementWatch watch) {
        this.transaction = transaction;
        this.schema = schema;
        this.shared = shared;
        this.watch = watch;
    }

    /** Precedes a statement that may let go of the session's advisory locks, and so of the router's among them. */
    public void mayUnlockAll(NodeConnection connection) {
        if (connection.state().isLeased()) {
            connection.prefix(OwnershipCheckSql.KEEP_LEASE);
        }
        connection.state().unmark();
    }

    /** Follows the end of a transaction, or a rollback to a savepoint, either of which releases locks. */
    public void forget() {
        claims.clear();
        verified.clear();
    }

    /**
     * Checks a statement that is a transaction by itself, in its own round trip, and says whether that is possible.
     * An error of that round trip must go through {@link #explain}.
     */
    public boolean verifyInline(Route route, NodeConnection connection) {
        if (isLeased(connection)) {
            return true;
        }
        Claim claim = transaction.isReadCommitted() ? claim(route, connection.node()) : null;
        // A procedure could commit, and so let go of its shard.
        if (claim == null || (claim.shard != null && !route.request().sql().beginsAsQuery())) {
            return false;
        }
        connection.prefix(OwnershipCheckSql.SHARD, claim.parameters(true));
        return true;
    }

    public RuntimeException explain(RuntimeException failure) {
        return failure instanceof SqlError error && error.state().equals(OwnershipCheckSql.STALE) ? stale() : failure;
    }

    /** Checks the shards of a forwarded statement, within the transaction. */
    public void verify(Route route, String node) {
        NodeConnection connection = transaction.joinForSchema(node, false);
        if (isLeased(connection)) {
            return;
        }
        Claim claim = transaction.isReadCommitted() && !verified.containsKey(node) ? claim(route, node) : null;
        if (claim == null) {
            verify(node, schema.snapshot());
        } else if (!claims.contains(claim)) {
            if (!connection.test(OwnershipCheckSql.SHARD, claim.parameters(false))) {
                throw stale();
            }
            claims.add(claim);
        }
    }

    /** Checks and locks all shards of these nodes. */
    public void verify(Collection<String> nodes) {
        SchemaSnapshot snapshot = schema.snapshot();
        snapshot.layout.inOrder(nodes).forEach(node -> verify(node, snapshot));
    }

    /**
     * While rows may move, checks and locks every node that is up, so that {@link #lateVerifier} will not fail it.
     *
     * @param used a node that the statement uses in any case; while its connection has a lease, nothing moves anywhere
     */
    public void verifyAllIfMoving(String used) {
        if (!transaction.joinForSchema(used, false).state().isLeased()) {
            SchemaSnapshot snapshot = schema.snapshot();
            for (String node : snapshot.layout.nodes()) {
                try {
                    verify(node, snapshot);
                } catch (ShardwrightException e) {
                    if (e.state() != SqlState.CONNECTION_FAILURE || transaction.hasJoined(node)) {
                        throw e;
                    }
                }
            }
        }
    }

    /** Gives a check of a node against the present maps, for a statement that has begun and so cannot be retried. */
    public Consumer<String> lateVerifier() {
        SchemaSnapshot snapshot = schema.snapshot();
        return node -> {
            try {
                verify(node, snapshot);
            } catch (StaleMap e) {
                throw moved();
            }
        };
    }

    private void verify(String node, SchemaSnapshot snapshot) {
        NodeConnection connection = transaction.joinForSchema(node, false);
        if (isLeased(connection, snapshot) || verified.get(node) == snapshot) {
            return;
        }
        connection.query(OwnershipCheckSql.LOCK_NODE + ";" + OwnershipCheckSql.STATE);
        OwnershipState state = OwnershipState.of(connection.rows().get(0));
        check(node, state, snapshot);
        if (!transaction.isReadCommitted() && snapshot.confirmed.getOrDefault(node, 0L) > state.ownership()) {
            // Nothing can leave the node, but what has arrived since the transaction's snapshot is not in it.
            throw moved();
        }
        verified.put(node, snapshot);
    }

    /** Whether a connection may be used for any of its node's shards, in no transaction. */
    public boolean isLeased(NodeConnection connection) {
        return isLeased(connection, schema.snapshot());
    }

    private boolean isLeased(NodeConnection connection, SchemaSnapshot snapshot) {
        watch.check(connection);
        OwnershipState state = connection.state().lease();
        if (state != null) {
            check(connection.node(), state, snapshot);
        }
        return state != null;
    }

    /** @param state of a node that cannot lose a shard now */
    private void check(String node, OwnershipState state, SchemaSnapshot snapshot) {
        if (state.requiredVersion() > snapshot.version || !shared.confirm(snapshot, node, state.ownership())) {
            throw stale();
        }
    }

    /** Null if the statement may use more than one shard. */
    private @Nullable Claim claim(Route route, String node) {
        long version = schema.snapshot().version;
        List<Claim> wanted = route.shards().entrySet().stream()
                .flatMap(group ->
                        group.getValue().stream().map(shard -> new Claim(node, version, group.getKey(), shard)))
                .limit(2)
                .toList();
        return wanted.isEmpty() ? new Claim(node, version, null, null) : wanted.size() == 1 ? wanted.get(0) : null;
    }

    private static ShardwrightException moved() {
        return Transaction.serializationFailure("rows moved between nodes while the transaction ran");
    }

    private StaleMap stale() {
        shared.catchUp(schema.base());
        return new StaleMap();
    }
}
