package io.shardwright.router.cache;

/**
 * Tells whether a key is read often enough to be worth caching: about twice a second, or four times in a row. Threads
 * race on the counters, which may lose a count; one that is full is not written, so a hot key causes no contention.
 */
public final class FrequencySketch {
    private static final int HOT = 4;
    private static final int FULL = 15;

    private final byte[] reads = new byte[InvalidationStripes.COUNT];

    FrequencySketch() {}

    /** Counts a read of a stripe, and says whether that is hot. */
    public boolean read(int stripe) {
        int count = reads[stripe] + 1;
        if (count <= FULL) {
            reads[stripe] = (byte) count;
        }
        return count >= HOT;
    }

    /** To be called each second. */
    void cool() {
        for (int stripe = 0; stripe < reads.length; stripe++) {
            reads[stripe] = (byte) (reads[stripe] / 2);
        }
    }
}
