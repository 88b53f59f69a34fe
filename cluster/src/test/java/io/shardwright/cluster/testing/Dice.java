package io.shardwright.cluster.testing;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The seeded choices of a generator, for one thread. */
public final class Dice {
    private final SplittableRandom random;
    private int aliases;

    public Dice(long seed) {
        this.random = new SplittableRandom(seed);
    }

    public int below(int bound) {
        return random.nextInt(bound);
    }

    /** Both ends are included. */
    public int between(int least, int most) {
        return least + below(most - least + 1);
    }

    public boolean chance(int percent) {
        return below(100) < percent;
    }

    public <T> T pick(List<T> options) {
        return options.get(below(options.size()));
    }

    public String pick(String... options) {
        return options[below(options.length)];
    }

    /** So many of the options, each at most once, in any order. */
    public <T> List<T> draw(int count, List<T> options) {
        List<T> left = new ArrayList<>(options);
        return Stream.generate(() -> left.remove(below(left.size())))
                .limit(count)
                .toList();
    }

    /** Dice for another thread. */
    public Dice split() {
        return new Dice(random.nextLong());
    }

    /** From one item up to the most, with commas between. */
    public String some(int most, Supplier<String> item) {
        return Stream.generate(item).limit(1 + below(most)).collect(joining(", "));
    }

    public String alias() {
        return "r" + ++aliases;
    }
}
