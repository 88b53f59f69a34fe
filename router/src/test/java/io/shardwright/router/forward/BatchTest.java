package io.shardwright.router.forward;

import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.awaitRow;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.testing.PaymentsCluster;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** JDBC batches through a router, whose writes go to their nodes together. */
@Timeout(120)
class BatchTest {
    private static final long FIRST_ID = 700_000;

    /** Each takes a customer's id, then a tier, of which 9 breaks a check. */
    private static final List<String> WRITES = List.of(
            "INSERT INTO customers (customer_id, tier, name) VALUES (?, ?, 'batch')",
            "INSERT INTO customers (customer_id, tier, name) VALUES (?, ?, 'batch') RETURNING customer_id, tier",
            "INSERT INTO customers AS c (customer_id, tier, name) VALUES (?, ?, 'batch')"
                    + " ON CONFLICT (customer_id) DO UPDATE SET balance = c.balance * 2 + excluded.tier RETURNING balance",
            "UPDATE customers SET balance = balance + 1, tier = new FROM (SELECT ? AS id, ? AS new) v"
                    + " WHERE customer_id = id",
            "UPDATE customers SET balance = -balance + 3 WHERE customer_id = ? AND 1 / (9 - ?) >= 0",
            "UPDATE customers SET balance = balance + 5 WHERE customer_id IN (?, 700001) AND tier <> ?",
            "DELETE FROM customers WHERE customer_id = ? AND tier = ?",
            "INSERT INTO settings (number, key) VALUES (?, 'batch' || ?) ON CONFLICT (key) DO UPDATE SET value = 'again'");

    @Test
    void randomBatchesGiveTheCountsErrorsAndRowsOfOnePostgres() throws Exception {
        PaymentsCluster cluster = PaymentsCluster.shared();
        for (int seed = 0; seed < Integer.getInteger("batches", 4); seed++) {
            assertThat(transcript(cluster.routed(), seed))
                    .as("seed %d", seed)
                    .isEqualTo(transcript(cluster.plain(), seed));
        }
    }

    private static List<String> transcript(NodeLogin login, int seed) throws SQLException {
        Random random = new Random(seed);
        Properties properties = new Properties();
        properties.setProperty("prepareThreshold", seed % 2 == 0 ? "5" : "0");
        List<String> lines = new ArrayList<>();
        try (Connection client = login.connect(properties)) {
            client.setAutoCommit(false);
            run(client, "SET statement_timeout = '77s'");
            long unused = FIRST_ID;
            for (int round = 0; round < 2 * WRITES.size(); round++) {
                String sql = WRITES.get(round % WRITES.size());
                boolean returns = sql.contains("RETURNING");
                int size = round == 0 ? 300 : 1 + random.nextInt(30);
                int badAt = round > 0 && random.nextInt(3) == 0 ? random.nextInt(size) : size;
                Savepoint before = client.setSavepoint();
                try (PreparedStatement batch = returns
                        ? client.prepareStatement(sql, PreparedStatement.RETURN_GENERATED_KEYS)
                        : client.prepareStatement(sql)) {
                    for (int i = 0; i < size; i++) {
                        boolean fresh = sql.startsWith("INSERT") && !sql.contains("CONFLICT") && i <= badAt;
                        batch.setLong(1, fresh ? unused++ : FIRST_ID + random.nextInt(40));
                        batch.setInt(2, i == badAt ? 9 : random.nextInt(3));
                        batch.addBatch();
                    }
                    lines.add(Arrays.toString(batch.executeBatch()));
                    for (ResultSet keys = batch.getGeneratedKeys(); keys.next(); ) {
                        lines.add(keys.getString(1));
                    }
                } catch (BatchUpdateException e) {
                    // The message begins with the number of the entry that failed.
                    lines.add(e.getSQLState() + " " + e.getMessage().split(" [A-Z]")[0]
                            + Arrays.toString(e.getUpdateCounts()));
                    client.rollback(before);
                }
            }
            lines.addAll(column(client, "SELECT c::text FROM customers c WHERE name = 'batch' ORDER BY customer_id"));
            lines.addAll(column(
                    client, "SELECT DISTINCT current_setting('statement_timeout') || left(name, 0) FROM customers"));
            client.rollback();
        }
        return lines;
    }

