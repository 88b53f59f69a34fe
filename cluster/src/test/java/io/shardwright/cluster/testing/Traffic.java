package io.shardwright.cluster.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.core.concurrent.Threads;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Clients that each repeat some work until this is closed, which fails the test if any of them has failed. */
public final class Traffic implements AutoCloseable {
    /** One round of a client. */
    public interface Work {
        void run(Connection connection, Random random) throws SQLException;
    }

    /** Gives a client a new connection. */
    public interface Connector {
        Connection connect() throws SQLException;
    }

    private final Predicate<SQLException> expected;
    private final List<Thread> clients = new ArrayList<>();
    private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
    private volatile boolean closed;

    public Traffic() {
        this(error -> false);
    }

    /** @param expected the errors after which a client connects again and goes on */
    public Traffic(Predicate<SQLException> expected) {
        this.expected = expected;
    }

    /** One client that runs statement after statement. */
    public static Traffic of(NodeLogin login, Supplier<String> sql) {
        Traffic traffic = new Traffic();
        traffic.add(() -> login, (connection, random) -> Jdbc.run(connection, sql.get()));
        return traffic;
    }

    /** Starts a client, and gives the count of its rounds that have succeeded. */
    public AtomicLong add(Supplier<NodeLogin> login, Work work) {
        return connecting(() -> login.get().connect(), work);
    }

    /** The same for a client that connects in its own way. */
    public AtomicLong connecting(Connector connector, Work work) {
        AtomicLong rounds = new AtomicLong();
        Random random = new Random(clients.size());
        clients.add(Threads.start("test client", () -> {
            while (!closed && failures.isEmpty()) {
                try (Connection connection = connector.connect()) {
                    while (!closed) {
                        work.run(connection, random);
                        rounds.incrementAndGet();
                    }
                } catch (SQLException | RuntimeException | AssertionError e) {
                    if (!(e instanceof SQLException error && expected.test(error))) {
                        failures.add(e);
                    }
                    Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(50));
                }
            }
        }));
        return rounds;
    }

    /** Waits until each of some clients has done this many more rounds. */
    public void awaitMore(long rounds, List<AtomicLong> counts) throws Exception {
        List<Long> targets = counts.stream().map(count -> count.get() + rounds).toList();
        for (int i = 0; i < counts.size(); i++) {
            AtomicLong count = counts.get(i);
            while (count.get() < targets.get(i)) {
                long before = count.get();
                Waiting.await("progress of client " + i, () -> {
                    check();
                    return count.get() > before;
                });
            }
        }
    }

    private void check() {
        if (!failures.isEmpty()) {
            throw new AssertionError("A client failed: " + failures.peek(), failures.peek());
        }
    }

    @Override
    public void close() {
        closed = true;
        clients.forEach(client -> Uninterruptibles.joinUninterruptibly(client, Duration.ofSeconds(30)));
        check();
        assertThat(clients).as("clients that hang").noneMatch(Thread::isAlive);
    }
}
