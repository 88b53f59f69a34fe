package io.shardwright.cluster.commit;

import static io.shardwright.cluster.commit.AccessSet.Side.COMMITTER;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.core.key.KeyValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AccessSetTest {
    private static final int KEYS = 60;

    /** A set, and the rows that it stands for. */
    private record Sample(AccessSet set, Set<String> rows) {}

    @Test
    void smallSetsOverlapExactlyIfTheyShareARow() {
        Random random = new Random(1);
        for (int round = 0; round < 5_000; round++) {
            Sample one = sample(random, 4, 4);
            Sample another = sample(random, 4, 4);
            assertThat(overlap(one, another)).isEqualTo(!Collections.disjoint(one.rows, another.rows));
        }
    }

    @Test
    void largeSetsNeedFewLocksAndMissNoSharedRow() {
        Random random = new Random(2);
        for (int round = 0; round < 1_000; round++) {
            Sample large = sample(random, 40, 60);
            Sample small = sample(random, 40, 2);
            assertThat(items(large.set)).hasSizeLessThan(80);
            if (!Collections.disjoint(large.rows, small.rows)) {
                assertThat(List.of(overlap(large, small), overlap(small, large)))
                        .containsOnly(true);
            }
        }
    }

    @Test
    void everythingOverlapsEvenNothing() {
        assertThat(AccessSet.EVERYTHING.overlaps(items(AccessSet.NOTHING))).isTrue();
        assertThat(AccessSet.NOTHING.overlaps(items(AccessSet.EVERYTHING))).isTrue();
        assertThat(AccessSet.NOTHING.overlaps(items(AccessSet.of("t")))).isFalse();
    }

    private static boolean overlap(Sample reader, Sample committer) {
        return reader.set.overlaps(items(committer.set));
    }

    private static Set<Integer> items(AccessSet set) {
        return Arrays.stream(set.publishedBy(COMMITTER).replaceAll("[{}]", "").split(","))
                .map(Integer::valueOf)
                .collect(Collectors.toSet());
    }

    private static Sample sample(Random random, int tables, int mostStatements) {
        AccessSet set = AccessSet.NOTHING;
        Set<String> rows = new HashSet<>();
        for (int left = random.nextInt(mostStatements + 1); left > 0; left--) {
            String table = "t" + random.nextInt(tables);
            boolean whole = random.nextInt(6) == 0;
            List<KeyValue> keys = new ArrayList<>();
            (whole ? IntStream.range(0, KEYS) : random.ints(3, 0, KEYS)).forEach(key -> {
                keys.add(KeyValue.of(key));
                rows.add(table + "/" + key);
            });
            set = set.union(whole ? AccessSet.of(table) : AccessSet.of(table, keys));
        }
        return new Sample(set, rows);
    }
}
