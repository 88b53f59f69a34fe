package io.shardwright.core.balance;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Boundaries;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.placement.Placement.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class BalancerTest {
    private static final Rules BY_LOAD = Rules.DEFAULT.by(Goal.LOAD);
    private static final int KEYS = 3_000;

    static List<String> nodes(int count) {
        return IntStream.rangeClosed(1, count).mapToObj(n -> "node" + n).toList();
    }

    static Group group(Placement placement, int nodes) {
        ShardMap map = placement.draw(nodes(nodes), Boundaries.evenHashes(placement.shardCount(nodes)));
        return new Group("g", List.of(new KeyField(KeyType.INT8, true)), placement, map);
    }

    private static Group group(Kind kind, int nodes) {
        return group(
                kind == Kind.RANGE || kind == Kind.HASH_RANGE ? Placement.of(kind) : Placement.of(kind, 200), nodes);
    }

    /** Keys that crowd towards hash 0 the more, the higher the power. */
    private static List<Census.Point> keys(Random random, double power) {
        List<Census.Point> points = new ArrayList<>();
        for (int key = 0; key < KEYS; key++) {
            long hash = (long) (Math.pow(random.nextDouble(), power) * Long.MAX_VALUE);
            points.add(point(random.nextBoolean() ? hash : -hash, 1_000, 0));
        }
        return points;
    }

    private static Census.Point point(long hash, long rows, double load) {
        return new Census.Point(Token.ofHash(hash), new Weight(rows, 100 * rows, load));
    }

    private static double bytesOn(ShardMap map, String node, Census census) {
        return map.shards().stream()
                .filter(shard -> shard.node().equals(node))
                .mapToDouble(shard -> (double) census.of(shard).bytes())
                .sum();
    }

    @Property(seed = "1", tries = 300)
    void changesNothingInItsOwnResult(
            @ForAll Kind kind,
            @ForAll @IntRange(min = 1, max = 7) int before,
            @ForAll @IntRange(min = 1, max = 7) int after,
            @ForAll @IntRange(max = 3) int giants,
            @ForAll boolean fewRows,
            @ForAll long seed) {
        Random random = new Random(seed);
        List<Census.Point> points = new ArrayList<>(keys(random, 1 + 3 * random.nextDouble()));
        for (int giant = 0; giant < giants; giant++) {
            points.add(point(random.nextLong(), random.nextInt(KEYS * 1_000), 0));
        }
        Census census = Census.of(fewRows ? List.of(point(seed, giants, 0)) : points);
        Rules rules = new Rules(Goal.SIZE, 0.1, 2_000_000L << random.nextInt(10), 1_000);
        Group group = group(kind, before);

        ShardMap once = new Balancer(group, nodes(after), census, rules).balance();
        ShardMap twice = new Balancer(group.withMap(once), nodes(after), census, rules).balance();

        assertThat(nodes(after)).containsAll(once.nodes());
        assertThat(twice.shards()).isEqualTo(once.shards());
    }

    @Property(seed = "2", tries = 150)
    void evensOutAndMovesLittleMoreThanTheExcess(
            @ForAll boolean ranged,
            @ForAll @IntRange(min = 1, max = 8) int before,
            @ForAll @IntRange(min = 2, max = 8) int after,
            @ForAll long seed) {
        Random random = new Random(seed);
        Census census = Census.of(keys(random, 1 + 2 * random.nextDouble()));
        Group group = group(ranged ? Kind.RANGE : Kind.HASH_RANGE, before);
        ShardMap result = new Balancer(group, nodes(after), census, Rules.DEFAULT).balance();

        double share = (double) census.total().bytes() / after;
        double excess = 0;
        for (String node : nodes(Math.max(before, after))) {
            double kept = nodes(after).contains(node) ? share : 0;
            excess += Math.max(0, bytesOn(group.map(), node, census) - kept);
            assertThat(bytesOn(result, node, census)).isBetween(0.9 * kept, 1.1 * kept);
        }
        Changes changes = Changes.between(group.map(), result, census);
        assertThat((double) changes.moved().bytes()).isLessThanOrEqualTo(excess + 0.025 * share * after);
        assertThat(changes.moves().size())
                .isLessThanOrEqualTo(group.map().shards().size() + 2 * after);
    }

    @Property(seed = "3", tries = 60)
    void anErrorOfSamplingMovesNothingBack(@ForAll @IntRange(min = 1, max = 6) int nodes, @ForAll long seed) {
        Random random = new Random(seed);
        List<Census.Point> points = keys(random, 2);
        Group group = group(Kind.RANGE, nodes);
        group = group.withMap(new Balancer(group, nodes(nodes + 1), Census.of(points), Rules.DEFAULT).balance());
        ShardMap settled = group.map();
        for (int round = 0; round < 5; round++) {
            Census noisy = Census.of(points.stream()
                    .map(key -> new Census.Point(key.token(), new Weight(1_000, 90_000 + random.nextInt(20_000), 0)))
                    .toList());
            ShardMap next = new Balancer(group, nodes(nodes + 1), noisy, Rules.DEFAULT).balance();
            assertThat(Changes.between(settled, next, noisy).moves()).isEmpty();
            group = group.withMap(next);
        }
    }

    @Property(seed = "4", tries = 100)
    void aNewNodeOnlyTakesAndADrainedOneOnlyGives(
            @ForAll Kind kind, @ForAll @IntRange(min = 2, max = 5) int count, @ForAll @IntRange(max = 1) int drained) {
        Census census = Census.of(IntStream.range(0, 4_096)
                .mapToObj(key -> point(Long.MIN_VALUE + ((long) key << 52) + 1, 1_000, 0))
                .toList());
        Group group = group(kind, count);
        ShardMap grown = new Balancer(group, nodes(count + 1), census, Rules.DEFAULT).balance();
        assertThat(Changes.between(group.map(), grown, census).moves())
                .isNotEmpty()
                .allMatch(move -> move.to().equals("node" + (count + 1)));

        List<String> rest = new ArrayList<>(nodes(count));
        String leaving = rest.remove(drained * (count - 1));
        ShardMap shrunk = new Balancer(group, rest, census, Rules.DEFAULT).drain();
        assertThat(shrunk.nodes()).doesNotContain(leaving);
        assertThat(Changes.between(group.map(), shrunk, census).moves())
                .allMatch(move -> move.piece().node().equals(leaving));
        assertThat(Changes.skew(shrunk, rest, census, Goal.SIZE)).isLessThan(1.35);
    }

    @Property(seed = "5", tries = 40)
    void placementsKeepTheirOwnRule(@ForAll @IntRange(min = 1, max = 6) int count, @ForAll long seed) {
        Census census = Census.of(keys(new Random(seed), 3));
        for (Kind kind : List.of(Kind.RING, Kind.RENDEZVOUS, Kind.JUMP)) {
            ShardMap result = new Balancer(group(kind, count), nodes(count + 1), census, Rules.DEFAULT).balance();
            assertThat(Changes.between(group(kind, count + 1).map(), result, census)
                            .moves())
                    .isEmpty();
        }
        Group fixed = group(Kind.FIXED, count);
        assertThat(new Balancer(fixed, nodes(count + 1), census, new Rules(Goal.SIZE, 0.1, 1_000, 1))
                        .balance()
                        .boundaries())
                .isEqualTo(fixed.map().boundaries());
    }

    @Example
    void splitsLargeShardsAndReportsTheKeyThatItCannotSplit() {
        List<Census.Point> points = keys(new Random(6), 1);
        points.add(point(42, 2_000_000, 0));
        Census census = Census.of(points);
        Rules rules = new Rules(Goal.SIZE, 0.1, 4_000_000, 1_000);
        Balancer balancer = new Balancer(group(Kind.HASH_RANGE, 4), nodes(4), census, rules);
        ShardMap result = balancer.balance();

        assertThat(balancer.jumboKeys()).extracting(Census.Point::token).containsExactly(Token.ofHash(42));
        assertThat(result.shards().stream().filter(shard -> census.of(shard).bytes() > rules.mostBytes()))
                .containsExactly(result.shardFor(Token.ofHash(42)));
        for (String node : nodes(4)) {
            if (!node.equals(result.nodeFor(Token.ofHash(42)))) {
                assertThat(bytesOn(result, node, census)).isBetween(0.9e8, 1.1e8);
            }
        }
    }

    @Example
    void mergesSmallShardsOnlyWhileTheyAreCold() {
        Group drawn = group(Kind.HASH_RANGE, 2);
        Group group = drawn.withMap(drawn.map().split(Boundaries.evenHashes(512)));
        Shard busy = group.map().shards().get(100);
        Census census = Census.of(keys(new Random(7), 1)).withLoad(group.map(), Map.of(busy.id(), 500.0));
        ShardMap result = new Balancer(group, nodes(2), census, Rules.DEFAULT).balance();

        assertThat(result.shards()).contains(busy).hasSizeBetween(32, 48);
        assertThat(Changes.between(group.map(), result, census).moves()).isEmpty();
    }

    /** Each round sees the load as routers do: only for the shards that there are. */
    @Property(seed = "8", tries = 40)
    void isolatesAHotKeyWithoutPassingItAround(@ForAll @IntRange(min = 2, max = 6) int count, @ForAll long seed) {
        Random random = new Random(seed);
        List<Census.Point> points = keys(random, 1);
        Token hotKey = points.get(0).token();
        Group group = group(Kind.HASH_RANGE, count);
        int timesMoved = 0;
        for (int round = 0; ; round++) {
            ShardMap map = group.map();
            Map<Integer, Double> loads = new HashMap<>();
            points.forEach(key -> loads.merge(map.shardFor(key.token()).id(), 0.1, Double::sum));
            loads.merge(map.shardFor(hotKey).id(), 600.0, Double::sum);
            Balancer balancer =
                    new Balancer(group, nodes(count), Census.of(points).withLoad(map, loads), BY_LOAD);
            ShardMap next = balancer.balance();
            if (next.equals(map)) {
                assertThat(balancer.jumboKeys()).extracting(Census.Point::token).containsExactly(hotKey);
                break;
            }
            assertThat(round).isLessThan(10);
            timesMoved += map.nodeFor(hotKey).equals(next.nodeFor(hotKey)) ? 0 : 1;
            group = group.withMap(next);
        }
        assertThat(timesMoved).isZero();
    }

    @Example
    void evensOutLoadWhereSizesAreEven() {
        Group group = group(Kind.FIXED, 4);
        Map<Integer, Double> loads = new HashMap<>();
        group.map().shards().forEach(shard -> loads.put(shard.id(), shard.node().equals("node1") ? 10.0 : 1.0));
        Census census = Census.of(keys(new Random(9), 1)).withLoad(group.map(), loads);
        ShardMap result = new Balancer(group, nodes(4), census, BY_LOAD).balance();

        assertThat(Changes.skew(group.map(), nodes(4), census, Goal.LOAD)).isGreaterThan(3);
        assertThat(Changes.skew(result, nodes(4), census, Goal.LOAD)).isLessThan(1.1);
        assertThat(Changes.between(group.map(), result, census).moves())
                .hasSizeLessThanOrEqualTo(35)
                .allMatch(move -> move.piece().node().equals("node1"));
    }
}
