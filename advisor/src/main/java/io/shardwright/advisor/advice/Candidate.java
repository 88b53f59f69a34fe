package io.shardwright.advisor.advice;

import io.shardwright.core.key.ShardKey;
import java.util.List;

/**
 * One key for one table, simulated under the statements that use the table.
 *
 * @param monotonicity the correlation of key order with arrival order, from -1 to 1
 * @param presence the share of the statements that have a condition on the key's first field
 * @param keyChangeShare the share of the updates that assign a field of the key
 * @param hottestInsertShare the part of the latest inserts that the busiest node takes
 * @param insertHeat for each window of arrivals after the first, oldest first, each node's share of its rows, on a map
 *     drawn from the earlier rows
 * @param hotKeys single keys that draw much of the table's traffic, hottest first
 * @param findings gravest first
 */
public record Candidate(
        ShardKey key,
        KeyProfile profile,
        double monotonicity,
        double presence,
        double keyChangeShare,
        double hottestInsertShare,
        List<List<Double>> insertHeat,
        List<HotKey> hotKeys,
        Forecast forecast,
        List<Finding> findings) {

    /** A key, and the shares of the table's statements that read and that write it. */
    public record HotKey(KeyProfile.Value value, double readShare, double writeShare) {}

    public double speedup() {
        return forecast.speedup();
    }
}
