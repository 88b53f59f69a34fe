package io.shardwright.core.balance;

import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.IntToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Where a group's rows and load lie along its tokens. It does not depend on a map, so it can weigh the shards of any
 * map, each in logarithmic time.
 */
public final class Census {
    /** A sampled token, with the rows that it stands for. */
    public record Point(Token token, Weight weight) {}

    private final Token[] tokens;

    /** At each position, the sum of all the points before it. */
    private final Weight[] sums;

    private Census(List<Point> ascending) {
        tokens = ascending.stream().map(Point::token).toArray(Token[]::new);
        sums = new Weight[tokens.length + 1];
        sums[0] = Weight.NONE;
        for (int index = 0; index < tokens.length; index++) {
            sums[index + 1] = sums[index].plus(ascending.get(index).weight());
        }
    }

    /** Takes points in any order, and adds up those of one token. */
    public static Census of(Collection<Point> sample) {
        Map<Token, Weight> weights = new TreeMap<>();
        sample.forEach(point -> weights.merge(point.token(), point.weight(), Weight::plus));
        List<Point> distinct = new ArrayList<>();
        weights.forEach((token, weight) -> distinct.add(new Point(token, weight)));
        return new Census(distinct);
    }

    /** Load is known only for whole shards, by id. Within a shard it is taken to lie where the rows do. */
    public Census withLoad(ShardMap map, Map<Integer, Double> loads) {
        List<Point> points = new ArrayList<>();
        for (Shard shard : map.shards()) {
            double load = loads.getOrDefault(shard.id(), 0.0);
            int from = position(shard.lower());
            int to = position(shard.upper());
            long rows = between(from, to).rows();
            if (from == to && load > 0) {
                points.add(new Point(shard.lower(), new Weight(0, 0, load)));
            }
            for (int index = from; index < to; index++) {
                Weight own = between(index, index + 1);
                double share = rows == 0 ? 1.0 / (to - from) : (double) own.rows() / rows;
                points.add(new Point(tokens[index], new Weight(own.rows(), own.bytes(), load * share)));
            }
        }
        return new Census(points);
    }

    /** The same rows under other tokens, such as those without the salt. */
    Census by(UnaryOperator<Token> token) {
        return of(IntStream.range(0, tokens.length)
                .mapToObj(index -> new Point(token.apply(tokens[index]), between(index, index + 1)))
                .toList());
    }

    Weight total() {
        return sums[tokens.length];
    }

    public Weight of(Shard shard) {
        return between(position(shard.lower()), position(shard.upper()));
    }

    /** The sampled keys of a shard, in order. */
    public List<Point> points(Shard shard) {
        return IntStream.range(position(shard.lower()), position(shard.upper()))
                .mapToObj(index -> new Point(tokens[index], between(index, index + 1)))
                .toList();
    }

    /** The cuts that divide a shard's bytes most evenly. A key cannot be cut, so there may be fewer pieces, or one. */
    List<Token> cuts(Shard shard, int pieces) {
        double bytes = (double) of(shard).bytes();
        List<Token> cuts = new ArrayList<>();
        for (int piece = 1; piece < pieces; piece++) {
            cut(shard, bytes * piece / pieces)
                    .filter(cut -> cuts.isEmpty() || !cuts.get(cuts.size() - 1).equals(cut))
                    .ifPresent(cuts::add);
        }
        return cuts;
    }

    /** The cut that leaves closest to so many bytes below it, and some key on each side. */
    Optional<Token> cut(Shard shard, double bytes) {
        int from = position(shard.lower());
        int low = from + 1;
        int high = position(shard.upper()) - 1;
        if (low > high) {
            return Optional.empty();
        }
        IntToDoubleFunction excess = index -> (double) (sums[index].bytes() - sums[from].bytes()) - bytes;
        while (high - low > 1) {
            int middle = (low + high) >>> 1;
            if (excess.applyAsDouble(middle) < 0) {
                low = middle;
            } else {
                high = middle;
            }
        }
        return Optional.of(
                tokens[Math.abs(excess.applyAsDouble(low)) <= Math.abs(excess.applyAsDouble(high)) ? low : high]);
    }

    private int position(Token bound) {
        int found = Arrays.binarySearch(tokens, bound);
        return found >= 0 ? found : -found - 1;
    }

    private Weight between(int from, int to) {
        return new Weight(
                sums[to].rows() - sums[from].rows(),
                sums[to].bytes() - sums[from].bytes(),
                sums[to].load() - sums[from].load());
    }
}
