package io.shardwright.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ByteQueueTest {
    @Test
    void bytesComeOutAsTheyWentIn() {
        int[] sizes = {0, 1, 5, 8192, 16_383, 16_384, 16_385, 50_000};
        for (int seed = 0; seed < 50; seed++) {
            Random random = new Random(seed);
            byte[] source = new byte[400_000];
            random.nextBytes(source);
            ByteQueue queue = new ByteQueue();
            ByteArrayOutputStream taken = new ByteArrayOutputStream();
            byte[] buffer = new byte[50_003];
            for (int added = 0; taken.size() < source.length; ) {
                int size = sizes[random.nextInt(sizes.length)];
                if (random.nextInt(3) == 0) {
                    size = Math.min(size, source.length - added);
                    queue.add(source, added, size);
                    added += size;
                } else {
                    taken.write(buffer, 3, queue.take(buffer, 3, size));
                }
                assertThat(queue.size()).isEqualTo(added - taken.size());
            }
            assertThat(Arrays.mismatch(taken.toByteArray(), source))
                    .as("seed %d", seed)
                    .isEqualTo(-1);
        }
    }
}
