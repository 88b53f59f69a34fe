package io.shardwright.cluster.node;

/** Hears how a long task is getting on. A task is over when the next one is named. */
@FunctionalInterface
public interface Progress {
    Progress NONE = (task, done, total) -> {};

    /** @param total in rows; 0 for a task that cannot be measured */
    void report(String task, long done, long total);

    default void step(String task) {
        report(task, 0, 0);
    }
}
