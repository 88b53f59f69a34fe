package io.shardwright.advisor.simulation;

import com.google.common.primitives.Doubles;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.Forecast.NodeLoad;
import io.shardwright.advisor.advice.Forecast.PatternRouting;
import io.shardwright.advisor.advice.Forecast.Point;
import io.shardwright.advisor.advice.Forecast.Reach;
import io.shardwright.advisor.simulation.Role.Sharded;
import io.shardwright.core.schema.TableName;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Turns simulations into the figures of a report. Its simulator is for the requested number of nodes. */
public record Forecaster(Samples samples, Simulator simulator) {
    /** The end of the scaling curve. */
    public static final int MOST_NODES = 1024;

    private static final int WINDOWS = 20;
    private static final MathContext TWO_DIGITS = new MathContext(2);

    /**
     * Where the inserts of one table go.
     *
     * @param hottestShare of the latest rows
     * @param uneven whether that share is more above an even one than chance explains
     * @param heat each node's share of each window of arrivals
     */
    public record Inserts(double hottestShare, boolean uneven, List<List<Double>> heat) {}

    public Forecaster(Samples samples, int nodes) {
        this(samples, new Simulator(samples, nodes));
    }

    /** The cost model supports no more digits, and keys that it cannot tell apart should tie. */
    public static double rounded(double speedup) {
        return new BigDecimal(speedup, TWO_DIGITS).doubleValue();
    }

    /**
     * @param others the role of every table that {@code roles} leaves out
     * @param withCurve if false, the curve has the requested number of nodes alone
     */
    public Forecast forecast(Demand demand, Map<TableName, Role> roles, Role others, boolean withCurve) {
        Function<TableName, Role> role = table -> roles.getOrDefault(table, others);
        Load load = simulator.load(demand, role);
        SortedMap<Integer, Load> loads = new TreeMap<>(Map.of(simulator.nodes(), load));
        for (int nodes = 2; withCurve && nodes <= MOST_NODES; nodes *= 2) {
            loads.computeIfAbsent(nodes, count -> new Simulator(samples, count).load(demand, role));
        }
        List<Point> curve = new ArrayList<>();
        loads.forEach((nodes, work) -> curve.add(new Point(nodes, Math.min(nodes, rounded(work.speedup())))));
        List<PatternRouting> patterns = patterns(demand, role);
        return new Forecast(
                Math.min(simulator.nodes(), rounded(load.speedup())),
                curve,
                nodeLoads(load, roles),
                overall(patterns),
                patterns,
                spanning(demand, role));
    }

    /** Each node's share of the visits that the statements pay to nodes for their rows. */
    public List<Double> visits(Demand demand, Function<TableName, Role> role) {
        double[] visits = new double[simulator.nodes()];
        for (Query query : demand.counted()) {
            double[] chances = simulator.visits(query, role);
            Arrays.setAll(visits, node -> visits[node] + query.weight() * chances[node]);
        }
        return Doubles.asList(shares(visits));
    }

    private List<PatternRouting> patterns(Demand demand, Function<TableName, Role> role) {
        List<Query> counted = demand.counted();
        double total = Query.totalWeight(counted);
        return counted.stream()
                .sorted(Comparator.comparingDouble(Query::weight).reversed())
                .map(query -> new PatternRouting(
                        query.pattern().text(),
                        query.weight() / total,
                        query.pattern().operation().writes(),
                        query.assumed(),
                        simulator.reach(query, role)))
                .toList();
    }

    private static Reach overall(List<PatternRouting> patterns) {
        double[] sums = new double[4];
        for (PatternRouting pattern : patterns) {
            sums[0] += pattern.share() * pattern.reach().single();
            sums[1] += pattern.share() * pattern.reach().several();
            sums[2] += pattern.share() * pattern.reach().all();
            sums[3] += pattern.share() * pattern.reach().meanNodes();
        }
        return new Reach(Math.min(1, sums[0]), sums[1], Math.min(1, sums[2]), sums[3]);
    }

    private double spanning(Demand demand, Function<TableName, Role> role) {
        double total = 0;
        double spanning = 0;
        for (Demand.Batch batch : demand.transactions()) {
            total += batch.transaction().weight();
            spanning += batch.transaction().weight() * simulator.spanning(batch, role);
        }
        return total == 0 ? 0 : spanning / total;
    }

    private List<NodeLoad> nodeLoads(Load load, Map<TableName, Role> roles) {
        double[] rows = new double[simulator.nodes()];
        roles.forEach((table, role) -> {
            if (role instanceof Sharded sharded) {
                double[] parts = simulator.routes().rows(table, sharded).parts();
                double count = Math.max(1, samples.profiler().table(table).rows());
                Arrays.setAll(rows, node -> rows[node] + count * parts[node]);
            }
        });
        double[] rowShares = shares(rows);
        double[] reads = shares(load.reads);
        double[] writes = shares(load.writes);
        double[] totals = shares(load.totals());
        return IntStream.range(0, rows.length)
                .mapToObj(node -> new NodeLoad(rowShares[node], reads[node], writes[node], totals[node]))
                .toList();
    }

    private static double[] shares(double[] amounts) {
        double total = Arrays.stream(amounts).sum();
        return Arrays.stream(amounts)
                .map(amount -> total <= 0 ? 0 : amount / total)
                .toArray();
    }

    public Inserts inserts(TableName table, Sharded role) {
        KeyedRows rows = samples.rows(table, role.key());
        int windows = Math.min(WINDOWS, rows.size());
        List<List<Double>> heat = new ArrayList<>();
        for (int window = 1; window < windows; window++) {
            int start = window * rows.size() / windows;
            int end = (window + 1) * rows.size() / windows;
            heat.add(Doubles.asList(simulator.routes().window(rows, start, end, role.group())));
        }
        Spread latest = simulator.routes().inserts(table, role);
        return new Inserts(Math.min(1, latest.busiestPart()), latest.wanders(), heat);
    }
}
