package io.shardwright.app.command.common;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.core.concurrent.Threads;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.ExitCode;

/** Stops what a command has started, in reverse order, when the command ends or the process gets SIGINT or SIGTERM. */
public final class Lifetime implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Lifetime.class);

    private final Deque<Runnable> stops = new ArrayDeque<>();
    private volatile boolean serving;

    private Lifetime() {}

    public static Lifetime begin() {
        Lifetime lifetime = new Lifetime();
        Threads.atExit("stopping", lifetime::closeAtExit);
        return lifetime;
    }

    public synchronized void atEnd(Runnable stop) {
        stops.push(stop);
    }

    /** Waits for the signal. Being stopped is how a server ends well, so the exit status is then 0. */
    public void serveUntilStopped(Runnable sayReady) {
        serving = true;
        sayReady.run();
        Uninterruptibles.awaitUninterruptibly(new CountDownLatch(1));
    }

    private void closeAtExit() {
        close();
        if (serving) {
            Runtime.getRuntime().halt(ExitCode.OK);
        }
    }

    @Override
    public synchronized void close() {
        while (!stops.isEmpty()) {
            try {
                stops.pop().run();
            } catch (RuntimeException e) {
                LOG.warn("While stopping: {}", e.toString());
            }
        }
    }
}
