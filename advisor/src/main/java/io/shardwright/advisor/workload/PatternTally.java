package io.shardwright.advisor.workload;

import com.google.common.collect.LinkedHashMultiset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Counts the runs of one pattern. */
public final class PatternTally {
    private static final int MOST_SAMPLES = 1_000;

    /** What all runs of a pattern have in common. */
    public record Form(
            String text,
            @Nullable Long limit,
            List<Access> accesses,
            List<QueryPattern.Join> joins,
            List<String> routines) {
        int comparisons() {
            return (int) accesses.stream()
                    .flatMap(access -> access.condition().comparisons())
                    .count();
        }
    }

    private final Form form;
    private final int size;
    private final Reservoir<List<Condition>> logged;
    private final Map<List<Condition>, Double> examples = new LinkedHashMap<>();
    private int id = -1;
    private double weight;
    private double timedRuns;
    private double millis;

    PatternTally(Form form, Reservoir.Room room) {
        this.form = form;
        this.size = form.comparisons() + 1;
        this.logged = new Reservoir<>(room, MOST_SAMPLES);
    }

    int size() {
        return size;
    }

    double weight() {
        return weight;
    }

    /** Counts a run that really happened. */
    void addLogged(Supplier<List<Condition>> conditions) {
        weight++;
        logged.offer(size, conditions);
    }

    /** Counts a statement that stands for many runs. */
    void addWeighted(double runs, Supplier<List<Condition>> conditions) {
        weight += runs;
        if (examples.size() < MOST_SAMPLES) {
            examples.merge(conditions.get(), runs, Double::sum);
        }
    }

    public void addTime(double runs, double totalMillis) {
        timedRuns += runs;
        millis += totalMillis;
    }

    /** Its place in the workload, once that is built; -1 if it has none. */
    public int id() {
        return id;
    }

    QueryPattern finish(int id) {
        this.id = id;
        List<QueryPattern.Sample> samples = new ArrayList<>();
        double shareOfEach = logged.seen() / weight / logged.items().size();
        LinkedHashMultiset.create(logged.items())
                .forEachEntry((run, count) -> samples.add(new QueryPattern.Sample(count, count * shareOfEach, run)));
        examples.forEach((conditions, runs) -> samples.add(new QueryPattern.Sample(1, runs / weight, conditions)));
        samples.removeIf(sample -> sample.conditions().stream().noneMatch(Condition::hasValue));
        samples.sort(Comparator.comparingDouble(QueryPattern.Sample::share).reversed());
        return new QueryPattern(
                id,
                form.text(),
                weight,
                timedRuns == 0 ? null : millis / timedRuns,
                form.limit(),
                form.accesses(),
                form.joins(),
                form.routines(),
                samples);
    }
}
