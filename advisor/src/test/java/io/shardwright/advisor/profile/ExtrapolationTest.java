package io.shardwright.advisor.profile;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.shardwright.advisor.advice.KeyProfile.Count;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class ExtrapolationTest {
    private static final int ROWS = 100_000;

    private record Drawn(Count estimate, int truth, Count frequencyOfZero, int rowsOfZero) {}

    /** Samples one row in twenty of a table whose row i has the given value. */
    private static Drawn draw(long seed, IntUnaryOperator value) {
        SplittableRandom random = new SplittableRandom(seed);
        Multiset<Integer> all = HashMultiset.create();
        Multiset<Integer> sample = HashMultiset.create();
        for (int row = 0; row < ROWS; row++) {
            int own = value.applyAsInt(row);
            all.add(own);
            sample.add(own, random.nextInt(20) == 0 ? 1 : 0);
        }
        Extrapolation whole = new Extrapolation(sample.size(), ROWS);
        Count distinct = whole.distinct(sample.elementSet().size(), seen(sample, 1), seen(sample, 2));
        return new Drawn(
                distinct, all.elementSet().size(), whole.frequency(sample.count(0), distinct.value()), all.count(0));
    }

    private static long seen(Multiset<Integer> sample, int times) {
        return sample.entrySet().stream()
                .filter(entry -> entry.getCount() == times)
                .count();
    }

    @Property(tries = 12, seed = "1")
    void evenValuesAreEstimatedCloselyEvenBesideAGiant(
            @ForAll long seed, @ForAll @IntRange(min = 1, max = 300) int rowsEach) {
        Drawn drawn = draw(seed, row -> row < ROWS / 5 ? 0 : row / rowsEach);
        assertThat((double) drawn.estimate().value() / drawn.truth()).isBetween(0.85, 1.15);
        assertThat((double) drawn.frequencyOfZero().value() / drawn.rowsOfZero())
                .isBetween(0.9, 1.1);
    }

    @Property(tries = 8, seed = "1")
    void aLongTailStaysWithinTheBounds(@ForAll long seed) {
        Drawn drawn = draw(seed, row -> (int) Math.pow(ROWS, (double) row / ROWS) - 1);
        assertThat((long) drawn.truth())
                .isBetween(drawn.estimate().low(), drawn.estimate().high());
        assertThat(drawn.estimate().isExact()).isFalse();
    }
}
