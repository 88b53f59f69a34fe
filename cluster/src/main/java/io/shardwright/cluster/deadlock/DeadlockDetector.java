package io.shardwright.cluster.deadlock;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Strings;
import com.google.common.collect.Sets;
import io.shardwright.cluster.deadlock.WaitGraph.Edge;
import io.shardwright.cluster.deadlock.WaitGraph.Party;
import io.shardwright.cluster.node.NodeConnector;
import io.shardwright.cluster.node.NodePoller;
import io.shardwright.cluster.node.TextStatements;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Ends deadlocks that span nodes, which no single PostgreSQL can see.
 *
 * <p>Each router runs one, and aborts only its own clients. While a transaction of several nodes waits, its router tells
 * those nodes which of their backends it has, and reads every node's waits for locks under those names. Nodes answer at
 * different moments, so only waits that two rounds in a row have seen are believed. With nothing waiting, no node is
 * asked anything.
 */
public final class DeadlockDetector implements AutoCloseable {
    private static final Duration PAUSE = Duration.ofMillis(200);
    private static final Duration PATIENCE = Duration.ofSeconds(1);

    /** A report holds for the backend's present transaction only, since a pooled connection soon serves another. */
    private static final String REPORT = """
            WITH outdated AS (
                DELETE FROM shardwright.waiter WHERE ctid IN (
                    SELECT ctid FROM shardwright.waiter WHERE router = ? OR reported_at < now() - interval '1 minute'
                    FOR UPDATE SKIP LOCKED))
            INSERT INTO shardwright.waiter (router, pid, local_transaction, transaction)
            SELECT DISTINCT ?, l.pid, l.virtualtransaction, reported.transaction
            FROM unnest(string_to_array(?, ' '), string_to_array(?, ' ')) AS reported (pid, transaction)
            JOIN pg_catalog.pg_locks l ON l.pid = reported.pid::int AND l.locktype = 'virtualxid' AND l.granted""";

    private static final String WAITS = """
            WITH held AS MATERIALIZED (SELECT pid, virtualtransaction, granted, waitstart FROM pg_catalog.pg_locks),
            backend AS (
                SELECT DISTINCT ON (l.pid) l.pid, l.virtualtransaction, coalesce(w.transaction, '') AS transaction
                FROM held l LEFT JOIN shardwright.waiter w ON (w.pid, w.local_transaction) = (l.pid, l.virtualtransaction)
                ORDER BY l.pid, w.reported_at DESC)
            SELECT waiting.pid, waiting.transaction, holding.pid, holding.transaction,
                concat_ws(' ', waiting.virtualtransaction, holding.virtualtransaction, wait.waitstart)
            FROM held wait
            CROSS JOIN unnest(pg_catalog.pg_blocking_pids(wait.pid)) AS blocker
            JOIN backend waiting ON waiting.pid = wait.pid
            JOIN backend holding ON holding.pid = blocker
            WHERE NOT wait.granted""";

    private final String router = UUID.randomUUID().toString();
    private final NodeConnector connector;
    private final Supplier<? extends Collection<Waiter>> waiters;
    private final NodePoller poller;
    private Set<Long> waitedBefore = Set.of();
    private Set<Edge> seenBefore = Set.of();
    private boolean reported;

    private DeadlockDetector(NodeConnector connector, Supplier<? extends Collection<Waiter>> waiters) {
        this.connector = connector;
        this.waiters = waiters;
        this.poller = new NodePoller("deadlock-detection", connector);
    }

    /**
     * Watches in the background until closed.
     *
     * @param waiters gives this router's waiters as of now, five times a second; it may leave out any whose statement
     *     began within the last half second
     */
    public static DeadlockDetector start(NodeConnector connector, Supplier<? extends Collection<Waiter>> waiters) {
        DeadlockDetector detector = new DeadlockDetector(connector, waiters);
        detector.poller.repeat(PAUSE, detector::round);
        return detector;
    }

    private void round() {
        List<Waiter> now = List.copyOf(waiters.get());
        List<Waiter> stuck = now.stream()
                .filter(waiter -> waitedBefore.contains(waiter.id()))
                .toList();
        waitedBefore = now.stream().map(Waiter::id).collect(Collectors.toSet());
        Set<Edge> seen = new HashSet<>();
        if (reported || !stuck.isEmpty()) {
            poller.ask(connector.nodes(), PATIENCE, (node, connection) -> exchange(node, connection, stuck))
                    .values()
                    .forEach(seen::addAll);
        }
        reported = !stuck.isEmpty();
        WaitGraph lasting = new WaitGraph(Sets.intersection(seen, seenBefore));
        seenBefore = seen;
        for (Waiter waiter : stuck) {
            if (lasting.isVictim(new Party(name(waiter), true))) {
                waiter.abort().run();
            }
        }
    }

    private List<Edge> exchange(String node, Connection connection, List<Waiter> stuck) throws SQLException {
        Map<Integer, String> here = new HashMap<>();
        for (Waiter waiter : stuck) {
            Integer pid = waiter.backends().get(node);
            if (pid != null) {
                here.put(pid, name(waiter));
            }
        }
        String pids = here.keySet().stream().map(String::valueOf).collect(joining(" "));
        TextStatements.rows(connection, REPORT, router, router, pids, String.join(" ", here.values()));
        return TextStatements.rows(connection, WAITS).stream()
                .map(row -> new Edge(
                        node, party(node, row.get(0), row.get(1)), party(node, row.get(2), row.get(3)), row.get(4)))
                .toList();
    }

    private static Party party(String node, String pid, String transaction) {
        return transaction.isEmpty() ? new Party(node + "/" + pid, false) : new Party(transaction, true);
    }

    /** In microseconds, since two transactions often begin within one millisecond. */
    private String name(Waiter waiter) {
        return Strings.padStart(Long.toString(ChronoUnit.MICROS.between(Instant.EPOCH, waiter.started())), 18, '0')
                + "/" + router + "/" + waiter.id();
    }

    @Override
    public void close() {
        poller.close();
    }
}
