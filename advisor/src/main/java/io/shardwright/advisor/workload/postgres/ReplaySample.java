package io.shardwright.advisor.workload.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.advisor.workload.Reservoir;
import io.shardwright.advisor.workload.Run;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.plan.Arguments;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** A workload's SQL in a form that can be run again: each kind of statement and of transaction, with a sample of its runs. */
public final class ReplaySample {
    private static final int MOST_KINDS = 10_000;
    private static final int MOST_RUNS = 300;

    /** The shared room of a reservoir is counted in pieces of this many characters. */
    private static final int CHARACTERS_PER_PIECE = 25;

    /**
     * A transaction, or a statement by itself.
     *
     * @param weight of all its runs together
     */
    public record Kind(double weight, List<List<Statement>> runs) {}

    /**
     * One statement of a run.
     *
     * @param shown with no values
     * @param parameters by number from 1; those that the input does not show are missing
     * @param pattern present if the advisor counts it
     * @param share of its kind's weight
     * @param realValues whether its literals are the traffic's, and no mere examples
     */
    public record Statement(
            String text,
            String shown,
            Map<Integer, Optional<String>> parameters,
            Optional<QueryPattern> pattern,
            double share,
            boolean realValues) {}

    record Line(Shape shape, List<Arguments.Parameter> parameters, SqlStatements.Meaning meaning, double weight) {}

    private static final class KindTally {
        final Reservoir<List<Line>> runs;
        double weight;

        KindTally(Reservoir.Room room) {
            runs = new Reservoir<>(room, MOST_RUNS);
        }
    }

    private final Reservoir.Room room = new Reservoir.Room();
    private final Map<Object, KindTally> kinds = new LinkedHashMap<>();
    private long leftOut;

    /** @param lines the first has the weight of the whole */
    void add(List<Line> lines) {
        double weight = lines.get(0).weight;
        // Runs of one kind are sampled evenly, so they must weigh the same.
        Object key = List.of(
                weight, lines.stream().map(line -> line.shape.key()).distinct().toList());
        if (kinds.size() < MOST_KINDS || kinds.containsKey(key)) {
            KindTally kind = kinds.computeIfAbsent(key, unused -> new KindTally(room));
            kind.weight += weight;
            kind.runs.offer(
                    lines.stream()
                            .mapToInt(line -> 1 + line.shape.key().length() / CHARACTERS_PER_PIECE)
                            .sum(),
                    () -> lines);
        } else if (lines.size() > 1) {
            lines.stream()
                    .filter(line -> line.meaning instanceof SqlStatements.Rows)
                    .forEach(line -> add(List.of(line)));
        } else {
            leftOut++;
        }
    }

    /** How many statements came after the limit of kinds was reached. */
    public long leftOut() {
        return leftOut;
    }

    /** In the order in which they first came. */
    public List<Kind> kinds(Workload workload) {
        Map<Integer, Predicate<Run>> real = new HashMap<>();
        return kinds.values().stream()
                .map(kind -> new Kind(
                        kind.weight,
                        kind.runs.items().stream()
                                .map(run -> run.stream()
                                        .map(line -> statement(line, run.get(0).weight, workload, real))
                                        .toList())
                                .toList()))
                .toList();
    }

    private static Statement statement(Line line, double whole, Workload workload, Map<Integer, Predicate<Run>> real) {
        Optional<QueryPattern> pattern = Optional.empty();
        boolean realValues = true;
        if (line.meaning instanceof SqlStatements.Rows rows && rows.pattern().id() >= 0) {
            QueryPattern counted = workload.patterns().get(rows.pattern().id());
            pattern = Optional.of(counted);
            realValues = real.computeIfAbsent(counted.id(), id -> realRuns(counted))
                    .test(rows.run(line.shape, line.parameters));
        }
        Map<Integer, Optional<String>> parameters = new HashMap<>();
        for (int index = 0; index < line.parameters.size(); index++) {
            Arguments.Parameter parameter = line.parameters.get(index);
            if (!parameter.binary()) {
                parameters.put(
                        index + 1, Optional.ofNullable(parameter.value()).map(bytes -> new String(bytes, UTF_8)));
            }
        }
        return new Statement(
                line.shape.text(),
                SqlSpelling.pattern(line.shape),
                parameters,
                pattern,
                whole == 0 ? 0 : line.weight / whole,
                realValues);
    }

    private static Predicate<Run> realRuns(QueryPattern pattern) {
        if (pattern.tellingRuns() > 0) {
            return run -> true;
        }
        Set<List<Condition>> real = pattern.realSamples().stream()
                .map(QueryPattern.Sample::conditions)
                .collect(toSet());
        return run -> real.contains(run.conditions().get());
    }
}
