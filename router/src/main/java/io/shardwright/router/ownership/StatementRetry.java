package io.shardwright.router.ownership;

import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.schema.StatementWatch;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import java.time.Duration;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Starts a statement again when its route turns out to be outdated.
 *
 * @param answered grows with each part of an answer that the client gets
 */
public record StatementRetry(Transaction transaction, StatementWatch watch, LongSupplier answered) {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final Duration PAUSE = Duration.ofMillis(2);

    /**
     * Runs a client's statement. If a change of what its names mean stops it, it starts again provided that it is a
     * transaction by itself of which the client has heard nothing.
     */
    public Outcome run(Request request, Supplier<Outcome> statement) {
        boolean alone = transaction.isAlone(request);
        long before = answered.getAsLong();
        return retrying(() -> {
            try {
                watch.begin(request.sql());
                return statement.get();
            } catch (SqlError e) {
                if (!watch.end() || !(e.is(SqlState.QUERY_CANCELED) || e.is(SqlState.SERIALIZATION_FAILURE))) {
                    throw e;
                }
                if (!alone || !request.sql().beginsAsQuery() || answered.getAsLong() != before) {
                    throw StatementWatch.failure();
                }
                transaction.rollBack();
                throw new StaleMap();
            } finally {
                watch.end();
            }
        });
    }

    /** Runs a statement from its routing on, as often as it turns out to have a stale map. */
    public static <T> T retrying(Supplier<T> statement) {
        long start = 0;
        for (int attempt = 1; ; attempt++) {
            try {
                return statement.get();
            } catch (StaleMap e) {
                // The first attempt may have waited out a long pause.
                start = attempt == 1 ? System.nanoTime() : start;
                if (System.nanoTime() - start > PATIENCE.toNanos()) {
                    throw new ShardwrightException(
                            SqlState.LOCK_NOT_AVAILABLE,
                            "no node that can be reached owns the statement's rows",
                            "Bring back any node that is down. \"shardwright verify\" checks the shard maps.");
                }
                Poll.every(PAUSE.multipliedBy(Math.min(attempt - 1, 50))).pause();
            }
        }
    }
}
