package io.shardwright.router.ddl;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import com.google.common.collect.Sets;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.cluster.ownership.LockClaimSql;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.LockClaims;
import io.shardwright.router.schema.LockMode;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.transaction.Alarms;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a statement that locks tables node by node, such as DDL, so that it adds no deadlock to those of one server.
 *
 * <p>There, a transaction that has used a table is never made to wait by a statement that is still waiting for that
 * table. Here it is, when it turns to another node. So the statement runs in a savepoint, and another thread watches it:
 *
 * <ul>
 *   <li>While it waits and blocks nobody, it simply waits.
 *   <li>If it waits and has blocked somebody for a moment, it gives its locks up and starts again. That is sooner than any
 *       deadlock detector looks. It also claims its tables, so that routers hold {@linkplain LockQueue new users} back.
 *   <li>Those who stay blocked are waiting for the transaction's earlier locks, as they would on one server. It does not
 *       give way to them again, and so a true deadlock is found.
 * </ul>
 *
 * <p>A new start first takes, on all nodes, the locks that the statement has been seen to need. A statement that turns out
 * to be slow starts again at once for that purpose, rather than risk its work later.
 */
public final class LockRetry {
    private static final Logger LOG = LoggerFactory.getLogger(LockRetry.class);
    private static final String SAVEPOINT = "SAVEPOINT shardwright_locks";
    private static final String MAY_LOCK = """
            SELECT pg_catalog.has_table_privilege(c.oid, 'UPDATE, DELETE, TRUNCATE')
              AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')
            FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE n.nspname = $1 AND c.relname = $2""";

    private static final Duration SHORTEST_PAUSE = Duration.ofMillis(10);
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(100);
    private static final Duration LONGEST_PATIENCE = Duration.ofMillis(150);
    private static final Duration SLOW = Duration.ofMillis(250);
    private static final Duration RENEWAL = Duration.ofSeconds(1);

    private final LockClaims claims;
    private final Connections connections;
    private final List<NodeConnection> nodes;
    private final Duration lockTimeout;
    private final UUID id = UUID.randomUUID();
    private final SqlError giveWay = SqlError.of(SqlState.QUERY_CANCELED, "the statement must start again");
    private final SqlError timedOut = timeout();

    // The lock on this object guards the rest.
    private final Map<TableName, LockMode> needed = new LinkedHashMap<>();
    private final Map<String, Stopwatch> awaited = new HashMap<>();
    private final Stopwatch sinceStart = Stopwatch.createUnstarted();
    private final Stopwatch blocking = Stopwatch.createUnstarted();
    private final Stopwatch sinceClaim = Stopwatch.createUnstarted();
    private Map<TableName, LockMode> claimed = Map.of();
    private Set<String> blockedAnyway = Set.of();
    private Duration patience = Duration.ZERO;
    private @Nullable Future<?> alarm;
    private @Nullable SqlError verdict;
    private int attempt;

    /** @param nodes all that the statement will use, in their transactions, the home node first */
    public LockRetry(SharedSchema shared, Connections connections, List<NodeConnection> nodes, Duration lockTimeout) {
        this.claims = shared.invalidator().claims();
        this.connections = connections;
        this.nodes = nodes;
        this.lockTimeout = lockTimeout;
    }

