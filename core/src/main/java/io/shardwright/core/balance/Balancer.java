package io.shardwright.core.balance;

import static com.google.common.base.Preconditions.checkArgument;

import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * Decides which map a group should have. It is a pure function, and knows nothing of the nodes' health or speed. Its
 * goals, the first being the weightiest:
 *
 * <ol>
 *   <li>Only the given nodes own shards, and only as the {@link Constraints} allow.
 *   <li>Ring, rendezvous and jump follow their own rule, and fixed keeps its boundaries.
 *   <li>No oscillation: on its own result it changes nothing. Shards merge only far below the size and load at which
 *       they split, and nodes are brought far inside the tolerance that sets off a move.
 *   <li>Each node is within the tolerance of an equal share, as far as indivisible keys allow.
 *   <li>Few bytes move, in few pieces.
 * </ol>
 *
 * <p>A hot shard is split last. Its pieces move only in a later plan, when it is known which of them has the load.
 */
public final class Balancer {
    /** With fewer rows for each node, the hashes to come say more than the rows that are there. */
    private static final int ROWS_TO_JUDGE_HASHES = 500;

    /** Neighbours merge if together they stay below this part of the thresholds for a split. */
    private static final double MERGE_BELOW = 0.25;

    private static final int HOT_PIECES = 4;

    /** A key below this size is no obstacle, however small the group. */
    private static final long SMALLEST_JUMBO = 1 << 20;

    private final Group group;
    private final List<String> nodes;
    private final Census census;
    private final Rules rules;
    private final Constraints constraints;

    /** For a cluster without zones, in which no other group has dedicated a node. */
    Balancer(Group group, List<String> nodes, Census census, Rules rules) {
        this(group, nodes, Sites.NONE, census, rules);
    }

    /** @param nodes those that are to own shards, in the order in which they joined */
    public Balancer(Group group, List<String> nodes, Sites sites, Census census, Rules rules) {
        checkArgument(!nodes.isEmpty(), "a map needs a node");
        this.group = group;
        this.nodes = List.copyOf(nodes);
        this.census = census;
        this.rules = rules;
        this.constraints = new Constraints(group, sites);
    }

    /** Whether a placement leaves the shards' boundaries to be chosen. */
    static boolean mayCut(Placement placement) {
        return placement.kind() == Placement.Kind.RANGE || placement.kind() == Placement.Kind.HASH_RANGE;
    }

    public ShardMap balance() {
        if (followsPlacement()) {
            return redraw();
        }
        boolean mayCut = mayCut(group.placement());
        ShardMap map = cutAtEdges();
        ShardMap previous;
        do {
            previous = map;
            map = mayCut && rules.goal() == Goal.SIZE ? splitLarge(map) : map;
            map = shares(map).evacuate().widen().even().map();
            map = mayCut ? mergeSmall(map) : map;
        } while (!map.equals(previous));
        return mayCut ? splitLarge(splitHot(map)) : map;
    }

    /** The map that the placement gives the nodes, whatever the rows weigh, apart from what directives decide. */
    public ShardMap redraw() {
        ShardMap map = cutAtEdges();
        ShardMap drawn = drawn(map)
                .reassign(shard -> constraints.decides(shard.lower()) ? map.nodeFor(shard.lower()) : shard.node());
        return constraints.isEmpty()
                ? drawn
                : wholeShares(drawn).evacuate().widen().map();
    }

    /** Moves the shards that cannot stay, as their node was not given or a directive says so, and nothing else. */
    public ShardMap drain() {
        ShardMap map = cutAtEdges();
        if (!followsPlacement()) {
            return shares(map).evacuate().map();
        }
        ShardMap redrawn = drawn(map);
        List<String> open = constraints.open(nodes);
        Predicate<Token> stays = token -> open.contains(map.nodeFor(token)) || constraints.decides(token);
        ShardMap emptied = map.split(
                        redrawn.boundaries().stream().filter(stays.negate()).toList())
                .reassign(shard -> stays.test(shard.lower()) ? shard.node() : redrawn.nodeFor(shard.lower()));
        return wholeShares(emptied).evacuate().map();
    }

    private ShardMap cutAtEdges() {
        return group.map().split(constraints.edges());
    }

