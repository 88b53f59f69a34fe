package io.shardwright.advisor.workload;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The statements or commands that differ only in their values.
 *
 * @param id its position in {@link Workload#patterns()}
 * @param text the statement with placeholders for its values
 * @param weight how often it ran, or the weight that the user gave it
 * @param meanMillis its measured time, where the input has one
 * @param limit the most rows that it asks for, if it says
 * @param accesses never empty; their conditions have an {@link Operand.Unknown} for every value
 * @param routines the user's functions and procedures that it calls
 * @param samples a bounded, uniform sample of its runs, equal runs merged, commonest first; empty if no run had a value
 */
public record QueryPattern(
        int id,
        String text,
        double weight,
        @Nullable Double meanMillis,
        @Nullable Long limit,
        List<Access> accesses,
        List<Join> joins,
        List<String> routines,
        List<Sample> samples) {
    /** Fewer logged runs than this are examples, and no picture of the traffic. */
    public static final int FEWEST_TELLING_RUNS = 30;

    /** A hand-written value was meant as a hot key if it is this much heavier than the pattern's lightest. */
    private static final int SINGLED_OUT = 3;

    private static final double NO_SHARE = 1e-6;

    public QueryPattern {
        accesses = List.copyOf(accesses);
        joins = List.copyOf(joins);
        routines = List.copyOf(routines);
        samples = List.copyOf(samples);
    }

    /**
     * A run with its real values.
     *
     * @param count how many of the sampled runs were this one. A hand-written statement counts once whatever its
     *     weight: its values are an example, and say nothing of hot keys
     * @param share its part of the pattern's weight; what the samples leave of 1 is runs whose values are unknown
     * @param conditions one for each of the pattern's accesses; they may still hold unknowns
     */
    public record Sample(int count, double share, List<Condition> conditions) {}

    /** An equality between fields of two accesses, which are named by their positions in the pattern. */
    public record Join(int leftAccess, String leftField, int rightAccess, String rightField) {}

    /** The first write among its accesses, or else {@code READ}. */
    public Operation operation() {
        return accesses.stream()
                .map(Access::operation)
                .filter(Operation::writes)
                .findFirst()
                .orElse(Operation.READ);
    }

    /** How many runs were sampled, if they are enough to picture the traffic; else 0. */
    public int tellingRuns() {
        int runs = samples.stream().mapToInt(Sample::count).sum();
        return runs >= FEWEST_TELLING_RUNS ? runs : 0;
    }

    /** The samples whose values are taken as real. Those of the others are examples. */
    public List<Sample> realSamples() {
        boolean telling = tellingRuns() > 0;
        boolean hasPlaceholder = samples.stream().mapToDouble(Sample::share).sum() < 1 - NO_SHARE;
        double lightest = samples.stream().mapToDouble(Sample::share).min().orElse(0);
        return samples.stream()
                .filter(sample ->
                        telling || (sample.count() == 1 && (hasPlaceholder || sample.share() > SINGLED_OUT * lightest)))
                .toList();
    }
}
