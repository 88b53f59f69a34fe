package io.shardwright.app.report;

import io.shardwright.core.balance.Weight;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;

/**
 * A shard in JSON.
 *
 * @param load statements a second
 */
public record ShardReport(
        String group, int id, String node, String lower, String upper, long rows, long bytes, double load) {
    public static ShardReport of(Group group, Shard shard, Weight weight) {
        return new ShardReport(
                group.name(),
                shard.id(),
                shard.node(),
                group.describe(shard.lower()),
                group.describe(shard.upper()),
                weight.rows(),
                weight.bytes(),
                (double) Math.round(10 * weight.load()) / 10);
    }
}
