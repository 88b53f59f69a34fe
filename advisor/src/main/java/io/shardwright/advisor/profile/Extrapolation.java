package io.shardwright.advisor.profile;

import io.shardwright.advisor.advice.KeyProfile.Count;

/** Carries counts from a random sample of a table's rows over to the whole table. */
record Extrapolation(long sampled, long rows) {
    private static final double TWO_SIGMA = 2;

    /**
     * Chao and Lin's estimator for sampling without replacement. It judges the unseen values by those seen once and
     * twice alone, so a few giant values do not drag it down. No sample can rule out a long tail of values that occur
     * once in the table, so the upper bound assumes that every value seen once is one of those.
     */
    Count distinct(long seen, long seenOnce, long seenTwice) {
        if (isWhole()) {
            return Count.exactly(seen);
        }
        double onceNoise = TWO_SIGMA * Math.sqrt(seenOnce + 1.0);
        double twiceNoise = TWO_SIGMA * Math.sqrt(seenTwice + 1.0);
        return new Count(
                bounded(seen, unseen((double) seenOnce, (double) seenTwice)),
                bounded(seen, unseen(Math.max(0, seenOnce - onceNoise), seenTwice + twiceNoise)),
                bounded(seen, unseen(seenOnce + onceNoise, 0)));
    }

    /**
     * The rows of a value, with a 95% interval. That a value was seen once says nothing, since some value had to be, so
     * it is given the table's mean.
     */
    Count frequency(long seen, long distinctValues) {
        if (isWhole()) {
            return Count.exactly(seen);
        }
        double noise = TWO_SIGMA * Math.sqrt(seen * (1 - fraction()));
        long low = Math.max(seen, Math.round((seen - noise) / fraction()));
        long high = Math.min(rows, Math.round((seen + noise) / fraction()));
        long value = Math.round(seen == 1 ? (double) rows / distinctValues : seen / fraction());
        return new Count(Math.min(high, Math.max(low, value)), low, high);
    }

    private double unseen(double once, double twice) {
        double odds = fraction() / (1 - fraction());
        return once == 0 ? 0 : once * once / (2 * twice + odds * once);
    }

    private long bounded(long seen, double unseen) {
        return seen + Math.min(rows - sampled, Math.round(unseen));
    }

    private boolean isWhole() {
        return sampled >= rows || sampled == 0;
    }

    private double fraction() {
        return (double) sampled / rows;
    }
}
