package io.shardwright.jdbc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.server.Conversation;
import io.shardwright.router.session.Session;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Streams;
import java.io.IOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Carries messages between pgjdbc and a router's session in the same process, and decides which thread runs the session.
 *
 * <p>What pgjdbc writes is queued. When it reads, its own thread runs the session on the queued messages, and then takes
 * the replies. That is all there is to a statement.
 *
 * <p>Both sides are blocking code, so one thread cannot serve where they must take turns within a request: in a login, in
 * a COPY, and in a request that is too long to queue. For those a helper thread runs the session until the request has
 * ended, and the two queues hold a window of bytes each, as a socket's buffers would.
 */
final class Exchange {
    private static final int WINDOW = 1 << 20;
    private static final long NOTIFICATION_POLL_NANOS = MILLISECONDS.toNanos(10);
    private static final Duration HELPER_ENDING = Duration.ofSeconds(5);
    private static final long HELPER_STACK_BYTES = 2 << 20;
    private static final byte[] COPY_FAIL = {Frontend.COPY_FAIL, 0, 0, 0, 5, 0};

    private final EmbeddedRouter router;
    private final int id;
    private final long largestResult;
    private final Conversation conversation;
    private final MessageReader in;

    // Guarded by this.
    private final ByteQueue requests = new ByteQueue();
    private final ByteQueue replies = new ByteQueue();
    private boolean running;
    private @Nullable Thread helper;
    private boolean greeted;
    private boolean flushed;
    private boolean writerWaits;
    private boolean overflowed;
    private boolean ended;
    private boolean timedOut;

    /** While the caller's thread runs the session under a timeout, how long it may go without a reply; else 0. */
    private long patienceNanos;

    private long lastProgress;

    private volatile boolean closed;

    /** Work that the caller's thread hands over with the session. Only the thread that has the session uses this. */
    private @Nullable BooleanSupplier forHelper;

    /** @param largestResult how many bytes of replies may wait for pgjdbc */
    Exchange(EmbeddedRouter router, int id, long largestResult) {
        this.router = router;
        this.id = id;
        this.largestResult = largestResult;
        this.conversation = new Conversation(id, new Requests(), new Replies());
        this.in = conversation.in();
    }

    Conversation conversation() {
        return conversation;
    }

    /** Takes bytes from pgjdbc. After the session's end they are dropped, and the next read tells why. */
    synchronized void write(byte[] bytes, int offset, int length) throws IOException {
        flushed = false;
        for (int done = 0; done < length && !ended; done += WINDOW) {
            checkOpen();
            requests.add(bytes, offset + done, Math.min(WINDOW, length - done));
            wakeOtherSide();
            while (requests.size() > WINDOW && !ended) {
                if (!running) {
                    startHelper(this::serveRequest);
                }
                writerWaits = true;
                pause(0);
                writerWaits = false;
                checkOpen();
            }
        }
    }

    /** Notes that what pgjdbc has written ends with a whole message. */
    synchronized void flush() {
        flushed = true;
    }

    /**
     * Gives pgjdbc some bytes of the replies, and first runs the session if there are none.
     *
     * @param timeoutMillis 0 for none
     */
    int read(byte[] bytes, int offset, int length, int timeoutMillis) throws IOException {
        long patience = MILLISECONDS.toNanos(timeoutMillis);
        long start = patience == 0 ? 0 : System.nanoTime();
        boolean polled = false;
        while (true) {
            boolean asked;
            synchronized (this) {
                checkOpen();
                if (!replies.isEmpty()) {
                    wakeOtherSide();
                    return replies.take(bytes, offset, length);
                } else if (ended) {
                    return -1;
                } else if (!greeted) {
                    greeted = true;
                    startHelper(() -> conversation.open(
                            router.core().authentication(), router.core().sessions(), router::find));
                }
                asked = !running && flushed && (!requests.isEmpty() || in.buffered());
                if (running || (polled && !asked)) {
                    long left = patience == 0 ? Long.MAX_VALUE : start + patience - System.nanoTime();
                    if (left <= 0) {
                        throw new SocketTimeoutException("Read timed out");
                    }
                    pause(running ? left : Math.min(left, NOTIFICATION_POLL_NANOS));
                    polled = false;
                    continue;
                }
                running = true;
                patienceNanos = asked ? patience : 0;
                lastProgress = start;
            }
            polled = !asked;
            run(asked ? this::serveQueued : this::pollNotifications);
        }
    }

    /** How many bytes {@link #read} can give at once. */
    int available() {
        boolean idle;
        synchronized (this) {
            idle = greeted && !running && !ended && replies.isEmpty();
            running |= idle;
        }
        if (idle) {
            run(this::pollNotifications);
        }
        synchronized (this) {
            return (int) Math.min(replies.size(), Integer.MAX_VALUE);
        }
    }

