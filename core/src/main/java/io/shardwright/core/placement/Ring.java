package io.shardwright.core.placement;

import io.shardwright.core.key.Token;
import io.shardwright.core.map.ShardMap;
import java.util.List;
import java.util.TreeMap;
import java.util.function.BinaryOperator;

/** Consistent hashing: each node has points on a ring of hashes, and owns the arc that ends at each of them. */
final class Ring {
    private Ring() {}

    static ShardMap draw(List<String> nodes, int pointsPerNode) {
        TreeMap<Long, String> points = new TreeMap<>();
        for (String node : nodes) {
            long seed = Slots.seed(node);
            for (int point = 0; point < pointsPerNode; point++) {
                points.merge(Slots.mix(seed, point), node, BinaryOperator.minBy(String::compareTo));
            }
        }
        List<String> owners = List.copyOf(points.values());
        // The arc that wraps around is two shards: the first and the last.
        return ShardMap.of(
                points.keySet().stream().map(Token::ofHash).toList(), arc -> owners.get(arc % owners.size()));
    }
}
