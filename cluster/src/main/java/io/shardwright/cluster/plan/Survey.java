package io.shardwright.cluster.plan;

import io.shardwright.core.balance.Census;
import io.shardwright.core.layout.Group;

/**
 * A group as it was measured.
 *
 * @param storedBytes what its tables take on disk, with the space of deleted rows
 * @param statements how many statements the load was measured from
 */
public record Survey(Group group, Census census, long storedBytes, long statements) {}
