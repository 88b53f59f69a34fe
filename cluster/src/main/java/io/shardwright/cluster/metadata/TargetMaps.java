package io.shardwright.cluster.metadata;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.List;
import java.util.Optional;

/** The maps that an apply has chosen and not yet reached, kept on the home node so that the next apply can go on. */
public final class TargetMaps {
    private TargetMaps() {}

    public static void put(NodeSession home, String group, ShardMap map) {
        forget(home, group);
        List<Shard> shards = map.shards();
        home.execute(
                "INSERT INTO shardwright.target_shard SELECT ?, * FROM unnest(?::int[], ?::text[], ?::text[], ?::text[])",
                group,
                shards.stream().mapToInt(Shard::id).toArray(),
                OwnershipList.encoded(shards, Shard::lower),
                OwnershipList.encoded(shards, Shard::upper),
                shards.stream().map(Shard::node).toArray(String[]::new));
    }

    public static Optional<ShardMap> find(NodeSession home, String group) {
        List<Shard> shards = OwnershipList.read(
                home,
                "SELECT shard_id, lower_token, upper_token, node FROM shardwright.target_shard WHERE group_name = ?",
                group);
        return shards.stream().map(Shard::id).max(Integer::compare).map(last -> new ShardMap(shards, last + 1));
    }

    public static void forget(NodeSession home, String group) {
        home.execute("DELETE FROM shardwright.target_shard WHERE group_name = ?", group);
    }
}
