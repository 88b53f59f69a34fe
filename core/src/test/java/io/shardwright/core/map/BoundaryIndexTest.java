package io.shardwright.core.map;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class BoundaryIndexTest {
    @Test
    void itCountsAsComparingWithEveryBoundaryDoes() {
        Random random = new Random(1);
        for (int round = 0; round < 2_000; round++) {
            int shift = random.nextInt(64);
            TreeSet<Token> boundaries = new TreeSet<>();
            for (int left = random.nextInt(40); left > 0; left--) {
                boundaries.add(token(random, shift));
            }
            List<Token> probes = new ArrayList<>(boundaries);
            probes.addAll(List.of(Token.MIN, Token.MAX));
            for (int left = 20; left > 0; left--) {
                probes.add(token(random, shift));
            }
            BoundaryIndex index = new BoundaryIndex(boundaries.toArray(Token[]::new));
            for (Token probe : probes) {
                assertThat(index.countUpTo(probe))
                        .isEqualTo(boundaries.headSet(probe, true).size());
            }
        }
    }

    private static Token token(Random random, int shift) {
        Token token = Token.MIN.append(
                switch (random.nextInt(100)) {
                    case 0 -> KeyValue.NULL;
                    case 1 -> KeyValue.of(Long.MIN_VALUE);
                    case 2 -> KeyValue.of(Long.MAX_VALUE);
                    default -> KeyValue.of(random.nextLong() >> shift);
                });
        return random.nextBoolean() ? token : token.append(KeyValue.of(random.nextInt(3)));
    }
}
