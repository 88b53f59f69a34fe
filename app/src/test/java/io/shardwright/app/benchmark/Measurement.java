package io.shardwright.app.benchmark;

import com.google.common.math.Quantiles;
import java.util.Collection;
import java.util.Map;

/** One run of a load: how many transactions it made, and how long they took. */
record Measurement(double transactions, double seconds, double p50Micros, double p99Micros) {
    static Measurement of(double transactions, double seconds, Collection<? extends Number> sampledMicros) {
        Map<Integer, Double> percentiles =
                Quantiles.percentiles().indexes(50, 99).compute(sampledMicros);
        return new Measurement(transactions, seconds, percentiles.get(50), percentiles.get(99));
    }

    @Override
    public String toString() {
        return "%,.0f a second, p50 %,.0f us, p99 %,.0f us".formatted(rate(), p50Micros, p99Micros);
    }

    double rate() {
        return transactions / seconds;
    }
}
