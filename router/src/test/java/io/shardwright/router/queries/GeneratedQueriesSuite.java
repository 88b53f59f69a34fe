package io.shardwright.router.queries;

import org.junit.jupiter.api.Test;

/** The system properties {@code queries}, {@code linked} and {@code seed} say how many statements to run, and which. */
class GeneratedQueriesSuite {
    @Test
    void thousandsGiveWhatOnePostgresGives() throws Exception {
        GeneratedQueriesTest.check(Integer.getInteger("queries", 20_000), Integer.getInteger("linked", 600));
    }
}
