package io.shardwright.core.balance;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * The balancer's settings.
 *
 * @param tolerance how far a node may be from an equal share before anything moves, as a fraction of that share
 * @param mostBytes a larger shard is split
 * @param mostLoad a shard with more statements a second is split
 */
public record Rules(Goal goal, double tolerance, long mostBytes, double mostLoad) {
    public static final Rules DEFAULT = new Rules(Goal.SIZE, 0.1, 1L << 30, 1_000);

    public Rules {
        checkArgument(tolerance > 0 && mostBytes > 0 && mostLoad > 0, "thresholds must be positive");
    }

    Rules by(Goal other) {
        return new Rules(other, tolerance, mostBytes, mostLoad);
    }
}
