package io.shardwright.router.scatter;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.concurrent.atomic.AtomicLong;

/** Bounds the memory that a router spends on rows gathered from one step of a plan for another. */
public final class GatherBudget {
    private static final long MEGABYTE = 1 << 20;

    /** Buffers grow by doubling, and a split copies them, so the rows of all statements get a fifth of the heap. */
    private final long total = Runtime.getRuntime().maxMemory() / 5;

    private final long perStatement;
    private final AtomicLong used = new AtomicLong();

    /** @param megabytes for one statement; less is allowed if the heap is too small for that */
    public GatherBudget(int megabytes) {
        this.perStatement = Math.min(megabytes * MEGABYTE, total / 2);
    }

    public Account open() {
        return new Account();
    }

    /** One statement's share. */
    public final class Account implements AutoCloseable {
        private static final long CHUNK = 64 * 1024;

        private long spent;
        private long reserved;

        /** Counts a long statement's text, of which each node that it goes to needs a copy. */
        void copy(long characters) {
            if (characters > CHUNK) {
                if (spent + characters > perStatement) {
                    throw new ShardwrightException(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "the statement's copies for several nodes would take more than " + perStatement / MEGABYTE
                                    + " MB",
                            "Send large values as parameters.");
                }
                spend(characters);
            }
        }

        public void spend(long bytes) {
            spent += bytes;
            if (spent <= reserved) {
                return;
            }
            if (spent > perStatement) {
                throw ShardwrightException.refusal(
                        "the statement would gather more than " + perStatement / MEGABYTE
                                + " MB of rows from several nodes to finish on one",
                        "Filter or aggregate more, join on the shard key, make a small table a reference table, or"
                                + " give the router a larger --gather-limit and ten times that in heap. EXPLAIN"
                                + " (SHARDS) shows what is gathered.");
            }
            long more = spent - reserved + CHUNK;
            reserved += more;
            if (used.addAndGet(more) > total) {
                throw new ShardwrightException(
                        SqlState.OUT_OF_MEMORY,
                        "the router's " + total / MEGABYTE + " MB for gathered rows are in use by other statements",
                        "Try again, or give the router more heap.");
            }
        }

        @Override
        public void close() {
            used.addAndGet(-reserved);
        }
    }
}
