package io.shardwright.router.tenant;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Waiting.inBackground;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.tenant.TenantLimits;
import io.shardwright.cluster.tenant.TenantRoles;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.Tenant;
import io.shardwright.router.Router;
import io.shardwright.router.testing.TenantsCluster;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A router with four connections to each node. Tenants acme and zeta share node1. */
class TenantLimitsSuite {
    private static final String ACME = "SELECT count(*) FROM projects WHERE tenant = 'acme'";

    private static TenantsCluster cluster;
    private static Router router;
    private static NodeLogin routed;

    @BeforeAll
    static void start() throws Exception {
        cluster = TenantsCluster.shared();
        router = cluster.startRouter(new Router.Limits(4, 16));
        routed = cluster.nodes.user(router.port());
    }

    @AfterEach
    void removeLimits() {
        limit(null, 0);
        limit("acme", 0);
    }

    @AfterAll
    static void stop() {
        router.close();
    }

    @Test
    void aNoisyTenantLeavesThePoolToTheOthers() throws Exception {
        limit(null, 2);
        List<Future<List<String>>> noisy = new ArrayList<>();
        try (Connection blocker = cluster.nodes.node(0).connect()) {
            blocker.setAutoCommit(false);
            Jdbc.run(blocker, "SELECT FROM projects WHERE tenant = 'acme' FOR UPDATE");
            for (int client = 0; client < 8; client++) {
                noisy.add(inBackground(() -> rows(routed, "SELECT 1 FROM projects WHERE tenant = 'acme' FOR SHARE")));
            }
            awaitWaiters(6);
            assertThat(rows(routed, "SELECT count(*) FROM projects WHERE tenant = 'zeta'"))
                    .containsExactly("3");
            Waiting.await(
                    "two statements on the node",
                    () -> rows(
                                    cluster.nodes.node(0),
                                    "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'")
                            .contains("2"));
            blocker.rollback();
        }
        for (Future<List<String>> statement : noisy) {
            assertThat(statement.get()).hasSize(3);
        }
    }

    @Test
    void aTransactionKeepsItsTurnUntilItEndsInAnyWay() throws Exception {
        limit("acme", 1);
        for (String ending : List.of("commit", "error", "disconnect", "raise")) {
            Connection holder = routed.connect();
            holder.setAutoCommit(false);
            Jdbc.run(holder, ACME + ";" + ACME);
            Future<List<String>> waiter = inBackground(() -> rows(routed, ACME));
            awaitWaiters(1);
            switch (ending) {
                case "commit" -> holder.commit();
                case "error" -> assertFails("22012", () -> Jdbc.run(holder, "SELECT 1 / 0"));
                case "disconnect" -> holder.abort(Runnable::run);
                default -> limit("acme", 2);
            }
            assertThat(waiter.get()).as(ending).containsExactly("3");
            holder.close();
        }
    }

    @Test
    void waitersCanBeCancelledAndFewMayKeepAConnection() throws Exception {
        limit("acme", 1);
        try (Connection holder = routed.connect();
                Connection waiter = routed.connect();
                Statement waiting = waiter.createStatement()) {
            holder.setAutoCommit(false);
            Jdbc.run(holder, ACME);
            String withConnection = "SET LOCAL work_mem = '5MB'; " + ACME;
            Future<?> cancelled = inBackground(() -> {
                assertFails("57014", () -> waiting.execute(withConnection));
                return null;
            });
            awaitWaiters(1);
            assertFails("53300", () -> execute(routed, withConnection));
            waiting.cancel();
            cancelled.get();
        }
    }

    @Test
    void everyStatementOfABoundRoleCounts() throws Exception {
        cluster.run("CREATE ROLE acme_app LOGIN PASSWORD 'secret'");
        Cluster handle = cluster.nodes.cluster();
        TenantRoles.bind(
                handle, Tenant.parse(handle.refresh().groups().get("account"), "acme"), "acme_app", Progress.NONE);
        limit("acme", 1);
        try (Connection holder = routed.connect()) {
            holder.setAutoCommit(false);
            Jdbc.run(holder, ACME);
            Future<List<String>> waiter = inBackground(() -> rows(TenantsCluster.as("acme_app", routed), "SELECT 1"));
            awaitWaiters(1);
            holder.commit();
            assertThat(waiter.get()).containsExactly("1");
        } finally {
            cluster.run("DROP ROLE acme_app");
        }
    }

    /** @param tenant null for each that has no limit of its own */
    private static void limit(String tenant, int statements) {
        TenantLimits.set(cluster.nodes.cluster(), new TenantLimits.Limit("account", tenant, statements));
    }

    /** The router runs in this process, with a thread for each client. */
    private static void awaitWaiters(int count) {
        Waiting.awaitThreadsIn("TenantQueues.await", count);
    }
}
