package io.shardwright.cluster.move;

/** Is asked between slices, and while a slice waits for its locks, whether to go on. No client waits meanwhile. */
@FunctionalInterface
public interface Pace {
    Pace FULL = (rows, bytes) -> true;

    /**
     * May sleep to slow the move down. Once it has said no, it is not asked again.
     *
     * @param rows how many have moved so far, with their size in {@code bytes}
     */
    boolean proceed(long rows, long bytes);
}
