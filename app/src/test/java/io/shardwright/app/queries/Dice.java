package io.shardwright.app.queries;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The seeded choices of one generated statement. */
final class Dice {
    private final SplittableRandom random;
    private int aliases;

    Dice(long seed) {
        this.random = new SplittableRandom(seed);
    }

    int below(int bound) {
        return random.nextInt(bound);
    }

    boolean chance(int percent) {
        return below(100) < percent;
    }

    <T> T pick(List<T> options) {
        return options.get(below(options.size()));
    }

    String pick(String... options) {
        return options[below(options.length)];
    }

    /** From one item up to the most, with commas between. */
    String some(int most, Supplier<String> item) {
        return Stream.generate(item).limit(1 + below(most)).collect(joining(", "));
    }

    String alias() {
        return "r" + ++aliases;
    }
}
