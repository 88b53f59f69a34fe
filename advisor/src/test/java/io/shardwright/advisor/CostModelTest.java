package io.shardwright.advisor;

import static io.shardwright.advisor.Scenario.candidate;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Forecast;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The simulation against cases whose speed-up the cost model gives in closed form. */
class CostModelTest {
    private static final String KEY = "{holder: hashed}";
    private static final String INSERT = "INSERT INTO accounts VALUES ($1, $2);\n";

    private static Scenario bank;

    @BeforeAll
    static void generate(@TempDir Path folder) throws Exception {
        bank = new Scenario(folder).table("accounts", 16_384, "i AS holder, md5(i::TEXT) AS iban", table -> {});
    }

    @AfterAll
    static void close() throws Exception {
        bank.close();
    }

    @Test
    void oneNodeStatementsScaleWithTheNodesDespiteSamplingNoise() throws Exception {
        Candidate even = candidate(bank.advise(INSERT + "SELECT * FROM accounts WHERE holder = $1;", 4, KEY), KEY);
        assertThat(even.forecast().curve())
                .allSatisfy(point -> assertThat(point.speedup() / point.nodes()).isBetween(0.97, 1.0));
    }

    @Test
    void aStatementThatAsksEveryNodeCostsEachInFull() throws Exception {
        String workload = "-- weight: 9\n" + INSERT + "-- weight: 2\nSELECT * FROM accounts WHERE iban = $1;";
        for (Forecast.Point point :
                candidate(bank.advise(workload, 4, KEY), KEY).forecast().curve()) {
            double expected = 20 / (18.0 / point.nodes() + 2);
            assertThat(point.speedup()).isCloseTo(expected, within(0.051));
        }
    }

    @Test
    void aTransferBetweenTwoKeysSpansNodesAndPaysForASecondPhase() throws Exception {
        String workload = """
                BEGIN;
                UPDATE accounts SET iban = 'x' WHERE holder = $1;
                INSERT INTO accounts VALUES ($2, 'y');
                COMMIT;
                """;
        Candidate apart = candidate(bank.advise(workload, 4, KEY), KEY);
        assertThat(apart.forecast().spanningTransactionShare()).isCloseTo(0.75, within(0.01));
        assertThat(apart.speedup()).isCloseTo(4 * 4 / (4 + 2 * 0.75), within(0.051));
        Candidate together = candidate(bank.advise(workload.replace("$2", "$1"), 4, KEY), KEY);
        assertThat(together.forecast().spanningTransactionShare()).isCloseTo(0, within(1e-6));
        assertThat(together.speedup()).isEqualTo(4);
    }
}
