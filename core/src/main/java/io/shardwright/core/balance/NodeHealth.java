package io.shardwright.core.balance;

import java.util.List;
import java.util.Optional;

/**
 * How a node is doing. It can only ever be a reason to move nothing: a move adds work to its source, and a node that
 * is slow serves fewer statements, so that the measured load is wrong too.
 *
 * @param millis what clients' statements have taken there lately; 0 if there were none
 * @param usualMillis what they took before that
 */
public record NodeHealth(String node, boolean reachable, double millis, double usualMillis) {
    private static final double TIMES_USUAL = 2;
    private static final double TIMES_OTHERS = 4;

    /** Smaller differences are noise. */
    private static final double MARGIN_MILLIS = 5;

    /** Why no data should move unattended just now. */
    public static Optional<String> objection(List<NodeHealth> nodes) {
        // A node that stays overloaded comes to call that usual, so it is compared with the others as well.
        double[] ascending = nodes.stream()
                .mapToDouble(NodeHealth::millis)
                .filter(millis -> millis > 0)
                .sorted()
                .toArray();
        double typical = ascending.length == 0 ? 0 : ascending[(ascending.length - 1) / 2];
        return nodes.stream().flatMap(node -> node.objection(typical).stream()).findFirst();
    }

    private Optional<String> objection(double typicalMillis) {
        if (!reachable) {
            return Optional.of(node + " does not answer in time");
        }
        if (millis > TIMES_OTHERS * typicalMillis + MARGIN_MILLIS) {
            return Optional.of(node + " is slower than the other nodes");
        }
        return millis > TIMES_USUAL * usualMillis + MARGIN_MILLIS
                ? Optional.of("client latency has risen on " + node)
                : Optional.empty();
    }
}
