package io.shardwright.advisor.advice;

import java.util.List;

/**
 * What a simulation predicts on the requested number of nodes.
 *
 * @param speedup the work of one server divided by that of the busiest node, to two significant digits; 0 for a key that cannot be used
 * @param curve the speed-up on 2, 4, ... 1,024 nodes and on the requested number, ascending
 * @param nodes the home node first
 * @param reach of all the statements, by weight
 * @param patterns heaviest first
 * @param spanningTransactionShare of the transactions of several statements, those that use several nodes
 */
public record Forecast(
        double speedup,
        List<Point> curve,
        List<NodeLoad> nodes,
        Reach reach,
        List<PatternRouting> patterns,
        double spanningTransactionShare) {

    /** A point of the scaling curve. */
    public record Point(int nodes, double speedup) {}

    /** One node's shares of the sharded rows, of the work of reads and of writes, and of all work. */
    public record NodeLoad(double rows, double reads, double writes, double load) {}

    /** The shares of runs that reach one node, several, and all. They add up to 1. */
    public record Reach(double single, double several, double all, double meanNodes) {}

    /**
     * @param share its part of the weight of the patterns listed
     * @param assumed whether the advisor made it up, for want of a real one
     */
    public record PatternRouting(String text, double share, boolean writes, boolean assumed, Reach reach) {}
}
