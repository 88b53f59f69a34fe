package io.shardwright.cluster.commit;

import static io.shardwright.cluster.commit.TestNodes.execute;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.deadlock.DeadlockDetector;
import io.shardwright.cluster.deadlock.Waiter;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

class DeadlockDetectorTest {
    private static final String DONE = "done";
    private static final String CANCELLED = "57014";
    private static final AtomicLong CLOCK = new AtomicLong();
    private static TestNodes nodes;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<DeadlockDetector> detectors = new ArrayList<>();

    @BeforeAll
    static void createNodes() throws SQLException {
        nodes = new TestNodes();
        nodes.onAll("app", "CREATE TABLE item AS SELECT generate_series(1, 3) AS id");
    }

    @AfterEach
    void stop() throws SQLException {
        detectors.forEach(DeadlockDetector::close);
        threads.shutdownNow();
        nodes.close();
    }

    @Test
    void theYoungestOfACycleThroughThreeRoutersIsTheOnlyVictim() throws Exception {
        Client first = new Client(router()).lock("node1", 1);
        Client youngest = new Client(router());
        Client second = new Client(router()).lock("node2", 1);
        youngest.started = CLOCK.incrementAndGet();
        youngest.lock("node3", 1);
        assertThat(results(first.finish("node2", 1), second.finish("node3", 1), youngest.finish("node1", 1)))
                .containsExactly(DONE, DONE, CANCELLED);
    }

    @Test
    void aCycleMayPassThroughATransactionOfOneNode() throws Exception {
        Map<Long, Waiter> router = router();
        Client older = new Client(router).lock("node1", 1);
        Client younger = new Client(router).lock("node2", 1);
        Client local = new Client(router).lock("node1", 2);
        assertThat(results(local.finish("node1", 1), older.finish("node2", 1), younger.finish("node1", 2)))
                .containsExactly(DONE, DONE, CANCELLED);
    }

    @Test
    void aDeadlockWithinOneNodeIsLeftToPostgres() throws Exception {
        Map<Long, Waiter> router = router();
        Client older = new Client(router).lock("node2", 1).lock("node1", 1);
        Client younger = new Client(router).lock("node2", 2).lock("node1", 2);
        assertThat(results(older.finish("node1", 2), younger.finish("node1", 1)))
                .containsExactlyInAnyOrder(DONE, "40P01");
    }

    @Test
    void aLongWaitIsNoDeadlockAndIsForgottenAfterwards() throws Exception {
        Map<Long, Waiter> router = router();
        Client holder = new Client(router).lock("node1", 1).lock("node2", 1);
        Future<String> waiting = new Client(router).lock("node1", 2).finish("node2", 1);
        Connection observer = nodes.begin("node2", "router");
        String reports = "SELECT reported_at FROM shardwright.waiter WHERE reported_at > now()";
        for (int round = 0; round < 4; round++) {
            await(() -> !TestNodes.column(observer, reports).isEmpty());
            observer.rollback();
        }
        assertThat(results(holder.finish("node3", 1), waiting)).containsExactly(DONE, DONE);
        TestNodes.column(observer, "SELECT 1");
        await(() -> TestNodes.column(observer, "SELECT pid FROM shardwright.waiter JOIN pg_stat_activity USING (pid)")
                .isEmpty());
    }

    private Map<Long, Waiter> router() {
        Map<Long, Waiter> waiters = new ConcurrentHashMap<>();
        detectors.add(DeadlockDetector.start(nodes, waiters::values));
        return waiters;
    }

    @SafeVarargs
    private static List<String> results(Future<String>... clients) throws Exception {
        List<String> results = new ArrayList<>();
        for (Future<String> client : clients) {
            results.add(client.get(30, TimeUnit.SECONDS));
        }
        return results;
    }

    /** A transaction, which tells its router when it waits with several nodes open. */
    private final class Client {
        private final Map<Long, Waiter> router;
        private final Map<String, Connection> connections = new HashMap<>();
        private long started = CLOCK.incrementAndGet();

        Client(Map<Long, Waiter> router) {
            this.router = router;
        }

        Client lock(String node, int id) throws SQLException {
            execute(on(node), "SELECT FROM item WHERE id = " + id + " FOR UPDATE");
            return this;
        }

        /** Locks one more row in the background, then ends. Gives the SQLSTATE if that failed. */
        Future<String> finish(String node, int id) throws SQLException {
            PGConnection running = on(node).unwrap(PGConnection.class);
            Map<String, Integer> backends = new HashMap<>();
            for (Map.Entry<String, Connection> open : connections.entrySet()) {
                backends.put(
                        open.getKey(),
                        open.getValue().unwrap(PGConnection.class).getBackendPID());
            }
            if (backends.size() > 1) {
                router.put(
                        started, new Waiter(started, Instant.ofEpochMilli(started), backends, () -> cancel(running)));
            }
            return threads.submit(() -> {
                try {
                    lock(node, id);
                    return DONE;
                } catch (SQLException failure) {
                    return failure.getSQLState();
                } finally {
                    router.remove(started);
                    for (Connection connection : connections.values()) {
                        connection.rollback();
                    }
                }
            });
        }

        private Connection on(String node) throws SQLException {
            if (!connections.containsKey(node)) {
                connections.put(node, nodes.begin(node, "app"));
            }
            return connections.get(node);
        }

        private static void cancel(PGConnection connection) {
            try {
                connection.cancelQuery();
            } catch (SQLException failure) {
                throw new IllegalStateException(failure);
            }
        }
    }
}
