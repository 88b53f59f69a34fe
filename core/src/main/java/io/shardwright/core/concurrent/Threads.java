package io.shardwright.core.concurrent;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;

/** Makes all of Shardwright's threads. Each has a name, and none keeps the JVM from exiting. */
public final class Threads {
    private Threads() {}

    /** Runs one piece of work on a thread of its own. */
    public static Thread start(String name, Runnable work) {
        return start(name, 0, work);
    }

    /** @param stackBytes 0 for the JVM's default */
    public static Thread start(String name, long stackBytes, Runnable work) {
        Thread thread = factory(name, stackBytes).newThread(work);
        thread.start();
        return thread;
    }

    /** One thread that runs tasks in order, at once or later. A cancelled task is forgotten at once. */
    public static ScheduledExecutorService scheduler(String name) {
        ScheduledThreadPoolExecutor scheduler = new ScheduledThreadPoolExecutor(1, factory(name, 0));
        scheduler.setRemoveOnCancelPolicy(true);
        return scheduler;
    }

    /** As many threads as there are tasks at once. */
    public static ExecutorService pool(String name) {
        return Executors.newCachedThreadPool(factory(name, 0));
    }

    /** Has work done when the JVM exits, and gives the hook by which to withdraw it. */
    public static Thread atExit(String name, Runnable work) {
        Thread hook = factory(name, 0).newThread(work);
        Runtime.getRuntime().addShutdownHook(hook);
        return hook;
    }

    /** Waits for work on another thread, and throws its failure as if it had run on this one. */
    public static <T> T resultOf(CompletableFuture<T> work) {
        try {
            return work.join();
        } catch (CompletionException e) {
            Throwables.throwIfUnchecked(Throwables.getCausalChain(e).get(1));
            throw e;
        }
    }

    private static ThreadFactory factory(String name, long stackBytes) {
        return new ThreadFactoryBuilder()
                .setThreadFactory(work -> new Thread(null, work, name, stackBytes))
                .setDaemon(true)
                .build();
    }
}