    /** What directives decide is shown to the placement as part of the shard before, so that it sways nothing. */
    private ShardMap drawn(ShardMap map) {
        List<String> open = constraints.open(nodes);
        if (open.isEmpty()) {
            throw constraints.noNodeFor(Token.MAX);
        }
        List<Shard> plain = new ArrayList<>();
        for (Shard shard : map.shards()) {
            plain.add(
                    constraints.decides(shard.lower())
                            ? shard.on(
                                    plain.isEmpty()
                                            ? open.get(0)
                                            : plain.get(plain.size() - 1).node())
                            : shard);
        }
        return group.placement().redraw(new ShardMap(plain, map.nextId()), open);
    }

    /** The keys that are too large or too hot for a shard or for a node's share, and that no split can divide. */
    public List<Census.Point> jumboKeys() {
        long share = Math.max(SMALLEST_JUMBO, census.total().bytes() / nodes.size());
        long mostBytes = Math.min(rules.mostBytes(), share);
        List<Census.Point> jumbo = new ArrayList<>();
        for (Shard shard : group.map().shards()) {
            List<Census.Point> points = census.points(shard);
            for (Census.Point point : points) {
                Weight weight = point.weight();
                if (weight.bytes() > mostBytes || (points.size() == 1 && weight.rows() > 0 && weight.load() > hot())) {
                    jumbo.add(point);
                }
            }
        }
        return jumbo;
    }

    private boolean followsPlacement() {
        Weight total = census.total();
        boolean tooFewRows = rules.goal() == Goal.SIZE && total.rows() < (long) ROWS_TO_JUDGE_HASHES * nodes.size();
        return switch (group.placement().kind()) {
            case RING, RENDEZVOUS, JUMP -> true;
            case HASH_RANGE, FIXED -> tooFewRows;
            case RANGE -> rules.goal() == Goal.SIZE && total.rows() == 0;
        };
    }

    private Shares shares(ShardMap map) {
        return new Shares(map, nodes, census, rules, constraints, mayCut(group.placement()));
    }

    private Shares wholeShares(ShardMap map) {
        return new Shares(map, nodes, census, rules, constraints, false);
    }

    private boolean isSpread(Shard shard) {
        return constraints.at(Directive.Kind.SPREAD, shard.lower()).isPresent();
    }

    /** To even out load, no shard should have more than half of a node's share. */
    private double hot() {
        return rules.goal() == Goal.LOAD
                ? Math.min(rules.mostLoad(), census.total().load() / nodes.size() / 2)
                : rules.mostLoad();
    }

    private ShardMap splitLarge(ShardMap map) {
        List<Token> cuts = new ArrayList<>();
        for (Shard shard : map.shards()) {
            halve(shard, cuts, Placement.MOST_SHARDS - map.shards().size());
        }
        return map.split(cuts);
    }

    private void halve(Shard shard, List<Token> cuts, int mostCuts) {
        if (cuts.size() < mostCuts && census.of(shard).bytes() > rules.mostBytes()) {
            for (Token cut : census.cuts(shard, 2)) {
                cuts.add(cut);
                halve(shard.upTo(cut), cuts, mostCuts);
                halve(shard.from(cut), cuts, mostCuts);
            }
        }
    }

    private ShardMap splitHot(ShardMap map) {
        double hot = hot();
        return map.split(map.shards().stream()
                .filter(shard -> census.of(shard).load() > hot && !isSpread(shard))
                .flatMap(shard -> census.cuts(shard, HOT_PIECES).stream())
                .limit(Math.max(0, Placement.MOST_SHARDS - map.shards().size()))
                .toList());
    }

    /** Keeps as many shards as a first map would have, and merges only what is well below their average. */
    private ShardMap mergeSmall(ShardMap map) {
        int fewest = group.placement().shardCount(nodes.size());
        Weight total = census.total();
        double small = Math.min(MERGE_BELOW * (double) rules.mostBytes(), (double) total.bytes() / fewest);
        double cold = Math.min(MERGE_BELOW * hot(), total.load() / fewest);
        int spare = map.shards().size() - fewest;
        List<Shard> merged = new ArrayList<>();
        for (Shard shard : map.shards()) {
            Shard last = merged.isEmpty() ? null : merged.get(merged.size() - 1);
            if (spare > 0
                    && last != null
                    && last.node().equals(shard.node())
                    && !constraints.edges().contains(shard.lower())
                    && !isSpread(shard)) {
                Shard both = last.upTo(shard.upper());
                Weight weight = census.of(both);
                if ((double) weight.bytes() < small && weight.load() <= cold) {
                    merged.set(merged.size() - 1, both);
                    spare--;
                    continue;
                }
            }
            merged.add(shard);
        }
        return new ShardMap(merged, map.nextId());
    }
}
