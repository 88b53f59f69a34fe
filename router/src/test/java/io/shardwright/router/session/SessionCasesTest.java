package io.shardwright.router.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.router.testing.Comparison;
import io.shardwright.router.testing.PaymentsCluster;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SessionCasesTest {
    @ParameterizedTest
    @EnumSource
    void aSessionBehavesAsOnOnePostgres(Protocol protocol) throws Exception {
        Comparison comparison =
                Comparison.of(PaymentsCluster.shared(), protocol, PaymentsCluster.file("session-cases.sql"));

        assertThat(String.join("\n", comparison.wrong())).isEmpty();
        assertThat(String.join("\n", comparison.refused())).isEmpty();
    }
}
