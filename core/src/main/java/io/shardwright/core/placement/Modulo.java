package io.shardwright.core.placement;

/** {@code hash % nodes}, which the advisor shows as the bad example: one more node moves nearly every row. */
public final class Modulo {
    private Modulo() {}

    /** The zero-based position of the node for a hash. */
    public static int nodeIndex(long hash, int nodes) {
        return Math.floorMod(hash, nodes);
    }
}
