package io.shardwright.router.backend;

import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Streams;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * A connection's output, into which another thread can slip a Sync between two requests. That restarts the node's idle
 * timeouts and does nothing else. The node echoes it with a ReadyForQuery, which is told from those of real requests
 * by counting.
 */
final class KeepAlive extends Streams.Output {
    private static final byte[] SYNC = {Frontend.SYNC, 0, 0, 0, 4};

    private final OutputStream output;

    /** For each Sync whose echo is due, how many requests went before it. */
    private final Deque<Long> echoes = new ArrayDeque<>(0);

    /** The login is the first. */
    private long requests = 1;

    private long replies;
    private boolean midRequest;
    private boolean mayCopyIn;

    KeepAlive(OutputStream output) {
        this.output = output;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        synchronized (this) {
            midRequest = true;
        }
        output.write(bytes, offset, length);
    }

    /** Precedes a query. A node that reads the rows of a COPY ignores a Sync, and is not idle. */
    void beforeQuery(String sql) {
        if (sql.regionMatches(true, 0, "copy", 0, 4)) {
            synchronized (this) {
                mayCopyIn = true;
            }
        }
    }

    synchronized void copySent() {
        midRequest = false;
        mayCopyIn = false;
    }

    synchronized void requestSent() {
        midRequest = false;
        requests++;
    }

    /** Counts a request as answered: by a ReadyForQuery that is no echo, or by being skipped. */
    synchronized void requestAnswered() {
        replies++;
        if (mayCopyIn || replies == 1) {
            copySent();
        }
    }

    /** Whether the next ReadyForQuery is an echo. */
    synchronized boolean isEchoDue() {
        return !echoes.isEmpty() && echoes.element() <= replies;
    }

    synchronized void echoed() {
        echoes.poll();
    }

    synchronized void send() throws IOException {
        if (!midRequest && !mayCopyIn) {
            echoes.add(requests);
            output.write(SYNC);
        }
    }
}
