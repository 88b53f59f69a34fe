package io.shardwright.core.prune;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyValue;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class KeyPointsTest {
    private static final int VALUES = 4;

    @Property(tries = 300, seed = "1")
    void noMatchingRowHasAnotherFirstValue(@ForAll long seed) {
        KeyCondition condition = condition(new Random(seed), 3);

        KeyPoints.firstValues(condition).ifPresent(values -> {
            for (int row = 0; row < VALUES * VALUES; row++) {
                List<KeyValue> key = List.of(KeyValue.of(row / VALUES), KeyValue.of(row % VALUES));
                if (matches(condition, key)) {
                    assertThat(values).contains(key.get(0));
                }
            }
        });
    }

    @Test
    void drawsEachRowOfAnInsertAlikeAndStopsAtAGapInTheKey() {
        KeyCondition hot = KeyCondition.and(is(0, 1), is(1, 2), is(3, 4));
        KeyCondition rows = KeyCondition.or(hot, hot, hot, KeyCondition.and(is(0, 5), is(1, 6)));
        Random random = new Random(1);

        assertThat(KeyPoints.firstValues(rows).orElseThrow()).containsOnly(KeyValue.of(1), KeyValue.of(5));
        assertThat(Stream.generate(() -> KeyPoints.draw(rows, 4, random))
                        .limit(1000)
                        .filter(List.of(KeyValue.of(1), KeyValue.of(2))::equals)
                        .count())
                .isBetween(700L, 800L);
    }

    private static KeyCondition is(int field, int value) {
        return KeyCondition.equal(field, KeyValue.of(value));
    }

    private static KeyCondition condition(Random random, int depth) {
        int kind = random.nextInt(depth == 0 ? 1 : 3);
        if (kind == 0) {
            return is(random.nextInt(2), random.nextInt(VALUES));
        }
        List<KeyCondition> terms = Stream.generate(() -> condition(random, depth - 1))
                .limit(random.nextInt(4))
                .toList();
        return kind == 1 ? new KeyCondition.And(terms) : new KeyCondition.Or(terms);
    }

    private static boolean matches(KeyCondition condition, List<KeyValue> key) {
        if (condition instanceof KeyCondition.In in) {
            return in.values().contains(key.get(in.field()));
        }
        return condition instanceof KeyCondition.And and
                ? and.terms().stream().allMatch(term -> matches(term, key))
                : ((KeyCondition.Or) condition).terms().stream().anyMatch(term -> matches(term, key));
    }
}
