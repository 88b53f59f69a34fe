package io.shardwright.advisor.simulation;

import io.shardwright.advisor.advice.Forecast.Reach;
import java.util.Arrays;

/**
 * How the runs of one access fall on the nodes.
 *
 * @param visits for each node, the share of the runs that reach it
 * @param parts for each node, its share of the rows touched; they add up to 1
 * @param noise by how much chance alone, in the sample behind it, may raise the busiest node's share
 * @param wanders whether its busiest node changes as the table grows, as that of an insert hot spot does
 */
record Spread(double[] visits, double[] parts, Reach reach, double noise, boolean wanders) {

    private static final Reach ONE_NODE = new Reach(1, 0, 0, 1);

    /** Chance passes the allowance in at most one case of e^3. */
    private static final double CONFIDENCE = 3;

    static Spread onHome(int nodes) {
        double[] shares = new double[nodes];
        shares[0] = 1;
        return onOneNode(shares, 0);
    }

    /** Every run reaches one node, with these chances. */
    static Spread onOneNode(double[] shares, double noise) {
        return new Spread(shares, shares, ONE_NODE, noise, false);
    }

    Spread wandering() {
        return new Spread(visits, parts, reach, noise, true);
    }

    double busiestPart() {
        return Arrays.stream(parts).max().orElseThrow();
    }

    static Spread onAnyNode(int nodes) {
        return onOneNode(filled(nodes, 1.0 / nodes), 0);
    }

    static Spread onAllNodes(int nodes) {
        Reach reach = nodes == 1 ? ONE_NODE : new Reach(0, 0, 1, nodes);
        return new Spread(filled(nodes, 1), filled(nodes, 1.0 / nodes), reach, 0, false);
    }

    /** A visit to one node of a global index, then to each node that holds one of the matching rows. */
    static Spread throughIndex(int nodes, double matches) {
        double reached = 1 + nodes * (1 - Math.pow(1 - 1.0 / nodes, Math.max(1, matches)));
        return new Spread(
                filled(nodes, reached / nodes), filled(nodes, 1.0 / nodes), new Reach(0, 1, 0, reached), 0, false);
    }

    /**
     * Bernstein's bound on how far the fullest of several nodes strays above an even share, when that many rows are
     * dealt at random.
     */
    static double chance(int nodes, double rows) {
        double tail = Math.log(nodes) + CONFIDENCE;
        return Math.sqrt(2 * tail * (1 - 1.0 / nodes) / nodes / rows) + tail / rows / 3;
    }

    private static double[] filled(int nodes, double value) {
        double[] values = new double[nodes];
        Arrays.fill(values, value);
        return values;
    }
}
