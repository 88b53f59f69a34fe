package io.shardwright.router.interleavings;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The system properties {@code runs}, {@code seed}, {@code workloads} and {@code failures} choose other runs. */
class GeneratedInterleavingsTest {
    @Test
    void aFewKeepEveryInvariant() throws Exception {
        // These seeds have every workload twice, and some moves.
        check(50, 52);
    }

    static void check(long usualSeed, int usualCount) throws Exception {
        int count = Integer.getInteger("runs", usualCount);
        try (Testbed testbed = new Testbed()) {
            Generator generator = new Generator(testbed);

            generator.run(
                    Long.getLong("seed", usualSeed),
                    count,
                    Pattern.compile(System.getProperty("workloads", "")),
                    Integer.getInteger("failures", 3));

            assertThat(String.join("\n\n", generator.failures())).isEmpty();
            assertThat(generator.runsWithSerializationFailure())
                    .as("runs with a 40001 that one server would not give")
                    .isLessThanOrEqualTo(2 + count / 100);
        }
    }
}
