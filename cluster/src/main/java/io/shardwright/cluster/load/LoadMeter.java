package io.shardwright.cluster.load;

import com.google.common.collect.EvictingQueue;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.math.Quantiles;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;

/**
 * Counts one router's statements by shard, by key and by reach, and times them by node. Under heavy traffic it takes a
 * random sample, so that most statements cost it no more than a random number.
 */
public final class LoadMeter {
    private static final int SAMPLES_A_SECOND = 500;
    private static final Duration WINDOW = Duration.ofMinutes(1);
    private static final int TIMINGS_KEPT = 300;
    private static final int LATEST_INTERVALS = 3;

    /** The statements since the router started, and the time that they took. */
    public record Total(long statements, double seconds) {}

    private record Interval(double seconds, Map<Integer, Long> statements) {}

    /** What was counted under one set of shards. */
    private record History(ShardMap map, String fingerprint, Deque<Interval> intervals) {}

    private record Timer(LongAdder statements, LongAdder nanos, Queue<Double> earlierMillis) {}

    private final Map<String, Map<Integer, LongAdder>> counters = new ConcurrentHashMap<>();
    private final Map<String, Timer> timers = new ConcurrentHashMap<>();

    private final KeyMeter keys = new KeyMeter();
    private final ScatterMeter scatter = new ScatterMeter();
    private final TrafficMeter traffic = new TrafficMeter();
    private final Map<Reach, Total> totals = new ConcurrentHashMap<>();
    private final LongAdder seen = new LongAdder();
    private volatile int stride = 1;

    // Used by the one thread that reports.
    private final Map<String, History> histories = new HashMap<>();
    private final Map<Reach, Long> reportedTotals = new EnumMap<>(Reach.class);
    private long reportedAt = System.nanoTime();

    /** How many statements the caller's next one is to be counted as; 0 if it is not to be counted or timed. */
    public int sample() {
        int oneIn = stride;
        if (oneIn > 1 && ThreadLocalRandom.current().nextInt(oneIn) != 0) {
            return 0;
        }
        seen.add(oneIn);
        return oneIn;
    }

    /** A statement that may use several shards of a group is shared among them. */
    public void count(String group, Collection<Shard> shards, int statements) {
        if (!shards.isEmpty()) {
            Shard shard = List.copyOf(shards).get(ThreadLocalRandom.current().nextInt(shards.size()));
            counters.computeIfAbsent(group, name -> new ConcurrentHashMap<>())
                    .computeIfAbsent(shard.id(), id -> new LongAdder())
                    .add(statements);
        }
    }

    public void count(Reach reach, long nanos, int statements) {
        totals.merge(
                reach,
                new Total(statements, (double) nanos / 1e9 * statements),
                (old, more) -> new Total(old.statements + more.statements, old.seconds + more.seconds));
    }

    public Total total(Reach reach) {
        return totals.getOrDefault(reach, new Total(0, 0));
    }

    public ScatterMeter scatter() {
        return scatter;
    }

    public TrafficMeter traffic() {
        return traffic;
    }

    public KeyMeter keys() {
        return keys;
    }

    public void time(String node, long nanos) {
        Timer timer = timers.computeIfAbsent(
                node, name -> new Timer(new LongAdder(), new LongAdder(), EvictingQueue.create(TIMINGS_KEPT)));
        timer.nanos().add(nanos);
        timer.statements().increment();
    }

    /** Closes an interval, and reports on the last minute. */
    public LoadReport report(ClusterState state) {
        long now = System.nanoTime();
        double seconds = (double) (now - reportedAt) / 1e9;
        reportedAt = now;
        stride = (int) Math.max(1, (double) seen.sumThenReset() / seconds / SAMPLES_A_SECOND);
        Map<String, LoadReport.GroupLoad> groups = new HashMap<>();
        for (Group group : state.groups().values()) {
            History history = advance(group, seconds);
            Interval all = lastOf(history, Integer.MAX_VALUE);
            Interval latest = lastOf(history, LATEST_INTERVALS);
            if (!all.statements.isEmpty()) {
                groups.put(
                        group.name(),
                        new LoadReport.GroupLoad(
                                history.fingerprint(),
                                all.seconds,
                                all.statements,
                                Maps.transformValues(latest.statements, count -> count / latest.seconds)));
            }
        }
        return new LoadReport(groups, latencies(), keys.report(seconds), rates(seconds), scatter.report(seconds));
    }

    /** So many of the latest intervals, as one. */
    private static Interval lastOf(History history, int count) {
        double seconds = 0;
        Map<Integer, Long> statements = new HashMap<>();
        for (Interval interval : Iterables.skip(
                history.intervals(), Math.max(0, history.intervals().size() - count))) {
            seconds += interval.seconds;
            interval.statements.forEach((shard, more) -> statements.merge(shard, more, Long::sum));
        }
        return new Interval(seconds, statements);
    }

    private Map<Reach, Double> rates(double seconds) {
        Map<Reach, Double> rates = new EnumMap<>(Reach.class);
        totals.forEach((reach, total) -> {
            long added = total.statements - reportedTotals.getOrDefault(reach, 0L);
            reportedTotals.put(reach, total.statements);
            if (added > 0) {
                rates.put(reach, (double) added / seconds);
            }
        });
        return rates;
    }

    private History advance(Group group, double seconds) {
        History history = histories.get(group.name());
        if (history == null || !history.map().equals(group.map())) {
            String fingerprint = LoadReport.fingerprint(group.map());
            boolean sameShards = history != null && history.fingerprint().equals(fingerprint);
            history = new History(
                    group.map(), fingerprint, history != null && sameShards ? history.intervals() : new ArrayDeque<>());
            histories.put(group.name(), history);
            if (!sameShards) {
                // Part of this interval was counted under ids that meant other tokens.
                counters.remove(group.name());
                return history;
            }
        }
        Map<Integer, Long> statements = new HashMap<>();
        counters.getOrDefault(group.name(), Map.of()).forEach((shard, counter) -> {
            long count = counter.sumThenReset();
            if (count > 0) {
                statements.put(shard, count);
            }
        });
        history.intervals().addLast(new Interval(seconds, statements));
        while (history.intervals().size() > 1 && seconds(history) > (double) WINDOW.toSeconds()) {
            history.intervals().removeFirst();
        }
        return history;
    }

    private static double seconds(History history) {
        return history.intervals().stream().mapToDouble(Interval::seconds).sum();
    }

    private Map<String, LoadReport.Latency> latencies() {
        Map<String, LoadReport.Latency> latencies = new HashMap<>();
        timers.forEach((node, timer) -> {
            long statements = timer.statements().sumThenReset();
            if (statements > 0) {
                double millis = (double) timer.nanos().sumThenReset() / 1e6 / (double) statements;
                Queue<Double> earlier = timer.earlierMillis();
                latencies.put(
                        node,
                        new LoadReport.Latency(
                                millis,
                                earlier.isEmpty() ? millis : Quantiles.median().compute(earlier)));
                earlier.add(millis);
            }
        });
        return latencies;
    }
}