    static SqlError timeout() {
        return SqlError.of(SqlState.LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout");
    }

    /** @param undone follows each attempt that has been rolled back */
    public <T> T run(Supplier<T> statement, Runnable undone) {
        NodeChannel.run(nodes, SAVEPOINT);
        try {
            while (true) {
                try {
                    T result = attempt(statement);
                    connections.cancellation().withdraw(giveWay);
                    connections.cancellation().withdraw(timedOut);
                    nodes.forEach(node -> node.prefix("RELEASE " + SAVEPOINT));
                    return result;
                } catch (SqlError e) {
                    boolean toGiveWay = connections.cancellation().withdraw(giveWay);
                    if (!toGiveWay || !e.is(SqlState.QUERY_CANCELED)) {
                        throw e;
                    }
                }
                nodes.forEach(NodeConnection::abandon);
                NodeChannel.run(nodes, "ROLLBACK TO " + SAVEPOINT);
                undone.run();
                gaveWay();
            }
        } finally {
            connections.cancellation().withdraw(giveWay);
            withdrawClaims();
        }
    }

    /** For the statement to call before its work: takes the locks that earlier attempts have shown it to need. */
    public void lockAhead() {
        Map<TableName, LockMode> tables;
        synchronized (this) {
            tables = attempt <= 1 ? Map.of() : new LinkedHashMap<>(needed);
        }
        tables.forEach((table, mode) -> {
            if (nodes.get(0).select(MAY_LOCK, Value.text(table.schema()), Value.text(table.name())).stream()
                    .anyMatch(row -> row.isTrue(0))) {
                nodes.forEach(node -> node.run("LOCK TABLE ONLY " + table.sql() + " IN " + mode.sql() + " MODE"));
            }
        });
    }

    private <T> T attempt(Supplier<T> statement) {
        synchronized (this) {
            attempt++;
            verdict = null;
            sinceStart.reset().start();
            blocking.reset();
            lookAgain();
        }
        try {
            return statement.get();
        } finally {
            synchronized (this) {
                sinceStart.stop();
                if (alarm != null) {
                    alarm.cancel(false);
                }
            }
        }
    }

    private void lookAgain() {
        Duration pause =
                Comparators.min(SHORTEST_PAUSE.plus(sinceStart.elapsed().dividedBy(20)), LONGEST_PAUSE);
        int current = attempt;
        alarm = Alarms.after(pause.toNanos(), () -> look(current));
    }

    private synchronized void look(int atAttempt) {
        if (atAttempt != attempt || !sinceStart.isRunning()) {
            return;
        }
        try {
            if (verdict == null) {
                verdict = nodes.stream()
                        .filter(NodeConnection::isBusy)
                        .findFirst()
                        .map(this::judge)
                        .orElse(null);
            }
            if (verdict != null) {
                // A cancel that overtakes its request does nothing, so it is repeated.
                connections.cancellation().interruptUnlessInterrupted(verdict);
            }
            if (sinceClaim.elapsed().compareTo(RENEWAL) > 0) {
                claim();
            }
        } catch (SqlError | ShardwrightException e) {
            LOG.debug("A node cannot say who waits for whom", e);
        }
        lookAgain();
    }

    /** Gives the reason to stop the attempt, if there is one. */
    private @Nullable SqlError judge(NodeConnection busy) {
        String waitingFor = null;
        for (Row lock : ask(busy, LockClaimSql.LOCKS)) {
            TableName table = new TableName(lock.string(0), lock.string(1));
            if (lock.isTrue(4)) {
                LockMode.listedAs(lock.string(2)).ifPresent(mode -> needed.merge(table, mode, Comparators::max));
            }
            waitingFor = lock.isTrue(3) ? waitingFor : table.sql();
        }
        if (waitingFor == null) {
            blocking.reset();
            boolean slow =
                    attempt == 1 && busy == nodes.get(0) && sinceStart.elapsed().compareTo(SLOW) > 0;
            return slow && nodes.size() > 1 && !needed.isEmpty() ? giveWay : null;
        }
        Duration waited = awaited.computeIfAbsent(waitingFor, name -> Stopwatch.createStarted())
                .elapsed();
        if (!lockTimeout.isZero() && waited.compareTo(lockTimeout) > 0) {
            return timedOut;
        }
        if (Sets.difference(blocked(busy), blockedAnyway).isEmpty()) {
            blocking.reset();
            return null;
        }
        if (!blocking.isRunning()) {
            blocking.start();
        }
        if (!claimed.equals(needed)) {
            claim();
        }
        return blocking.elapsed().compareTo(patience) >= 0 ? giveWay : null;
    }

    /** @param waitingAt where the statement waits; others of its kind that queue behind it there do not count */
    private Set<String> blocked(@Nullable NodeConnection waitingAt) {
        Set<String> waits = new HashSet<>();
        for (NodeConnection node : nodes) {
            for (Row wait : ask(node, LockClaimSql.BLOCKED)) {
                if (node != waitingAt || LockMode.listedAs(wait.string(1)).isEmpty()) {
                    waits.add(node.node() + " " + wait.string(0));
                }
            }
        }
        return waits;
    }

    /** Its patience grows, as some users of a table cannot be recognised and held back. */
    private synchronized void gaveWay() {
        blockedAnyway = blocked(null);
        patience = Comparators.min(patience.plus(SHORTEST_PAUSE), LONGEST_PATIENCE);
    }

    private void claim() {
        boolean changed = !claimed.equals(needed);
        claimed = Map.copyOf(needed);
        sinceClaim.reset().start();
        claims.claim(id, claimed, changed);
    }

    private synchronized void withdrawClaims() {
        try {
            if (!claimed.isEmpty()) {
                claims.withdraw(id);
            }
        } catch (SqlError | ShardwrightException e) {
            LOG.debug("The claims will lapse", e);
        }
    }

    private List<Row> ask(NodeConnection about, String sql) {
        return connections.pools().select(about.node(), sql, Value.text(String.valueOf(about.processId())));
    }
}
