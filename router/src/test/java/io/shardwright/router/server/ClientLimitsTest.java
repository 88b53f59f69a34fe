package io.shardwright.router.server;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.router.Router;
import io.shardwright.router.testing.PaymentsCluster;
import java.sql.Connection;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ClientLimitsTest {
    @Test
    void aClientPastTheLimitIsToldWhyAndTheOthersGoOn() throws Exception {
        PaymentsCluster cluster = PaymentsCluster.shared();
        try (Router router = cluster.startRouter(new Router.Limits(2, 16, 1))) {
            NodeLogin login = cluster.nodes().user(router.port());
            try (Connection first = login.connect()) {
                Jdbc.assertFails("53300", login::connect);
                assertThatThrownBy(login::connect).hasMessageContaining("--max-clients");
                assertThat(Jdbc.column(first, "SELECT count(*) FROM customers")).containsExactly("300");
            }
        }
    }

    @Test
    void aClientThatStopsReadingHoldsUpNoReadOrCommit() throws Exception {
        PaymentsCluster cluster = PaymentsCluster.shared();
        try (Router router = cluster.startRouter(new Router.Limits(2, 16));
                Connection slow = cluster.nodes().user(router.port()).connect()) {
            CopyOut endless = slow.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut("COPY (SELECT repeat('x', 10000), generate_series(1, 100000) FROM customers) TO STDOUT");
            assertThat(endless.readFromCopy()).hasSizeGreaterThan(10_000);

            NodeLogin other = cluster.nodes().user(router.port());
            for (int round = 0; round < 5; round++) {
                execute(other, "UPDATE customers SET tier = tier");
                assertThat(rows(other, "SELECT count(*) FROM customers")).containsExactly("300");
            }
            slow.abort(Runnable::run);
        }
    }
}
