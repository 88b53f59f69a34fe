package io.shardwright.core.balance;

import com.google.common.math.Quantiles;
import java.util.HashMap;
import java.util.Map;

/**
 * The heaviest items of a stream, in bounded memory, with weights that can fade. Not thread-safe.
 *
 * <p>It is the summary of Misra and Gries: when the counters overflow, each loses their median, and those that reach zero
 * go. Each such purge takes that median from at least half the counters. So a weight is never too high, and too low by
 * at most {@code 2 / capacity} of the stream's total; fading scales both alike.
 */
public final class FrequentItems<T> {
    private final int capacity;
    private final Map<T, Double> weights = new HashMap<>();

    public FrequentItems(int capacity) {
        this.capacity = capacity;
    }

    public void add(T item, double weight) {
        weights.merge(item, weight, Double::sum);
        if (weights.size() > capacity) {
            double median = Quantiles.median().compute(weights.values());
            weights.replaceAll((unused, old) -> old - median);
            weights.values().removeIf(left -> left <= 0);
        }
    }

    /** Multiplies every weight by a factor, and forgets the items that are then below the floor. */
    public void fade(double factor, double floor) {
        weights.replaceAll((unused, old) -> old * factor);
        weights.values().removeIf(left -> left < floor);
    }

    public Map<T, Double> weights() {
        return Map.copyOf(weights);
    }
}
