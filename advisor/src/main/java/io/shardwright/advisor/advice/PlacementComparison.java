package io.shardwright.advisor.advice;

import io.shardwright.core.schema.TableName;
import java.util.List;

/** The placements of one group side by side, tried on the rows of its largest table. */
public record PlacementComparison(String group, TableName table, List<Entry> entries) {
    /**
     * @param placement its name in a design file, or "hash % N"
     * @param imbalance the fullest node's rows divided by the mean: 1 is even
     * @param movedShare of the rows, when one node is added
     * @param chosen whether the design uses it
     */
    public record Entry(String placement, double imbalance, double movedShare, boolean chosen) {}
}
