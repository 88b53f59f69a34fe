package io.shardwright.core.placement;

import com.google.common.collect.Maps;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.ObjLongConsumer;

/**
 * Gives every node an equal share of a map while moving the least: a node keeps its first shards up to its share, and
 * what is left over goes to the nodes that are short.
 */
final class EvenShares {
    /** Widths are counted in units of 2^24 hashes, so that their sums fit a long. */
    private static final int UNIT_BITS = 24;

    /** A share may be off by one part in this many, so that rounding cuts no slivers. */
    private static final int TOLERANCE = 4096;

    private EvenShares() {}

    /** Evens out the number of shards, and moves them whole. */
    static ShardMap byCount(ShardMap map, List<String> nodes) {
        Map<String, Long> room = countShares(map, nodes);
        Map<Integer, String> kept = new HashMap<>();
        for (Shard shard : map.shards()) {
            if (room.getOrDefault(shard.node(), 0L) > 0) {
                room.merge(shard.node(), -1L, Long::sum);
                kept.put(shard.id(), shard.node());
            }
        }
        Deque<String> takers = new ArrayDeque<>(nodes);
        return map.reassign(shard -> kept.computeIfAbsent(shard.id(), id -> {
            String taker = nextTaker(takers, room, 0);
            room.merge(taker, -1L, Long::sum);
            return taker;
        }));
    }

    /** Evens out the width of hashes, and splits a shard where a share ends inside it. */
    static ShardMap byWidth(ShardMap map, List<String> nodes) {
        long share = (position(Token.MAX) - position(Token.MIN)) / nodes.size();
        Map<String, Long> room = new HashMap<>(Maps.toMap(nodes, node -> share));
        long slack = (1L << (Long.SIZE - UNIT_BITS)) / nodes.size() / TOLERANCE;
        TreeMap<Token, String> owners = new TreeMap<>();
        TreeMap<Token, Token> leftOver = new TreeMap<>();
        for (Shard shard : map.shards()) {
            Token rest = room.containsKey(shard.node())
                    ? give(shard.lower(), shard.upper(), shard.node(), room, slack, owners)
                    : shard.lower();
            if (!rest.equals(shard.upper())) {
                leftOver.put(rest, shard.upper());
            }
        }
        Deque<String> takers = new ArrayDeque<>(nodes);
        takers.removeIf(node -> room.getOrDefault(node, 0L) <= slack);
        if (takers.isEmpty()) {
            takers.add(nodes.get(0));
        }
        leftOver.forEach((lower, upper) -> {
            Token rest = lower;
            while (!rest.equals(upper)) {
                String taker = nextTaker(takers, room, slack);
                if (takers.size() == 1) {
                    room.put(taker, Long.MAX_VALUE / 2); // the last one takes up what rounding left
                }
                rest = give(rest, upper, taker, room, slack, owners);
            }
        });
        return map.split(owners.keySet())
                .reassign(shard -> owners.floorEntry(shard.lower()).getValue());
    }

    /** Gives a node as much of a range's start as it has room for, and returns where the rest begins. */
    private static Token give(
            Token lower, Token upper, String node, Map<String, Long> room, long slack, Map<Token, String> owners) {
        long free = room.getOrDefault(node, 0L);
        long width = position(upper) - position(lower);
        boolean fits = width <= free + slack;
        if (!fits && free <= slack) {
            return lower;
        }
        owners.put(lower, node);
        room.put(node, fits ? free - width : 0);
        return fits ? upper : Token.ofHash((position(lower) + free) << UNIT_BITS);
    }

    private static String nextTaker(Deque<String> takers, Map<String, Long> room, long slack) {
        while (takers.size() > 1 && room.getOrDefault(takers.getFirst(), 0L) <= slack) {
            takers.removeFirst();
        }
        return takers.getFirst();
    }

    /** Shards that lost their node go to the emptiest nodes; then nodes with none take theirs from the fullest. */
    private static Map<String, Long> countShares(ShardMap map, List<String> nodes) {
        Map<String, Long> shares = new HashMap<>();
        nodes.forEach(node -> shares.put(node, 0L));
        map.shards().forEach(shard -> shares.computeIfPresent(shard.node(), (node, count) -> count + 1));
        TreeSet<String> emptiestFirst =
                new TreeSet<>(Comparator.<String>comparingLong(node -> shares.getOrDefault(node, 0L))
                        .thenComparing(Comparator.naturalOrder()));
        emptiestFirst.addAll(nodes);
        ObjLongConsumer<String> add = (node, count) -> {
            emptiestFirst.remove(node);
            shares.merge(node, count, Long::sum);
            emptiestFirst.add(node);
        };
        map.shards().stream()
                .filter(shard -> !shares.containsKey(shard.node()))
                .forEach(orphan -> add.accept(emptiestFirst.first(), 1));
        for (String node : nodes) {
            while (!map.nodes().contains(node)
                    && shares.getOrDefault(node, 0L) < map.shards().size() / nodes.size()) {
                add.accept(emptiestFirst.last(), -1);
                add.accept(node, 1);
            }
        }
        return shares;
    }

    private static long position(Token bound) {
        if (bound.size() == 0) {
            return Long.MIN_VALUE >> UNIT_BITS;
        }
        return bound.get(0) instanceof KeyValue.Int hash
                ? hash.value() >> UNIT_BITS
                : (Long.MAX_VALUE >> UNIT_BITS) + 1;
    }
}
