package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Bank;
import io.shardwright.router.testing.Ledger;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Takes each safeguard out of the nodes, to show that the checks of the other suites would notice. */
class SafeguardsSuite {
    @Test
    void withoutTheGuardReadsMissRowsThatHaveMoved() throws Exception {
        try (Bank bank = new Bank();
                Router router = bank.startRouter(Router.Limits.DEFAULT)) {
            NodeLogin client = bank.nodes().user(router.port());
            Reshapes reshapes = new Reshapes(bank.nodes(), "account");
            ShardMap spread = reshapes.map();
            assertThat(missesWhileMoving(reshapes, client, reshapes.allOn("node2")))
                    .isZero();

            onEveryNode(bank, """
                    CREATE OR REPLACE FUNCTION shardwright.guard_shard(
                        version bigint, of_group text, id integer, lower text, upper text, must boolean)
                    RETURNS boolean LANGUAGE sql RETURN true""");
            assertThat(missesWhileMoving(reshapes, client, spread)).isPositive();
        }
    }

    private static int missesWhileMoving(Reshapes reshapes, NodeLogin client, ShardMap target) throws SQLException {
        AtomicInteger misses = new AtomicInteger();
        try (Connection connection = client.connect()) {
            reshapes.to(target, (rows, bytes) -> {
                for (int id = 0; id < Bank.ACCOUNTS; id++) {
                    try {
                        misses.addAndGet(1
                                - Jdbc.column(connection, "SELECT id FROM accounts WHERE id = " + id)
                                        .size());
                    } catch (SQLException e) {
                        throw new AssertionError(e);
                    }
                }
                return true;
            });
        }
        return misses.get();
    }

    @Test
    void withoutTheBarrierTotalsAreTorn() throws Exception {
        try (Bank bank = new Bank();
                Router router = bank.startRouter(Router.Limits.DEFAULT);
                Traffic traffic = new Traffic()) {
            onEveryNode(bank, """
                    CREATE OR REPLACE FUNCTION shardwright.enter_barrier(published integer[], tested integer[])
                    RETURNS void LANGUAGE plpgsql AS 'BEGIN END'""");
            NodeLogin client = bank.nodes().user(router.port());
            traffic.add(() -> client, new Ledger(bank)::transfer);

            Waiting.await("a torn total", () -> !rows(client, Bank.TOTAL).contains("0"));
        }
    }

    private static void onEveryNode(Bank bank, String sql) throws SQLException {
        for (int node = 0; node < Bank.NODES; node++) {
            execute(bank.direct(node), sql);
        }
    }
}
