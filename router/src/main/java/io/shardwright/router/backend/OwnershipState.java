package io.shardwright.router.backend;

import io.shardwright.router.wire.Row;

/**
 * The versions against which a node checks a router's shard map.
 *
 * @param ownership the version of the node's ownership list
 * @param requiredVersion the oldest version of the layout that the node accepts
 */
public record OwnershipState(long ownership, long requiredVersion) {
    public static OwnershipState of(Row row) {
        return new OwnershipState(Long.parseLong(row.string(0)), Long.parseLong(row.string(1)));
    }
}
