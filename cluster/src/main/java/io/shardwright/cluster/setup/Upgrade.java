package io.shardwright.cluster.setup;

import com.google.common.collect.Lists;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.foreignkey.Links;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.NodeMetadata;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Brings every node's metadata to this release's format. Running it again is harmless, and completes one that was cut
 * short.
 *
 * <p>Each node changes in one transaction, and none commits until all are ready. The home node commits last. Routers and
 * commands begin by reading its format, so those of this release start only on a cluster that is wholly upgraded.
 *
 * <p>Routers of two releases never serve one node. The upgrade refuses while an earlier one is present, and keeps others
 * from starting by a lock. It ends the connections of any that it cannot see, and an upgraded node turns their new ones
 * away.
 */
public record Upgrade(Cluster cluster, Progress progress) {
    private static final String AGAIN = "and run this command again.";

    private static final String BEGIN = """
            SET LOCAL application_name = 'upgrade of shardwright';
            SET LOCAL lock_timeout = '30s';
            SET LOCAL idle_in_transaction_session_timeout = '5min';
            SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') <> 'remote_apply'""";

    private static final String ADVISORY_LOCKS = """
            FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2
                AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""";

    private static final String ROUTERS = """
            SELECT DISTINCT application_name FROM pg_stat_activity WHERE pid IN (SELECT pid %s AND classid = %d)""".formatted(ADVISORY_LOCKS, AdvisoryLocks.LOADED_VERSION);

    /** The connections that routers keep for their clients, and those of the router's role. */
    private static final String END_CONNECTIONS = """
            SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
                AND (usename = current_user AND starts_with(application_name, 'shardwright')
                     OR pid IN (SELECT pid %s AND classid = %d))""".formatted(ADVISORY_LOCKS, AdvisoryLocks.ROUTERS_CONNECTION);

    private static final String HAS_PREPARED = """
            SELECT EXISTS (SELECT FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, 'shardwright'))""";

    /** @return the names of the nodes that had an earlier format */
    public static List<String> run(CatalogUrl url, Passwords passwords, Progress progress) {
        List<NodeSession> nodes = new ArrayList<>();
        try (Cluster cluster = Cluster.open(url, passwords, true)) {
            Upgrade upgrade = new Upgrade(cluster, progress);
            cluster.state().nodeNames().forEach(name -> nodes.add(upgrade.connect(name)));
            List<NodeSession> outdated = nodes.stream()
                    .filter(node -> format(node) < NodeMetadata.FORMAT)
                    .toList();
            if (!outdated.isEmpty()) {
                upgrade.upgrade(outdated);
                outdated.forEach(node -> node.execute("SELECT pg_advisory_unlock_all()"));
                try (Maintenance maintenance = Maintenance.beginAmidRollout(cluster)) {
                    new Links(maintenance, progress).prove();
                }
            }
            return outdated.stream().map(NodeSession::name).toList();
        } finally {
            nodes.forEach(NodeSession::close);
        }
    }

    private NodeSession connect(String name) {
        try {
            return cluster.session(name);
        } catch (ShardwrightException e) {
            if (e.state() != SqlState.CONNECTION_FAILURE) {
                throw e;
            }
            throw new ShardwrightException(
                    e.state(),
                    "An upgrade needs every node. " + e.getMessage(),
                    "Bring " + name + " back or promote its standby, " + AGAIN,
                    e);
        }
    }

    /** @param nodes the home node first, if it is among them */
    private void upgrade(List<NodeSession> nodes) {
        for (NodeSession node : nodes) {
            requireAlone(node);
            node.execute(END_CONNECTIONS);
        }
        progress.step("Settling the transactions that were left prepared");
        cluster.resolveDoubts(Duration.ZERO);
        nodes.forEach(Upgrade::requireSettled);
        for (NodeSession node : nodes) {
            node.begin();
            node.execute(BEGIN);
            awaitingLocks(node, () -> node.execute("LOCK TABLE shardwright.node"));
            requireAlone(node);
        }
        for (NodeSession node : nodes) {
            progress.step("Upgrading " + node.name());
            requireSettled(node);
            awaitingLocks(
                    node,
                    () -> Migrations.run(
                            node, format(node), cluster.state().nodes().size() == 1));
        }
        for (NodeSession node : Lists.reverse(nodes)) {
            progress.step("Committing on " + node.name() + " and its synchronous standbys");
            node.execute(END_CONNECTIONS);
            node.run(Connection::commit);
            node.end();
            // One may have been let in just before the commit.
            node.execute(END_CONNECTIONS);
        }
    }

    private static int format(NodeSession node) {
        return NodeMetadata.identity(node).orElseThrow().format();
    }

    /** Routers and commands show themselves by locks on the home node. */
    private static void requireAlone(NodeSession node) {
        List<String> routers = node.texts(ROUTERS);
        if (!routers.isEmpty()) {
            throw ShardwrightException.notReady(
                    "The earlier release is still serving: " + String.join(", ", routers) + ".",
                    "Stop its routers and the applications that use its JDBC driver, " + AGAIN);
        }
        if (!node.test("SELECT pg_try_advisory_lock(" + AdvisoryLocks.COMMAND + ")")) {
            throw ShardwrightException.notReady(
                    "Another command is running on this cluster.", "Let it end or stop it, " + AGAIN);
        }
    }

    private static void requireSettled(NodeSession node) {
        if (node.test(HAS_PREPARED)) {
            throw ShardwrightException.notReady(
                    "A commit of the earlier release is still in doubt on " + node.name() + ".",
                    "Check that every node is up and that no router runs, " + AGAIN);
        }
    }

    private static void awaitingLocks(NodeSession node, Runnable work) {
        try {
            work.run();
        } catch (ShardwrightException e) {
            throw e.state() == SqlState.LOCK_NOT_AVAILABLE
                    ? ShardwrightException.notReady(
                            "An open transaction on " + node.name() + " keeps the upgrade from locking its tables.",
                            "End it, " + AGAIN)
                    : e;
        }
    }
}
