package io.shardwright.cluster.maintenance;

import com.google.common.base.Stopwatch;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.CatalogCopy;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.metadata.Rollout;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodeSessions;
import io.shardwright.cluster.topology.RouterBarrier;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The exclusive right to change a cluster's layout, with a session on each node. While it is held, routers run DDL only
 * when the holder allows it.
 *
 * <p>The right is a lock on the home node, so it does not depend on the catalog. An earlier holder that lost the lock
 * may only have been frozen, so each new holder first ends that one's sessions.
 */
public final class Maintenance implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Maintenance.class);
    private static final Duration ROUTER_PATIENCE = Duration.ofSeconds(30);
    private static final Duration DOUBT_PATIENCE = Duration.ofSeconds(60);
    private static final Duration IN_DOUBT_AFTER = Duration.ofSeconds(1);

    private static final String SET_UP_SESSION = """
            SET application_name = 'shardwright maintenance';
            SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply'""";
    private static final String END_EARLIER_SESSIONS = """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()
                AND datname = current_database() AND usename = current_user AND backend_type = 'client backend'""";
    private static final String CHANGES_OF_OWNERSHIP =
            LockWaits.holders("relation = 'shardwright.owned_shard'::regclass AND mode = 'RowExclusiveLock'");

    private final Cluster cluster;
    private final MaintenanceLock lock;
    private final NodeSessions sessions = new NodeSessions(this::anotherSession);
    private boolean guarding;

    private Maintenance(Cluster cluster) {
        this.cluster = cluster;
        this.lock = new MaintenanceLock(cluster.homeSession());
    }

    /** Refuses while a schema change is being rolled out, since rows can move only between nodes that are alike. */
    public static Maintenance begin(Cluster cluster) {
        return begin(cluster, Rollout::requireNone);
    }

    /** For a command that moves no row and copies no schema. */
    public static Maintenance beginAmidRollout(Cluster cluster) {
        return begin(cluster, home -> {});
    }

    private static Maintenance begin(Cluster cluster, Consumer<NodeSession> check) {
        Maintenance maintenance = new Maintenance(cluster);
        try {
            maintenance.lock.acquire();
            cluster.refresh();
            maintenance.lock.requireHome();
            maintenance.requireCurrentCatalog();
            maintenance.nodes().forEach(node -> node.execute(END_EARLIER_SESSIONS));
            maintenance.awaitEarlierMoves();
            maintenance.lock.requireHome();
            // A command that was killed may have changed the catalog and not its copy.
            CatalogCopy.keep(maintenance.home(), cluster.state());
            IndexGroups.settle(cluster, maintenance::node);
            check.accept(maintenance.home());
            return maintenance;
        } catch (RuntimeException e) {
            maintenance.close();
            throw e;
        }
    }

    /** By a catalog that was restored from a backup, a command would take newer groups and nodes for leftovers. */
    private void requireCurrentCatalog() {
        if (cluster.isBehindNodes(home())) {
            throw ShardwrightException.notReady(
                    "The catalog is older than what the nodes know of the cluster.",
                    "Run: shardwright catalog rebuild --catalog "
                            + cluster.catalog().url() + " --node HOME_URL");
        }
    }

    /**
     * Fails if the right has been lost, as it is by a long freeze. A transaction that acts on what was read earlier asks
     * once it holds its locks.
     */
    public void requireHeld() {
        lock.requireHeld();
    }

    /** A move that failed or was killed may have left a slice prepared. */
    public void awaitEarlierMoves() {
        nodes().forEach(node -> awaitDoubts(node, CHANGES_OF_OWNERSHIP));
    }

    /** Waits out the transactions that a query lists now, and settles those in doubt, since no router may be running. */
    public void awaitDoubts(NodeSession node, String query) {
        Stopwatch waited = Stopwatch.createStarted();
        boolean ended = LockWaits.outlast(node, query, () -> {
            if (waited.elapsed().compareTo(IN_DOUBT_AFTER) > 0) {
                cluster.resolveDoubts(IN_DOUBT_AFTER);
            }
            return waited.elapsed().compareTo(DOUBT_PATIENCE) < 0;
        });
        if (!ended) {
            throw new ShardwrightException(
                    SqlState.OBJECT_IN_USE,
                    "An earlier commit is still in doubt on " + node.name() + ".",
                    "Check that every node is up, and run this command again.");
        }
    }

    /** Returns once every client is guarded, as it then is until {@link #releaseClients} or the end. */
    public void requireOwnershipChecks() {
        lock.requireHeld();
        guarding = true;
        OwnershipLocks.revokeLeases(cluster, nodes());
    }

    /** Returns once no transaction is left that was planned with an earlier layout. It also guards the clients. */
    public void requireCurrentLayout() {
        lock.requireHeld();
        guarding = true;
        OwnershipLocks.requireCurrentLayout(cluster, nodes());
    }

    public void releaseClients() {
        lock.requireHeld();
        OwnershipLocks.allowLeases(cluster, nodes());
        guarding = false;
    }

    /** Leaves the clients guarded at the end, for the next holder to release. */
    public void keepGuarded() {
        guarding = false;
    }

    /** While gaps are promised, DDL waits some seconds for the next {@link #allowSchemaChanges} before it fails. */
    public void promiseGaps(boolean promised) {
        lock.promiseGaps(promised);
    }

    /** Lets DDL through, and returns the {@code ClusterSchema#version} once that has ended. */
    public long allowSchemaChanges(Runnable meanwhile) {
        return lock.allowSchemaChanges(meanwhile);
    }

    public Cluster cluster() {
        return cluster;
    }

    public ClusterState state() {
        return cluster.state();
    }

    /** The sharded and reference tables, as they are now. */
    public List<Placed> placed() {
        return PlacedTables.read(home());
    }

    /** The tables of one group, as they are now. */
    public List<Placed> members(String group) {
        return placed().stream().filter(table -> table.isIn(group)).toList();
    }

    public NodeSession home() {
        return node(state().home().name());
    }

    /** The session on a node, which is a new one if the last has broken. */
    public NodeSession node(String name) {
        return sessions.on(name);
    }

    /** A further session on a node, for the caller to close. */
    public NodeSession anotherSession(String name) {
        lock.requireHeld();
        NodeSession session = cluster.session(name);
        session.execute(SET_UP_SESSION);
        return session;
    }

    /** A session on each node, the home node first. */
    public List<NodeSession> nodes() {
        return sessions.on(state().nodeNames());
    }

    /** Stores the state if it differs, makes a change on the home node, and waits until every router has both. */
    public void publish(ClusterState changed, Runnable onHome) {
        lock.requireHeld();
        long revision = (changed.equals(state()) ? changed : cluster.replace(changed)).revision();
        home().transaction(() -> {
            onHome.run();
            home().execute("UPDATE shardwright.version SET number = number + 1, catalog_revision = ?", revision);
        });
        List<String> behind = RouterBarrier.await(home(), cluster.catalog(), 0, ROUTER_PATIENCE);
        if (!behind.isEmpty()) {
            throw new ShardwrightException(
                    SqlState.OBJECT_IN_USE,
                    "The new layout has not reached " + String.join(", ", behind) + ".",
                    "Stop that router or let it reach the catalog, and run this command again.");
        }
    }

    public void publish(ClusterState changed) {
        publish(changed, () -> {});
    }

    @Override
    public void close() {
        try {
            if (guarding) {
                releaseClients();
            }
        } catch (ShardwrightException e) {
            LOG.warn("Clients stay guarded, and a little slower, until the next plan or apply: {}", e.getMessage());
        } finally {
            sessions.close();
            lock.close();
        }
    }
}
