package io.shardwright.router.transaction;

import io.shardwright.core.concurrent.Threads;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs work for a client whose own thread is waiting. Work that blocks delays no other, and idle threads end. */
public final class Alarms {
    private static final Executor WORKERS = Threads.pool("shardwright alarm");
    private static final ScheduledThreadPoolExecutor CLOCK =
            (ScheduledThreadPoolExecutor) Threads.scheduler("shardwright alarm clock");

    static {
        CLOCK.setKeepAliveTime(1, TimeUnit.MINUTES);
        CLOCK.allowCoreThreadTimeOut(true);
    }

    private Alarms() {}

    /** Work that has been canceled may still run, if it was already due. */
    public static Future<?> after(long nanoseconds, Runnable work) {
        return CLOCK.schedule(() -> WORKERS.execute(work), nanoseconds, TimeUnit.NANOSECONDS);
    }
}
