package io.shardwright.router.ownership;

import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.router.testing.Comparison;
import io.shardwright.router.testing.PaymentsCluster;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What clients lock while moves may be going on. */
class OwnershipCheckTest {
    private static PaymentsCluster cluster;
    private static Cluster handle;
    private static String onShard;
    private static Shard shard;
    private static Shard neighbour;

    @BeforeAll
    static void revokeLeases() throws Exception {
        cluster = PaymentsCluster.shared();
        handle = cluster.nodes().cluster();
        long customer = cluster.customerOn(1);
        onShard = "SELECT name FROM customers WHERE customer_id = " + customer;
        Group group = handle.state().groups().get("customer");
        shard = group.map()
                .shardFor(group.token(
                        List.of(KeyType.INT8.parse(String.valueOf(customer)).orElseThrow())));
        neighbour = group.map().shards().stream()
                .filter(other -> other.node().equals(shard.node()) && !other.equals(shard))
                .findFirst()
                .orElseThrow();

        try (Connection open = cluster.routed().connect()) {
            Jdbc.run(open, "BEGIN; " + onShard);
            CompletableFuture<Void> leaving = CompletableFuture.runAsync(() -> OwnershipLocks.revokeLeases(handle));
            cluster.nodes().awaitWaitForLeases();
            assertThat(leaving)
                    .as("waits for a transaction that began unguarded")
                    .isNotDone();
            Jdbc.run(open, "COMMIT");
            leaving.get();
        }
    }

    @AfterAll
    static void allowLeases() {
        OwnershipLocks.allowLeases(handle);
    }

    private static boolean canMove(Shard wanted) {
        try (NodeSession node = handle.session(wanted.node())) {
            node.transaction(() -> {
                node.execute("SET LOCAL lock_timeout = '50ms'");
                OwnershipLocks.lockShards(node, "customer", List.of(wanted));
            });
            return true;
        } catch (ShardwrightException e) {
            assertThat(e.state()).isEqualTo(SqlState.LOCK_NOT_AVAILABLE);
            return false;
        }
    }

    @Test
    void aStatementForOneKeyHoldsOnlyItsShard() throws Exception {
        try (Connection client = cluster.routed().connect()) {
            Jdbc.run(client, "BEGIN; " + onShard);
            assertThat(canMove(shard)).isFalse();
            assertThat(canMove(neighbour)).isTrue();
            Jdbc.run(client, "SELECT count(*) FROM customers");
            assertThat(canMove(neighbour)).isFalse();
            Jdbc.run(client, "COMMIT");
            assertThat(canMove(shard)).isTrue();
        }
    }

    @Test
    void aGuardThatARollbackReleasedIsTakenAgain() throws Exception {
        try (Connection client = cluster.routed().connect()) {
            Jdbc.run(client, "BEGIN; SAVEPOINT s; " + onShard + "; ROLLBACK TO s");
            assertThat(canMove(shard)).isTrue();
            Jdbc.run(client, onShard);
            assertThat(canMove(shard)).isFalse();
        }
    }

    @Test
    void aSnapshotThatLastsHoldsEveryShardThroughARollback() throws Exception {
        try (Connection client = cluster.routed().connect()) {
            Jdbc.run(client, "BEGIN ISOLATION LEVEL REPEATABLE READ; SAVEPOINT s; SELECT 1; ROLLBACK TO s");
            assertThat(canMove(shard)).isFalse();
        }
    }

    @Test
    void aRefusedGuardKeepsEarlierWorkAndTheRouterLearnsFromTheNode() throws Exception {
        Shard renamed = new Shard(1_000_000, shard.lower(), shard.upper(), shard.node());
        List<String> expected = rows(cluster.plain(), onShard);
        try (Connection client = cluster.routed().connect()) {
            Jdbc.run(client, "BEGIN; INSERT INTO settings (key) VALUES ('earlier')");
            replace(shard, renamed);

            assertThat(Jdbc.column(client, onShard)).isEqualTo(expected);
            assertThat(canMove(renamed)).isFalse();
            assertThat(Jdbc.column(client, "SELECT key FROM settings WHERE key = 'earlier'"))
                    .hasSize(1);
            Jdbc.run(client, "ROLLBACK");
        } finally {
            replace(renamed, shard);
        }
        assertThat(rows(cluster.routed(), onShard)).isEqualTo(expected);
    }

    private static void replace(Shard old, Shard replacement) {
        try (NodeSession node = handle.session(old.node())) {
            node.transaction(() -> {
                OwnershipLocks.lockShards(node, "customer", List.of(old));
                new OwnershipList(node, "customer").remove(List.of(old));
                new OwnershipList(node, "customer").add(List.of(replacement));
            });
        }
    }

    @Test
    void guardedSessionsBehaveAsQuietOnes() throws Exception {
        Comparison comparison = Comparison.of(cluster, Protocol.SIMPLE, PaymentsCluster.file("session-cases.sql"));

        assertThat(comparison.wrong()).isEmpty();
        assertThat(comparison.refused()).isEmpty();
    }
}
