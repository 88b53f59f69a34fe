package io.shardwright.app.benchmark;

import com.google.common.math.Quantiles;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** Runs a load on each contender in turn, round after round, and prints the medians as rows of a Markdown table. */
record Scoreboard(int rounds) {
    /** @param process the one whose CPU time is reported */
    record Contender<T>(String name, T target, Optional<ProcessHandle> process) {
        Duration cpu() {
            return process.flatMap(handle -> handle.info().totalCpuDuration()).orElse(Duration.ZERO);
        }
    }

    interface Load<T> {
        Measurement run(T target) throws Exception;
    }

    private record Run(Measurement measurement, Duration cpu) {}

    void printHeader() {
        printHeader("direct");
    }

    /** @param baseline the name of the first contender */
    void printHeader(String baseline) {
        System.out.printf(
                "| Load | Clients | Through | A second | Of %s | p50, us | p99, us | Its CPU, us |%n", baseline);
        System.out.println("| --- ".repeat(8) + "|");
    }

    /** @param contenders the baseline first; each round's ratios are to its run in that round */
    <T> void compare(String name, int clients, List<Contender<T>> contenders, Load<T> load) throws Exception {
        Map<Contender<T>, List<Run>> results = new LinkedHashMap<>();
        for (int round = 0; round < rounds; round++) {
            for (Contender<T> contender : contenders) {
                Duration before = contender.cpu();
                Measurement measurement = load.run(contender.target);
                results.computeIfAbsent(contender, first -> new ArrayList<>())
                        .add(new Run(measurement, contender.cpu().minus(before)));
            }
        }
        List<Run> direct = results.get(contenders.get(0));
        results.forEach((contender, runs) -> System.out.printf(
                Locale.ROOT,
                "| %s | %d | %s | %,.0f | %.2f | %,.0f | %,.0f | %s |%n",
                name,
                clients,
                contender.name,
                median(runs, run -> run.measurement.rate()),
                median(
                        IntStream.range(0, rounds).boxed().toList(),
                        round -> runs.get(round).measurement.rate()
                                / direct.get(round).measurement.rate()),
                median(runs, run -> run.measurement.p50Micros()),
                median(runs, run -> run.measurement.p99Micros()),
                contender.process.isEmpty()
                        ? ""
                        : String.format(
                                Locale.ROOT,
                                "%,.1f",
                                median(runs, run -> run.cpu.toMillis() * 1e3 / run.measurement.transactions()))));
    }

    private static <T> double median(List<T> items, ToDoubleFunction<T> value) {
        return Quantiles.median().compute(items.stream().mapToDouble(value).toArray());
    }
}
