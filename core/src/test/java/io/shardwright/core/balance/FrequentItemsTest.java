package io.shardwright.core.balance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class FrequentItemsTest {
    private static final int CAPACITY = 64;

    @Property(tries = 30, seed = "1")
    void staysBoundedAndWithinItsErrorOfExactCounts(@ForAll long seed) {
        Random random = new Random(seed);
        FrequentItems<Integer> sketch = new FrequentItems<>(CAPACITY);
        Map<Integer, Double> exact = new HashMap<>();
        for (int interval = 0; interval < 5; interval++) {
            for (int step = 0; step < 1000; step++) {
                int item = interval + (int) Math.pow(10_000, random.nextDouble());
                double weight = 1 + random.nextInt(50);
                sketch.add(item, weight);
                exact.merge(item, weight, Double::sum);
            }
            sketch.fade(0.5, 0);
            exact.replaceAll((item, weight) -> weight / 2);
        }

        Map<Integer, Double> weights = sketch.weights();
        double error = 2 * exact.values().stream().mapToDouble(weight -> weight).sum() / CAPACITY;
        assertThat(weights).hasSizeLessThanOrEqualTo(CAPACITY);
        exact.forEach(
                (item, weight) -> assertThat(weights.getOrDefault(item, 0.0)).isBetween(weight - error, weight + 1e-6));
    }

    @Test
    void forgetsWhatHasFaded() {
        FrequentItems<String> sketch = new FrequentItems<>(CAPACITY);
        sketch.add("cooled", 3);
        sketch.add("hot", 100);
        sketch.fade(0.25, 1);

        assertThat(sketch.weights()).isEqualTo(Map.of("hot", 25.0));
    }
}
