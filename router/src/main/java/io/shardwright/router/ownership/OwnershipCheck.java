package io.shardwright.router.ownership;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.metadata.ClusterSchema;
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
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.statement.Sql;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.effects.ChangedNames;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets a statement onto a node only if the node owns what the statement's map says, and will until the transaction ends.
 * Otherwise the map is brought up to date and the statement starts again, before it has done anything.
 *
 * <p>A quiet connection needs no request for this. On any other, a statement for one shard locks that shard, and any
 * other statement the whole node. Locks that were taken stay through a new start, so moves cannot outrun a statement.
 */
public final class OwnershipCheck {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final Duration PAUSE = Duration.ofMillis(2);

    private static final class StaleMap extends RuntimeException {
        StaleMap() {
            super(null, null, false, false);
        }
    }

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

    /** The nodes that are locked whole, with the layout that each has borne out. */
    private final Map<String, SchemaSnapshot> admitted = new HashMap<>();

    public OwnershipCheck(Transaction transaction, Connections connections, SchemaView schema, SharedSchema shared) {
        this.transaction = transaction;
        this.schema = schema;
        this.shared = shared;
        this.watch = new StatementWatch(shared.reroutings(), connections);
        shared.reroutings().register(watch);
    }

    /**
     * Runs a client's statement. If a change of what its names mean stops it, it starts again provided that it is a
     * transaction by itself of which the client has heard nothing.
     *
     * @param answered grows with each part of an answer that the client gets
     */
    public Outcome run(Request request, LongSupplier answered, Supplier<Outcome> statement) {
        boolean alone = request.last() && transaction.isAbsent();
        long before = answered.getAsLong();
        return retrying(() -> {
            try {
                watch.begin(request.sql());
                return statement.get();
            } catch (SqlError e) {
                if (!watch.end() || !(e.is(SqlState.QUERY_CANCELED) || e.is(SqlState.SERIALIZATION_FAILURE))) {
                    throw e;
                }
                if (!alone || !request.sql().beginsAsQuery() || answered.getAsLong() != before) {
                    throw StatementWatch.failure();
                }
                transaction.rollBack();
                throw new StaleMap();
            } finally {
                watch.end();
            }
        });
    }

    /** The client's statement, an EXECUTE, turns out to stand for this one, which has not been routed yet. */
    public void standsFor(Sql sql) {
        watch.begin(sql);
    }

    /** Has a statement wait before it has done anything, after which it must be routed again. */
    public void unrouted(Sql sql, Runnable wait) {
        watch.end();
        wait.run();
        watch.begin(sql);
    }

    /** Starts DDL again unless it was planned with the version just before the one that it has been given. */
    public void requireNextVersion(long given) {
        if (given != schema.snapshot().version + 1) {
            shared.reload();
            throw new StaleMap();
        }
        if (schema.snapshot().isBehindCatalog()) {
            throw new ShardwrightException(
                    SqlState.OBJECT_IN_USE,
                    "this router has not got the cluster's latest layout, so a schema change could miss a node",
                    "Let it reach the catalog, or use another router.");
        }
    }

    /** Precedes the commit of DDL, which must roll back if this throws. See {@code PlanInvalidator}. */
    public void beforeSchemaCommit() {
        if (schema.snapshot().layout.nodes().size() == 1) {
            return;
        }
        NodeConnection home = transaction.joinForSchema(transaction.home(), false);
        ClusterSchema own = SchemaSnapshot.read(home);
        shared.reload();
        SchemaSnapshot committed = shared.current();
        // A rollback to a savepoint may have undone all of it.
        if (own.version() > committed.version) {
            ChangedNames changed =
                    ChangedNames.between(committed.schema, committed.layout, own.schema(), own.layout(committed.state));
            if (!changed.names().isEmpty()) {
                shared.reroutings().clearTheWay(home, changed, committed.layout.nodes());
            }
        }
    }

    /** Precedes a statement that may let go of the session's advisory locks, and so of the router's among them. */
    public void mayUnlockAll(NodeConnection connection) {
        if (connection.residue().quiet != null) {
            connection.prefix(OwnershipCheckSql.STAY_QUIET);
        }
        connection.residue().rerouting = -1;
    }

