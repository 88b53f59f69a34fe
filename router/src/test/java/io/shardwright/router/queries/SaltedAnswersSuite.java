package io.shardwright.router.queries;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.router.testing.Comparison;
import io.shardwright.router.testing.PaymentsCluster;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The SQL cases and generated statements, on a cluster whose most used keys are salted. */
class SaltedAnswersSuite {
    /** What would keep the cases' keys from being salted, taken away from both sides of the comparison. */
    private static final String LOOSEN = """
            ALTER TABLE transactions DROP CONSTRAINT transactions_customer_id_fkey;
            ALTER TABLE refunds DROP CONSTRAINT refunds_pkey, ADD PRIMARY KEY (customer_id, refund_id, txn_id)""";

    private static PaymentsCluster cluster;

    @BeforeAll
    static void saltKeys() throws Exception {
        String payments =
                PaymentsCluster.file("design.yaml").replace("  customer:\n", "  customer:\n    salt: [txn_id]\n");
        cluster = new PaymentsCluster(payments);
        for (NodeLogin login : List.of(cluster.plain(), cluster.routed())) {
            Jdbc.execute(login, LOOSEN);
            Jdbc.execute(login, GeneratedComparison.file("schema.sql"));
        }
        // Like customers, accounts is to be a table without the salt.
        Jdbc.execute(cluster.routed(), "ALTER TABLE accounts RENAME id TO hidden");
        cluster.nodes()
                .apply(GeneratedComparison.file("design.yaml")
                        .replace("  account:\n", "  account:\n    salt: [id]\n")
                        .replace("  reading:\n", "  reading:\n    salt: [n, id]\n"));
        Jdbc.execute(cluster.routed(), "ALTER TABLE accounts RENAME hidden TO id");

        cluster.nodes().salt("customer", "42");
        cluster.nodes().salt("customer", "1");
        for (String busiest :
                Jdbc.rows(cluster.plain(), "SELECT k FROM orders GROUP BY k ORDER BY count(*) DESC, k LIMIT 3")) {
            cluster.nodes().salt("account", busiest);
        }
        cluster.nodes()
                .salt(
                        "reading",
                        Jdbc.rows(
                                        cluster.plain(),
                                        "SELECT k, t FROM alarms WHERE t <> '' AND k IS NOT NULL GROUP BY k, t ORDER BY count(*) DESC, k, t LIMIT 1")
                                .get(0)
                                .split("\\|", -1));
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @Test
    void theSqlCasesGiveWhatOnePostgresGives() throws Exception {
        // The cases of DDL take the most time, and the salt bears on few of them.
        String cases = PaymentsCluster.file("cases.sql");
        Comparison comparison = Comparison.of(
                cluster,
                Protocol.EXTENDED_BINARY,
                Boolean.getBoolean("ddl") ? cases : cases.replaceAll("(?ms)^-- case: ddl/.*?(?=^-- case: |\\z)", ""));
        System.out.println(
                "salted: same " + comparison.same() + ", refused\n" + String.join("\n", comparison.refused()));

        assertThat(String.join("\n", comparison.wrong())).isEmpty();
        assertThat(comparison.refused()).hasSizeLessThanOrEqualTo(4);
        assertThat(cluster.nodes().problems()).isEmpty();
    }

    @Test
    void generatedStatementsGiveWhatOnePostgresGives() throws Exception {
        int count = Integer.getInteger("count", 200);
        try (Connection plain = Protocol.EXTENDED_BINARY.connect(cluster.plain());
                Connection routed = Protocol.EXTENDED_BINARY.connect(cluster.routed())) {
            for (Connection connection : List.of(plain, routed)) {
                try (Statement statement = connection.createStatement()) {
                    statement.execute("SET jit = off");
                    statement.execute("ANALYZE accounts, orders, notes, readings, alarms, visits, kinds, options");
                }
            }
            GeneratedComparison comparison =
                    GeneratedComparison.compare(plain, routed, KeyedTables::new, Long.getLong("seed", 0), count);
            assertThat(String.join("\n", comparison.differences())).isEmpty();
            assertThat(comparison.withRows()).isGreaterThanOrEqualTo(count / 2);
        }
    }
}
