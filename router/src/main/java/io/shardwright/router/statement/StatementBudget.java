package io.shardwright.router.statement;

import com.google.common.primitives.Ints;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.lexer.Tokens;
import java.time.Duration;
import java.util.concurrent.Semaphore;

/**
 * Bounds the memory that a router spends on what its clients send. Each client has a small allowance, so ordinary statements
 * touch nothing shared. What is larger takes turns in half of the heap.
 */
public final class StatementBudget {
    private static final int KILOBYTE = 1024;
    private static final long TOTAL = Runtime.getRuntime().maxMemory() / 2;
    private static final long ALLOWANCE = 256 * KILOBYTE;
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    /** The bytes, their text, its shape, a value decoded from it, its plan, and the copy that goes to a node. */
    private static final int COPIES_OF_A_MESSAGE = 6;

    private final Semaphore kilobytes = new Semaphore(Ints.saturatedCast(TOTAL / KILOBYTE));

    public Account open() {
        return new Account();
    }

    /** One client's share. Only its thread uses it. */
    public final class Account implements AutoCloseable {
        private long message;
        private long tree;
        private long kept;
        private int reserved;

        /** Makes room for a message, until the request ends. */
        public void receive(int bytes) {
            long needed = Math.max(message, (long) COPIES_OF_A_MESSAGE * bytes);
            reserve(needed + tree + kept);
            message = needed;
        }

        /** Makes room for parsing and planning a statement, until the request ends. */
        public void analyze(Shape shape) {
            long needed = Math.max(tree, (long) Tokens.BYTES_PER_TOKEN * shape.tokenCount());
            reserve(message + needed + kept);
            tree = needed;
        }

        /** Makes room for something that outlasts the request, until it is {@linkplain #drop dropped}. */
        public void keep(long bytes) {
            if (kept + bytes > TOTAL / 2) {
                throw new ShardwrightException(
                        SqlState.PROGRAM_LIMIT_EXCEEDED,
                        "the session's prepared statements and portals take more than " + ((TOTAL / 2) >> 20) + " MB",
                        "Close those that are done with, or give the router more heap.");
            }
            reserve(message + tree + kept + bytes);
            kept += bytes;
        }

        public void drop(long bytes) {
            kept -= bytes;
        }

        private void reserve(long bytes) {
            int more = beyondAllowance(bytes) - reserved;
            if (more <= 0) {
                return;
            }
            if (!Uninterruptibles.tryAcquireUninterruptibly(kilobytes, more, PATIENCE)) {
                throw new ShardwrightException(
                        SqlState.OUT_OF_MEMORY,
                        "the router's " + (TOTAL >> 20) + " MB for large statements are in use",
                        "Try again, send less at a time, or give the router more heap.");
            }
            reserved += more;
        }

        public void endRequest() {
            message = 0;
            tree = 0;
            int spare = reserved - beyondAllowance(kept);
            if (spare > 0) {
                reserved -= spare;
                kilobytes.release(spare);
            }
        }

        @Override
        public void close() {
            kept = 0;
            endRequest();
        }
    }

    private static int beyondAllowance(long bytes) {
        return (int) (Math.max(0, Math.min(bytes, TOTAL) - ALLOWANCE) / KILOBYTE);
    }
}
