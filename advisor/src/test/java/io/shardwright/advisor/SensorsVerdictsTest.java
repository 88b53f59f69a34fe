package io.shardwright.advisor;

import static io.shardwright.advisor.Scenario.candidate;
import static io.shardwright.advisor.Scenario.faults;
import static io.shardwright.advisor.Scenario.singleNodeShare;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Finding.Kind;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SensorsVerdictsTest {
    private static final String WORKLOAD = """
            -- weight: 80
            INSERT INTO readings VALUES ($1, $2, $3);
            -- weight: 15
            SELECT * FROM readings WHERE device = $1 AND taken BETWEEN $2 AND $3;
            -- weight: 5
            SELECT max(taken) FROM readings WHERE device = $1;
            """;

    private static Scenario sensors;

    @BeforeAll
    static void generate(@TempDir Path folder) throws Exception {
        sensors = new Scenario(folder)
                .table(
                        "readings",
                        12_800,
                        "i % 64 AS device, moment(i * 3) AS taken, date_trunc('day', moment(i * 3))::TIMESTAMP AS day",
                        table -> {});
    }

    @AfterAll
    static void close() throws Exception {
        sensors.close();
    }

    @Test
    void timeAloneIsHotAndDeviceWithTimeIsNot() throws Exception {
        Advice advice = sensors.advise(WORKLOAD, 4, "{taken: 1}", "{device: 1, taken: 1}", "{day: hashed}");
        assertThat(faults(candidate(advice, "{taken: 1}"))).contains(Kind.INSERT_HOT_SPOT);
        assertThat(candidate(advice, "{taken: 1}").speedup()).isLessThan(1.2);
        assertThat(faults(candidate(advice, "{device: 1, taken: 1}"))).isEmpty();
        assertThat(candidate(advice, "{device: 1, taken: 1}").speedup()).isGreaterThan(3.6);
        assertThat(candidate(advice, "{day: hashed}").hottestInsertShare())
                .as("all of one day's rows go to one node, hashed or not")
                .isCloseTo(1, within(1e-6));
    }

    @Test
    void oneDevicesQueriesReachOneNodeUntilItIsSplit() throws Exception {
        String key = "{device: hashed, taken: 1}";
        assertThat(singleNodeShare(candidate(sensors.advise(WORKLOAD, 4, key), key), "max("))
                .isGreaterThan(0.95);
        Advice split = sensors.advise(WORKLOAD, 256, key, "{device: hashed}");
        assertThat(singleNodeShare(candidate(split, key), "max(")).isZero();
        assertThat(singleNodeShare(candidate(split, "{device: hashed}"), "max("))
                .isCloseTo(1, within(1e-6));
    }

    @Test
    void theDeviceLeadsTheRecommendedKey() throws Exception {
        Advice advice = sensors.advise(WORKLOAD, 4);
        assertThat(advice.recommended().design().groups().get(0).key().names())
                .first()
                .isEqualTo("device");
    }
}
