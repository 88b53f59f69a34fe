package io.shardwright.router.transaction;

import static io.shardwright.cluster.testing.Jdbc.run;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.BarrierHold;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.testing.Bank;
import java.sql.Connection;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** The longest that a statement takes beside a commit in doubt on another key, or a frozen reader of all rows. */
class BarrierBenchmark {
    private static final int ROUNDS = 20;

    private interface Obstacle {
        AutoCloseable raise() throws Exception;
    }

    @Test
    void longestWaits() throws Exception {
        Bank bank = Bank.shared();
        int near = bank.accountsOn(2).get(1);
        String both = " WHERE id IN (" + near + ", " + bank.accountOn(1) + ")";
        Map<String, String> statements = new LinkedHashMap<>();
        statements.put("One-node read", "SELECT balance FROM accounts WHERE id = " + near);
        statements.put("One-node write", "UPDATE accounts SET note = note WHERE id = " + near);
        statements.put("Read of two nodes", "SELECT balance FROM accounts" + both);
        statements.put("Write to two nodes", "UPDATE accounts SET note = note" + both);
        statements.put("REPEATABLE READ", "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE vault; COMMIT");
        List<Obstacle> obstacles = List.of(() -> () -> {}, () -> bank.halfCommit(0, 2, 1), () -> frozenReader(bank));
        System.out.println("| Longest, ms | Alone | Commit in doubt | Frozen reader |\n| --- | --- | --- | --- |");
        try (Connection client = bank.routed(0).connect()) {
            for (Map.Entry<String, String> statement : statements.entrySet()) {
                System.out.print("| " + statement.getKey());
                run(client, statement.getValue());
                for (Obstacle obstacle : obstacles) {
                    long longest = 0;
                    for (int round = 0; round < ROUNDS; round++) {
                        AutoCloseable raised = obstacle.raise();
                        try (raised) {
                            Stopwatch watch = Stopwatch.createStarted();
                            run(client, statement.getValue());
                            longest = Math.max(longest, watch.elapsed().toMillis());
                        }
                    }
                    System.out.print(" | " + longest);
                }
                System.out.println(" |");
            }
            assertThat(Bank.number(client, Bank.TOTAL)).isZero();
        }
    }

    /** A reader that has just got the barrier on two nodes, and does nothing more until it is closed. */
    private static AutoCloseable frozenReader(Bank bank) {
        Semaphore holding = new Semaphore(0);
        Semaphore thawed = new Semaphore(0);
        AtomicBoolean first = new AtomicBoolean(true);
        Future<Boolean> reader = Waiting.inBackground(() -> {
            try (NodeSession one = bank.nodes().cluster().session("node2");
                    NodeSession another = bank.nodes().cluster().session("node3")) {
                BarrierHold<NodeChannel> hold =
                        new BarrierHold<>(node -> (node.equals("node2") ? one : another).channel(), node -> {});
                hold.take(List.of("node2", "node3"), AccessSet.EVERYTHING, AccessSet.EVERYTHING, () -> {
                    if (first.getAndSet(false)) {
                        holding.release();
                        thawed.acquireUninterruptibly();
                    }
                });
                return true;
            }
        });
        assertThat(Uninterruptibles.tryAcquireUninterruptibly(holding, Duration.ofMinutes(1)))
                .isTrue();
        return () -> {
            thawed.release();
            reader.get();
        };
    }
}
