package io.shardwright.core.placement;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.ShardMap;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * How a group's map is first drawn, and how it changes when a node comes or goes. Routing reads only the map.
 *
 * @param size the number of shards, or for a ring the points of each node; if empty, the kind's default
 */
public record Placement(Kind kind, OptionalInt size) {
    public static final int MOST_SHARDS = 100_000;
    public static final int MOST_VIRTUAL_NODES = 1_024;

    private static final int SHARDS_PER_NODE = 16;
    private static final int SLOTS = 1_024;
    private static final int VIRTUAL_NODES = 128;

    /** The algorithms. All but {@code RANGE} cut up the hash of the first field, so they need that to be hashed. */
    public enum Kind {
        RANGE,
        HASH_RANGE,
        FIXED,
        RING,
        RENDEZVOUS,
        JUMP;

        /** Accepts any letter case, and an underscore or space for the hyphen. */
        public static Optional<Kind> named(String name) {
            String wanted = Ascii.toUpperCase(name.strip()).replace('-', '_').replace(' ', '_');
            return Arrays.stream(values())
                    .filter(kind -> kind.name().equals(wanted))
                    .findFirst();
        }

        /** The name in a design file. */
        public String label() {
            return Ascii.toLowerCase(name()).replace('_', '-');
        }

        public boolean needsHashedStart() {
            return this != RANGE;
        }
    }

    public Placement {
        int most = kind == Kind.RING ? MOST_VIRTUAL_NODES : MOST_SHARDS;
        checkArgument(size.orElse(1) >= 1 && size.orElse(1) <= most, "the size must be from 1 to %s", most);
    }

    public static Placement of(Kind kind) {
        return new Placement(kind, OptionalInt.empty());
    }

    public static Placement of(Kind kind, int size) {
        return new Placement(kind, OptionalInt.of(size));
    }

    /** What a design that names no placement gets. */
    public static Placement defaultFor(boolean keyStartsHashed) {
        return of(keyStartsHashed ? Kind.HASH_RANGE : Kind.RANGE);
    }

    /** How many shards a first map on this many nodes should have. For {@code RANGE}, take that many quantiles. */
    public int shardCount(int nodes) {
        return switch (kind) {
            case RANGE, HASH_RANGE -> size.orElse(SHARDS_PER_NODE * nodes);
            case FIXED, RENDEZVOUS, JUMP -> size.orElse(SLOTS);
            case RING -> size.orElse(VIRTUAL_NODES) * nodes + 1;
        };
    }

    /**
     * Draws the first map.
     *
     * @param nodes in the order in which they joined the cluster
     * @param boundaries where {@code RANGE} cuts, in any order; see {@link Boundaries}. Other kinds ignore them.
     */
    public ShardMap draw(List<String> nodes, List<Token> boundaries) {
        checkArgument(!nodes.isEmpty() && Set.copyOf(nodes).size() == nodes.size(), "bad nodes: %s", nodes);
        int count = shardCount(nodes.size());
        return switch (kind) {
            case RANGE -> inBlocks(Boundaries.sorted(boundaries), nodes);
            case HASH_RANGE, FIXED -> inBlocks(Boundaries.evenHashes(count), nodes);
            case RING -> Ring.draw(nodes, size.orElse(VIRTUAL_NODES));
            case RENDEZVOUS -> Slots.rendezvous(count, nodes);
            case JUMP -> Slots.jump(count, nodes);
        };
    }

    /**
     * The map to move to when the cluster's nodes become these. Shards may be split but are never merged, and keep their
     * ids. On a map that this placement drew, tokens move only to a node that came or from one that went.
     */
    public ShardMap redraw(ShardMap current, List<String> nodes) {
        checkArgument(!nodes.isEmpty(), "a map needs a node");
        return switch (kind) {
            case RANGE, FIXED -> EvenShares.byCount(current, nodes);
            case HASH_RANGE -> EvenShares.byWidth(current, nodes);
            case RING, RENDEZVOUS -> follow(current, draw(nodes, List.of()));
            case JUMP -> {
                // Jump hashing can only add or drop the last node. For any other change, even out the slots instead.
                ShardMap jumped = follow(current, draw(nodes, List.of()));
                yield movesOnlyWhatItMust(current, jumped) ? jumped : EvenShares.byCount(current, nodes);
            }
        };
    }

    /** Neighbouring shards share a node, so that a range of keys reaches few nodes. */
    private static ShardMap inBlocks(List<Token> boundaries, List<String> nodes) {
        long shards = boundaries.size() + 1L;
        long used = Math.min(shards, nodes.size());
        return ShardMap.of(boundaries, index -> nodes.get((int) (index * used / shards)));
    }

    private static ShardMap follow(ShardMap current, ShardMap target) {
        return current.split(target.boundaries()).reassign(shard -> target.nodeFor(shard.lower()));
    }

    private static boolean movesOnlyWhatItMust(ShardMap before, ShardMap after) {
        return after.shards().stream().allMatch(shard -> {
            String from = before.nodeFor(shard.lower());
            return from.equals(shard.node())
                    || !after.nodes().contains(from)
                    || !before.nodes().contains(shard.node());
        });
    }
}