    /** Runs a statement from its routing on, as often as it turns out to have a stale map. */
    public <T> T retrying(Supplier<T> statement) {
        long start = 0;
        for (int attempt = 1; ; attempt++) {
            try {
                return statement.get();
            } catch (StaleMap e) {
                // The first attempt may have waited out a long pause.
                start = attempt == 1 ? System.nanoTime() : start;
                if (System.nanoTime() - start > PATIENCE.toNanos()) {
                    throw new ShardwrightException(
                            SqlState.LOCK_NOT_AVAILABLE,
                            "no node that can be reached owns the statement's rows",
                            "Bring back any node that is down. \"shardwright verify\" checks the shard maps.");
                }
                Uninterruptibles.sleepUninterruptibly(PAUSE.multipliedBy(Math.min(attempt - 1, 50)));
            }
        }
    }

    /** Follows the end of a transaction, or a rollback to a savepoint, either of which releases locks. */
    public void forget() {
        claims.clear();
        admitted.clear();
    }

    /**
     * Admits a statement that is a transaction by itself, in its own round trip, and says whether that is possible.
     * An error of that round trip must go through {@link #explain}.
     */
    public boolean alone(Route route, NodeConnection connection) {
        if (isQuiet(connection, schema.snapshot())) {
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

    /** Admits a forwarded statement to its node, within the transaction. */
    public void admit(Route route, String node) {
        NodeConnection connection = transaction.joinForSchema(node, false);
        if (isQuiet(connection, schema.snapshot())) {
            return;
        }
        Claim claim = transaction.isReadCommitted() && !admitted.containsKey(node) ? claim(route, node) : null;
        if (claim == null) {
            admit(node, schema.snapshot());
        } else if (!claims.contains(claim)) {
            if (!connection
                    .select(OwnershipCheckSql.SHARD, claim.parameters(false))
                    .get(0)
                    .isTrue(0)) {
                throw stale();
            }
            claims.add(claim);
        }
    }

    /** Admits a statement to all shards of these nodes. */
    public void admit(Collection<String> nodes) {
        SchemaSnapshot snapshot = schema.snapshot();
        snapshot.layout.inOrder(nodes).forEach(node -> admit(node, snapshot));
    }

    /**
     * While rows may move, admits a statement to every node that is up, so that {@link #late} will not fail it.
     *
     * @param used a node that the statement uses in any case; while its connection is quiet, nothing moves anywhere
     */
    public void whileMoving(String used) {
        if (transaction.joinForSchema(used, false).residue().quiet == null) {
            SchemaSnapshot snapshot = schema.snapshot();
            for (String node : snapshot.layout.nodes()) {
                try {
                    admit(node, snapshot);
                } catch (ShardwrightException e) {
                    if (e.state() != SqlState.CONNECTION_FAILURE || transaction.hasJoined(node)) {
                        throw e;
                    }
                }
            }
        }
    }

    /** Gives what admits a statement to a node, with the present maps, once it has begun and cannot start again. */
    public Consumer<String> late() {
        SchemaSnapshot snapshot = schema.snapshot();
        return node -> {
            try {
                admit(node, snapshot);
            } catch (StaleMap e) {
                throw moved();
            }
        };
    }

    private void admit(String node, SchemaSnapshot snapshot) {
        NodeConnection connection = transaction.joinForSchema(node, false);
        if (isQuiet(connection, snapshot) || admitted.get(node) == snapshot) {
            return;
        }
        connection.query(OwnershipCheckSql.LOCK_NODE + ";" + OwnershipCheckSql.STATE);
        OwnershipState state = OwnershipState.of(connection.rows().get(0));
        check(node, state, snapshot);
        if (!transaction.isReadCommitted() && snapshot.confirmed.getOrDefault(node, 0L) > state.ownership()) {
            // Nothing can leave the node, but what has arrived since the transaction's snapshot is not in it.
            throw moved();
        }
        admitted.put(node, snapshot);
    }

    /** Whether a connection may be used for any of its node's shards, in no transaction. */
    public boolean isQuiet(NodeConnection connection) {
        return isQuiet(connection, schema.snapshot());
    }

    private boolean isQuiet(NodeConnection connection, SchemaSnapshot snapshot) {
        watch.check(connection);
        OwnershipState state = connection.residue().quiet;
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
        return new ShardwrightException(
                SqlState.SERIALIZATION_FAILURE,
                "rows moved between nodes while the transaction ran",
                "Run the transaction again.");
    }

    private StaleMap stale() {
        shared.catchUp(schema.base());
        return new StaleMap();
    }
}
