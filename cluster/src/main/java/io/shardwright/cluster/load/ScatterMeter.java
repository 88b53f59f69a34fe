package io.shardwright.cluster.load;

import io.shardwright.sql.route.Scatter;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Counts one router's sampled statements that needed several nodes, by their shape. Old counts fade. */
public final class ScatterMeter {
    /** More than are sampled in an interval, on top of those that are kept. */
    private static final int MOST_SHAPES = 2_000;

    private static final int KEPT = 500;
    private static final int REPORTED = 20;
    private static final double HALF_LIFE_SECONDS = 20;
    private static final double LEAST_WEIGHT = 0.25;

    private record Tally(String text, double runs, double nodes, double nanos, Supplier<Optional<Scatter>> cause) {
        Tally plus(Tally later) {
            return new Tally(text, runs + later.runs, nodes + later.nodes, nanos + later.nanos, later.cause);
        }

        Tally times(double factor) {
            return new Tally(text, factor * runs, factor * nodes, factor * nanos, cause);
        }
    }

    private final Map<String, Tally> tallies = new HashMap<>();

    /** The time that the tallies cover, faded like them. */
    private double seconds;

    ScatterMeter() {}

    /** @param cause is asked only of the statements that are reported, and on another thread */
    public synchronized void count(
            String text, int nodes, long nanos, int statements, Supplier<Optional<Scatter>> cause) {
        if (tallies.size() < MOST_SHAPES || tallies.containsKey(text)) {
            tallies.merge(text, new Tally(text, 1, nodes, (double) nanos, cause).times(statements), Tally::plus);
        }
    }

    /** Closes an interval of this many seconds, and gives the shapes that cost the nodes most. */
    List<StatementLoad> report(double interval) {
        List<Tally> ranked;
        double covered;
        synchronized (this) {
            covered = seconds + interval;
            ranked = tallies.values().stream()
                    .sorted(Comparator.comparingDouble(tally -> tally.runs - tally.nodes))
                    .limit(KEPT)
                    .toList();
            double fading = Math.pow(0.5, interval / HALF_LIFE_SECONDS);
            tallies.clear();
            ranked.stream()
                    .filter(tally -> tally.runs >= LEAST_WEIGHT)
                    .forEach(tally -> tallies.put(tally.text, tally.times(fading)));
            seconds = fading * covered;
        }
        return ranked.stream()
                .limit(REPORTED)
                .map(tally -> new StatementLoad(
                        tally.text,
                        tally.runs / covered,
                        tally.nodes / tally.runs,
                        tally.nanos / tally.runs / 1e6,
                        tally.cause.get().orElse(null)))
                .toList();
    }
}
