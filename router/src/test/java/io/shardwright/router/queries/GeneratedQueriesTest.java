package io.shardwright.router.queries;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class GeneratedQueriesTest {
    @Test
    void aFewHundredGiveWhatOnePostgresGives() throws Exception {
        check(500, 200);
    }

    static void check(int keyed, int linked) throws Exception {
        GeneratedComparison.run(keyed, linked).forEach(GeneratedQueriesTest::check);
    }

    private static void check(GeneratedComparison comparison) {
        int count = comparison.count();

        System.out.printf(
                "%d generated statements: %d with rows, %d errors, %d differences%n",
                count,
                comparison.withRows(),
                comparison.invalid(),
                comparison.differences().size());
        assertThat(String.join("\n", comparison.differences())).isEmpty();
        assertThat(comparison.invalid())
                .as("statements that PostgreSQL itself refuses")
                .isLessThanOrEqualTo(1 + count / 50);
        assertThat(comparison.withRows()).as("statements with rows").isGreaterThanOrEqualTo(count / 2);
    }
}
