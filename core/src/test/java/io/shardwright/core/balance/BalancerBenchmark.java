package io.shardwright.core.balance;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Stopwatch;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.placement.Placement.Kind;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Plans for 1,000 nodes and 100,000 shards. No build runs it; see docs/reference/benchmarks.md. */
class BalancerBenchmark {
    private static final int NODES = 1_000;
    private static final int SHARDS = 100_000;
    private static final int SAMPLE = 1_000_000;

    @Test
    void plans() {
        Random random = new Random(1);
        Census even = census(random, 0);
        Census uneven = census(random, 2);
        System.out.println(
                "| Placement | Case | Seconds | CPU seconds | Moves | Data moved | Skew before | Skew after |");
        for (Kind kind : Kind.values()) {
            Placement placement = Placement.of(kind, kind == Kind.RING ? SHARDS / NODES : SHARDS);
            Group group = BalancerTest.group(placement, NODES);
            plan("100 nodes join", group, NODES + 100, even, Goal.SIZE);
            if (kind == Kind.RANGE) {
                plan("100 nodes leave", group, NODES - 100, even, Goal.SIZE);
                plan("uneven sizes", group, NODES, uneven, Goal.SIZE);
                Map<Integer, Double> loads = new HashMap<>();
                group.map().shards().forEach(shard -> loads.put(shard.id(), Math.exp(1.5 * random.nextGaussian())));
                plan("uneven load", group, NODES, even.withLoad(group.map(), loads), Goal.LOAD);
            }
        }
    }

    /** Sizes grow along the tokens, by the slope from the first to the last. */
    private static Census census(Random random, double slope) {
        List<Census.Point> points = Stream.generate(random::nextLong)
                .limit(SAMPLE)
                .map(hash -> {
                    long rows = (long) (100_000 * (1 + slope * (0.5 + hash / 2.0 / Long.MAX_VALUE)));
                    return new Census.Point(Token.ofHash(hash), new Weight(rows, 100 * rows, 0));
                })
                .toList();
        Stopwatch watch = Stopwatch.createStarted();
        Census census = Census.of(points);
        System.out.println("Ordering a sample of " + SAMPLE + " keys: " + watch);
        return census;
    }

    private static long cpuNanos() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    private static void plan(String name, Group group, int count, Census census, Goal goal) {
        List<String> nodes = BalancerTest.nodes(count);
        Stopwatch watch = Stopwatch.createStarted();
        long cpuBefore = cpuNanos();
        Balancer balancer = new Balancer(group, nodes, census, Rules.DEFAULT.by(goal));
        ShardMap result = balancer.balance();
        Changes changes = Changes.between(group.map(), result, census);
        assertThat(balancer.jumboKeys()).hasSizeLessThan(NODES);
        System.out.printf(
                Locale.ROOT,
                "| %s | %s | %.1f | %.1f | %,d | %.1f%% | %.2f | %.2f |%n",
                group.placement().kind().label(),
                name,
                watch.elapsed().toMillis() / 1000.0,
                (cpuNanos() - cpuBefore) / 1e9,
                changes.moves().size(),
                100.0 * changes.moved().bytes() / census.total().bytes(),
                Changes.skew(group.map(), nodes, census, goal),
                Changes.skew(result, nodes, census, goal));
        assertThat(nodes).containsAll(result.nodes());
    }
}
