package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.router.testing.Bank.number;
import static io.shardwright.router.testing.Bank.outcome;
import static io.shardwright.router.testing.Bank.start;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.router.testing.Bank;
import io.shardwright.router.testing.RouterProcess;
import java.sql.Connection;
import org.junit.jupiter.api.Test;

class FrozenRouterTimeoutSuite {
    @Test
    void theNodesEndAFrozenRoutersTransactionsByTheClientsIdleTimeout() throws Exception {
        Bank bank = Bank.shared();
        try (RouterProcess router = new RouterProcess(bank.nodes());
                Connection client = router.login().connect();
                Connection other = bank.routed(0).connect()) {
            // The timeout comes after two of the nodes have joined.
            run(client, "BEGIN; " + bank.add(1, 7) + "; " + bank.add(2, 7));
            run(client, "SET LOCAL idle_in_transaction_session_timeout = '2s'");
            router.freeze();
            try {
                assertThat(outcome(start(other, bank.add(1, 1) + "; " + bank.add(2, -1))))
                        .isEqualTo("done");
            } finally {
                router.thaw();
            }
            assertThat(outcome(start(client, "COMMIT"))).isNotEqualTo("done");
            assertThat(number(other, Bank.TOTAL)).isZero();
        }
    }
}
