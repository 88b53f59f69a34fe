package io.shardwright.cluster.rebalance;

import io.shardwright.core.balance.Census;
import io.shardwright.core.layout.Group;

/**
 * A group as it was measured.
 *
 * @param storedBytes what its tables take on disk, with the space of deleted rows
 * @param statements how many statements the load was measured from
 */
public record GroupMeasurement(Group group, Census census, long storedBytes, long statements) {}
