package io.shardwright.router.ddl;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.router.testing.Comparison;
import io.shardwright.router.testing.PaymentsCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MigrationsTest {
    @ParameterizedTest
    @EnumSource
    void aMigrationRunsAsOnOnePostgres(Protocol protocol) throws Exception {
        Comparison comparison =
                Comparison.of(PaymentsCluster.shared(), protocol, PaymentsCluster.file("migration-cases.sql"));
        assertThat(String.join("\n", comparison.wrong()) + String.join("\n", comparison.refused()))
                .isEmpty();
    }

    @Test
    void aRefusalThatDependsOnRowsLeavesNoTrace() throws Exception {
        PaymentsCluster cluster = PaymentsCluster.shared();
        assertFails(
                "0A000",
                () -> Jdbc.execute(
                        cluster.routed(), "ALTER TABLE customers ADD serial_number xid8 DEFAULT pg_current_xact_id()"));
        for (int node = 0; node < 3; node++) {
            assertThat(Jdbc.rows(
                            cluster.nodes().node(node), "SELECT 1 FROM pg_attribute WHERE attname = 'serial_number'"))
                    .isEmpty();
        }
    }
}