    @Test
    void aBatchInAutocommitTakesEffectWholeOrNotAtAll() throws Exception {
        String mine = " FROM customers WHERE name = 'batch'";
        try (Connection client = PaymentsCluster.shared().routed().connect();
                PreparedStatement batch = client.prepareStatement(WRITES.get(0))) {
            Jdbc.assertFails("23514", () -> insert(batch, 9));
            assertThat(column(client, "SELECT count(*)" + mine)).containsExactly("0");
            assertThat(insert(batch, 1)).hasSize(20).containsOnly(1);
            assertThat(column(client, "DELETE" + mine + " RETURNING 1")).hasSize(20);
        }
    }

    private static int[] insert(PreparedStatement batch, int lastTier) throws SQLException {
        for (int i = 0; i < 20; i++) {
            batch.setLong(1, FIRST_ID + i);
            batch.setInt(2, i == 19 ? lastTier : 1);
            batch.addBatch();
        }
        return batch.executeBatch();
    }

    @Test
    void oneNodeGoesOnWithItsShareWhileAnotherWaits() throws Exception {
        PaymentsCluster cluster = PaymentsCluster.shared();
        String insert = "INSERT INTO transactions (customer_id, txn_id, amount) VALUES (?, 987654321, 1)";
        String written =
                "SELECT 1 FROM pg_locks WHERE relation = 'transactions'::regclass AND mode = 'RowExclusiveLock'";
        try (Connection blocker = cluster.nodes().node(1).connect();
                Connection client = cluster.routed().connect();
                PreparedStatement batch = client.prepareStatement(insert)) {
            blocker.setAutoCommit(false);
            client.setAutoCommit(false);
            run(blocker, "LOCK transactions IN SHARE MODE");
            for (int node = 1; node <= 2; node++) {
                batch.setLong(1, cluster.customerOn(node));
                batch.addBatch();
            }
            Future<int[]> counts = Waiting.inBackground(batch::executeBatch);
            awaitRow(cluster.nodes().node(2), written);

            blocker.rollback();
            assertThat(counts.get()).containsExactly(1, 1);
            client.rollback();
        }
    }

    @Test
    void aBatchThatLocksRowsInOrderCausesNoDeadlock() throws Exception {
        PaymentsCluster cluster = PaymentsCluster.shared();
        String update = "UPDATE customers SET balance = balance + 1 WHERE customer_id = ?";
        long first = cluster.customerOn(1);
        long second = cluster.customerOn(2);
        String balances = "SELECT sum(balance)::int8 FROM customers WHERE customer_id IN (?, ?)";
        try (Connection single = cluster.routed().connect();
                Connection batched = cluster.routed().connect();
                PreparedStatement batch = batched.prepareStatement(update)) {
            single.setAutoCommit(false);
            batched.setAutoCommit(false);
            long before =
                    Long.parseLong(column(batched, balances, first, second).get(0));
            column(single, update + " RETURNING 1", first);
            for (int i = 0; i < 10; i++) {
                batch.setLong(1, i % 2 == 0 ? first : second);
                batch.addBatch();
            }
            Future<int[]> counts = Waiting.inBackground(batch::executeBatch);
            awaitRow(cluster.nodes().node(1), "SELECT 1 FROM pg_locks WHERE NOT granted");

            column(single, update + " RETURNING 1", second);
            single.rollback();
            assertThat(counts.get()).hasSize(10).containsOnly(1);
            assertThat(column(batched, balances, first, second)).containsExactly(String.valueOf(before + 10));
            batched.rollback();
        }
    }
}
