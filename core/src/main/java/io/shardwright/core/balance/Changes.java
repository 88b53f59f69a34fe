package io.shardwright.core.balance;

import com.google.common.collect.Sets;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What it takes to get from one map to another.
 *
 * @param splits the boundaries that are new
 * @param merges the boundaries that go
 */
public record Changes(List<Token> splits, List<Token> merges, List<Move> moves) {
    /** A shard, or a piece of one, that leaves its node. */
    public record Move(Shard piece, String to, Weight weight) {}

    public static Changes between(ShardMap before, ShardMap after, Census census) {
        List<Move> moves = new ArrayList<>();
        for (Shard piece : before.split(after.boundaries()).shards()) {
            String to = after.nodeFor(piece.lower());
            if (!to.equals(piece.node())) {
                moves.add(new Move(piece, to, census.of(piece)));
            }
        }
        return new Changes(onlyIn(after, before), onlyIn(before, after), List.copyOf(moves));
    }

    /** The fullest node's weight over the average of all that own a shard or are named: 1 is even. */
    public static double skew(ShardMap map, List<String> nodes, Census census, Goal goal) {
        double average = goal.of(census.total())
                / Sets.union(map.nodes(), Set.copyOf(nodes)).size();
        return average == 0 ? 1 : byNode(map, census, goal).values().stream().reduce(0.0, Math::max) / average;
    }

    /** The weight of each node that owns a shard. */
    public static Map<String, Double> byNode(ShardMap map, Census census, Goal goal) {
        Map<String, Double> weights = new HashMap<>();
        map.shards().forEach(shard -> weights.merge(shard.node(), goal.of(census.of(shard)), Double::sum));
        return weights;
    }

    public boolean isEmpty() {
        return splits.isEmpty() && merges.isEmpty() && moves.isEmpty();
    }

    public Weight moved() {
        return moves.stream().map(Move::weight).reduce(Weight.NONE, Weight::plus);
    }

    private static List<Token> onlyIn(ShardMap map, ShardMap other) {
        Set<Token> others = Set.copyOf(other.boundaries());
        return map.boundaries().stream().filter(cut -> !others.contains(cut)).toList();
    }
}
