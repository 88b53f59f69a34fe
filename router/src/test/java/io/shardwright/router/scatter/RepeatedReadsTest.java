package io.shardwright.router.scatter;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.router.testing.PaymentsCluster;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A read of several nodes that recurs has a cached plan and prepared fragments, and must answer as the first did. */
class RepeatedReadsTest {
    private static final int PAST_EVERY_THRESHOLD = 12;

    @Test
    void eachRunUsesItsOwnValues() throws Exception {
        String query = "SELECT customer_id FROM customers WHERE customer_id IN (?, ?, 7, 8) ORDER BY 1 DESC LIMIT ?";
        try (Connection routed = PaymentsCluster.shared().routed().connect();
                Connection plain = PaymentsCluster.shared().plain().connect()) {
            for (int run = 0; run < 2 * PAST_EVERY_THRESHOLD; run++) {
                Object[] values = {run % 5, 100 + run % 3, 1 + run % 4};
                assertThat(Jdbc.column(routed, query, values)).isEqualTo(Jdbc.column(plain, query, values));
            }
        }
    }

    @Test
    void aLiteralIsReadUnderThePresentSettings() throws Exception {
        String query = "SELECT to_char(date '01/02/2024', 'MM') FROM customers ORDER BY customer_id LIMIT 1";
        try (Connection routed = PaymentsCluster.shared().routed().connect()) {
            for (List<String> style : List.of(List.of("MDY", "01"), List.of("DMY", "02"))) {
                Jdbc.run(routed, "SET DateStyle = 'ISO, " + style.get(0) + "'");
                for (int run = 0; run < PAST_EVERY_THRESHOLD; run++) {
                    assertThat(Jdbc.column(routed, query)).containsExactly(style.get(1));
                }
            }
        }
    }

    @Test
    void aReadInATransactionDoesNotEndIt() throws Exception {
        String query = "SELECT customer_id FROM customers ORDER BY customer_id DESC LIMIT 1";
        try (Connection routed = PaymentsCluster.shared().routed().connect()) {
            List<String> before = Jdbc.column(routed, query);
            Jdbc.run(routed, "CREATE TEMP TABLE scratch (n int)");
            Jdbc.assertFails(
                    "22012", () -> Jdbc.run(routed, "INSERT INTO scratch VALUES (1); " + query + "; SELECT 1/0"));
            Jdbc.run(routed, "BEGIN; INSERT INTO scratch VALUES (2)");
            assertThat(Jdbc.column(routed, query)).isEqualTo(before);
            Jdbc.run(routed, "ROLLBACK");
            assertThat(Jdbc.column(routed, "TABLE scratch")).isEmpty();
        }
    }

    @Test
    void anErrorOnOneNodeComesWithNoWarningFromThoseThatHaveEnded() throws Exception {
        PaymentsCluster cluster = PaymentsCluster.shared();
        String query = "SELECT 1 / (customer_id <> %d)::int FROM customers".formatted(cluster.customerOn(2));
        try (Connection routed = cluster.routed().connect();
                Statement statement = routed.createStatement()) {
            for (int run = 0; run < PAST_EVERY_THRESHOLD; run++) {
                Jdbc.assertFails("22012", () -> statement.execute(query));
                assertThat((Throwable) statement.getWarnings()).isNull();
            }
        }
    }
}
