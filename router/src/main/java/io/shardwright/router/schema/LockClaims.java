package io.shardwright.router.schema;

import com.google.common.collect.ImmutableMap;
import io.shardwright.cluster.ownership.LockClaimSql;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.route.TableUse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** The tables that statements of any router are waiting to lock on every node, as this router last heard. */
public final class LockClaims {
    private static final long FRESH_NANOS = Duration.ofMillis(10).toNanos();

    private final NodePools pools;
    private final Supplier<String> home;
    private final Runnable wakeRouters;
    private final Lock reading = new ReentrantLock();

    /** Whether the lock on each table will keep out reads too. */
    private volatile Map<TableName, Boolean> claims = Map.of();

    private long readAt = System.nanoTime();

    LockClaims(NodePools pools, Supplier<String> home, Runnable wakeRouters) {
        this.pools = pools;
        this.home = home;
        this.wakeRouters = wakeRouters;
    }

    public boolean isEmpty() {
        return claims.isEmpty();
    }

    /** The claimed tables that a statement would have to wait for. */
    public List<TableName> inTheWayOf(TableUse use) {
        Map<TableName, Boolean> known = claims;
        return known.isEmpty()
                ? List.of()
                : known.entrySet().stream()
                        .filter(claim -> use.writes().contains(claim.getKey())
                                || (claim.getValue() && use.reads().contains(claim.getKey())))
                        .map(Map.Entry::getKey)
                        .toList();
    }

    /** Makes or renews claims, which lapse after a few seconds. */
    public void claim(UUID claimant, Map<TableName, LockMode> tables, boolean announce) {
        tables.forEach((table, mode) -> ask(
                LockClaimSql.CLAIM,
                Value.text(claimant.toString()),
                Value.text(table.schema()),
                Value.text(table.name()),
                Value.text(String.valueOf(mode == LockMode.ACCESS_EXCLUSIVE))));
        if (announce) {
            read();
            wakeRouters.run();
        }
    }

    public void withdraw(UUID claimant) {
        ask(LockClaimSql.WITHDRAW, Value.text(claimant.toString()));
        read();
    }

    void read() {
        reading.lock();
        try {
            claims = ask(LockClaimSql.CLAIMS).stream()
                    .collect(ImmutableMap.toImmutableMap(
                            row -> new TableName(row.string(0), row.string(1)), row -> row.isTrue(2)));
            readAt = System.nanoTime();
        } finally {
            reading.unlock();
        }
    }

    /** However many clients wait, one at a time asks. */
    public void readUnlessFresh() {
        if (reading.tryLock()) {
            try {
                if (System.nanoTime() - readAt > FRESH_NANOS) {
                    read();
                }
            } finally {
                reading.unlock();
            }
        }
    }

    private List<Row> ask(String sql, Value... values) {
        return pools.select(home.get(), sql, values);
    }
}