    /** Runs the session on this thread, which has set {@link #running}. The work says whether the session goes on. */
    private void run(BooleanSupplier work) {
        // As on a socket, an interruption that the application has left pending is no reason to fail.
        boolean interrupted = Thread.interrupted();
        boolean goesOn = false;
        try {
            goesOn = work.getAsBoolean();
        } catch (RuntimeException e) {
            conversation.sayGoodbye(e);
        } finally {
            letGo(goesOn);
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void letGo(boolean goesOn) {
        synchronized (this) {
            patienceNanos = 0;
            overflowed = false;
            if (forHelper != null) {
                startHelper(forHelper);
                forHelper = null;
                return;
            }
            if (goesOn && !closed) {
                running = false;
                wakeOtherSide();
                helper = null;
                return;
            }
        }
        end();
    }

    /** It is for the thread that has the session, and that keeps it for good. */
    private void end() {
        try {
            conversation.end();
        } finally {
            synchronized (this) {
                ended = true;
                notifyAll();
            }
            router.leave(id);
        }
    }

    private synchronized void startHelper(BooleanSupplier work) {
        running = true;
        helper = Threads.start("shardwright connection " + id, HELPER_STACK_BYTES, () -> run(work));
    }

    /** On the caller's thread: handles the messages that are queued, up to one that needs a helper. */
    private boolean serveQueued() {
        do {
            char type = in.next();
            if (type == Frontend.QUERY && CopyWord.isIn(in.array(), in.offset(), in.length())) {
                forHelper = () -> handle(type);
                return true;
            } else if (!handle(type)) {
                return false;
            }
        } while (in.available());
        return true;
    }

    /** On a helper: handles messages as they come, to the end of a request. */
    private boolean serveRequest() {
        while (true) {
            char type = in.next();
            if (!handle(type)) {
                return false;
            } else if (type == Frontend.SYNC || type == Frontend.QUERY || type == Frontend.FUNCTION_CALL) {
                return true;
            }
        }
    }

    private boolean handle(char type) {
        if (closed || type == Frontend.TERMINATE) {
            return false;
        }
        conversation.session().handle(type);
        return true;
    }

    private boolean pollNotifications() {
        Session session = conversation.session();
        if (session.isListening()) {
            session.connections().poll();
        }
        return true;
    }

    /** Says, once, that the caller's thread has waited for the nodes beyond its timeout. Any thread may ask. */
    synchronized boolean expire() {
        boolean overdue = patienceNanos != 0 && System.nanoTime() - lastProgress > patienceNanos;
        if (overdue) {
            patienceNanos = 0;
            timedOut = true;
        }
        return overdue;
    }

    boolean isClosed() {
        return closed;
    }

    /** Ends the session, which rolls back what it has left open. Any thread may call this. */
    void close() {
        boolean busy;
        Thread busyHelper;
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
            replies.clear();
            notifyAll();
            busy = running;
            busyHelper = helper;
            running = true;
        }
        if (!busy) {
            end();
            return;
        }
        // Broken connections get no cancel request, for which a frozen node would keep this thread waiting.
        conversation.sever();
        conversation.interrupt(SqlError.of(SqlState.CONNECTION_FAILURE, "the connection was closed"));
        if (busyHelper != null) {
            Uninterruptibles.joinUninterruptibly(busyHelper, HELPER_ENDING);
        }
    }

    private void checkOpen() throws IOException {
        if (timedOut) {
            throw new SocketTimeoutException("Read timed out");
        } else if (closed) {
            throw new SocketException("Socket closed");
        }
    }

    /** Nobody waits on a queue unless there is a helper. */
    private void wakeOtherSide() {
        if (helper != null) {
            notifyAll();
        }
    }

    /** Waits to be woken. As on a socket, an interruption is left pending. */
    @SuppressWarnings("WaitNotInLoop") // each caller has the loop
    private void pause(long nanos) {
        boolean interrupted = Thread.interrupted();
        try {
            NANOSECONDS.timedWait(this, nanos == 0 ? Long.MAX_VALUE : nanos);
        } catch (InterruptedException e) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** What the session reads. */
    private final class Requests extends Streams.Input {
        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            synchronized (Exchange.this) {
                if (requests.isEmpty() && helper == null) {
                    // Only a COPY FROM outside pgjdbc's CopyManager asks for more, and pgjdbc is about to fail it.
                    requests.add(COPY_FAIL, 0, COPY_FAIL.length);
                }
                while (requests.isEmpty()) {
                    checkOpen();
                    pause(0);
                }
                int count = requests.take(bytes, offset, length);
                if (writerWaits && requests.size() <= WINDOW / 2) {
                    Exchange.this.notifyAll();
                }
                return count;
            }
        }

        @Override
        public int available() {
            synchronized (Exchange.this) {
                return requests.isEmpty() ? 0 : 1;
            }
        }
    }

    /** What the session writes. */
    private final class Replies extends Streams.Output {
        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            synchronized (Exchange.this) {
                // While pgjdbc waits to write it reads nothing, so waiting for it would be a deadlock.
                while (helper != null && replies.size() > WINDOW && !writerWaits && !closed) {
                    pause(0);
                }
                if (closed) {
                    throw new SocketException("Socket closed");
                }
                replies.add(bytes, offset, length);
                wakeOtherSide();
                if (patienceNanos != 0) {
                    lastProgress = System.nanoTime();
                }
                if (overflowed || helper != null || replies.size() <= largestResult) {
                    return;
                }
                overflowed = true;
            }
            conversation.interrupt(
                    SqlError.of(SqlState.OUT_OF_MEMORY, "the result is over the limit of " + largestResult + " bytes")
                            .with(SqlError.HINT, "Read it in parts: turn autocommit off and set a fetch size."));
        }
    }
}
