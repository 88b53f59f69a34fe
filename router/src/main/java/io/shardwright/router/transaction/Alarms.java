package io.shardwright.router.transaction;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** Runs work for a client whose own thread is waiting. Work that blocks delays no other, and idle threads end. */
public final class Alarms {
    private static final ThreadFactory THREADS = new ThreadFactoryBuilder()
            .setDaemon(true)
            .setNameFormat("shardwright alarm %d")
            .build();

    private static final Executor WORKERS = Executors.newCachedThreadPool(THREADS);
    private static final ScheduledThreadPoolExecutor CLOCK = new ScheduledThreadPoolExecutor(1, THREADS);

    static {
        CLOCK.setRemoveOnCancelPolicy(true);
        CLOCK.setKeepAliveTime(1, TimeUnit.MINUTES);
        CLOCK.allowCoreThreadTimeOut(true);
    }

    private Alarms() {}

    /** Work that has been canceled may still run, if it was already due. */
    public static Future<?> after(long nanoseconds, Runnable work) {
        return CLOCK.schedule(() -> WORKERS.execute(work), nanoseconds, TimeUnit.NANOSECONDS);
    }
}
