package io.shardwright.router.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.router.testing.Comparison;
import io.shardwright.router.testing.PaymentsCluster;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SqlCasesTest {
    @ParameterizedTest
    @EnumSource
    void pgjdbcGetsWhatOnePostgresGives(Protocol protocol) throws Exception {
        PaymentsCluster cluster = PaymentsCluster.shared();

        Comparison comparison = Comparison.of(cluster, protocol, PaymentsCluster.file("cases.sql"));

        System.out.println(protocol + ": same " + comparison.same() + ", refused "
                + comparison.refused().size());
        assertThat(String.join("\n", comparison.wrong())).isEmpty();
        assertThat(comparison.refused()).hasSizeLessThanOrEqualTo(12);
        assertThat(cluster.nodes().problems()).isEmpty();
    }
}
