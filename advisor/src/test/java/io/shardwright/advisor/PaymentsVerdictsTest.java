package io.shardwright.advisor;

import static io.shardwright.advisor.Scenario.candidate;
import static io.shardwright.advisor.Scenario.faults;
import static io.shardwright.advisor.Scenario.singleNodeShare;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Finding.Kind;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.PlacementComparison;
import io.shardwright.advisor.output.AdviceJson;
import io.shardwright.advisor.output.DesignText;
import io.shardwright.advisor.output.Summary;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.error.ShardwrightException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PaymentsVerdictsTest {
    private static final String COLUMNS = """
            'tx' || md5(i::TEXT) AS transaction_id,
            CASE WHEN pick(i, 1, 100) < 15 THEN 7 ELSE pick(i, 2, 2000) END AS customer_id,
            floor(pow(300, pick(i, 3, 10000) / 10000))::BIGINT AS merchant_id,
            moment(i * 20) AS created_at""";

    private static Scenario payments;
    private static Advice given;

    @BeforeAll
    static void generate(@TempDir Path folder) throws Exception {
        payments = new Scenario(folder).table("payments", 12_000, COLUMNS, table -> {});
        given = payments.advise(
                workload(30, 30, 30),
                8,
                "{created_at: 1}",
                "{created_at: hashed}",
                "{transaction_id: hashed}",
                "{customer_id: 1}",
                "{customer_id: hashed}",
                "{customer_id: 1, created_at: 1}",
                "{merchant_id: hashed, created_at: 1}");
    }

    @AfterAll
    static void close() throws Exception {
        payments.close();
    }

    private static String workload(int lookups, int histories, int ranges) {
        return """
                -- weight: %s
                SELECT * FROM payments WHERE transaction_id = $1;
                -- weight: %s
                SELECT * FROM payments WHERE customer_id = 42 ORDER BY created_at DESC LIMIT 50;
                -- weight: %s
                SELECT * FROM payments WHERE merchant_id = $1 AND created_at >= '2025-03-01' AND created_at < '2025-03-08';
                -- weight: 10
                INSERT INTO payments VALUES ($1, $2, $3, now());
                """.formatted(lookups, histories, ranges);
    }

    /** Of lookups, histories and merchants' ranges. */
    private static List<Long> percentOnOneNode(Candidate candidate) {
        return List.of("transaction_id =", "customer_id =", "merchant_id =").stream()
                .map(words -> Math.round(100 * singleNodeShare(candidate, words)))
                .toList();
    }

    @Test
    void rangedTimeIsAWriteHotSpot() {
        Candidate time = candidate(given, "{created_at: 1}");
        assertThat(time.monotonicity()).isEqualTo(1);
        assertThat(time.hottestInsertShare()).isCloseTo(1, within(1e-6));
        assertThat(faults(time)).contains(Kind.INSERT_HOT_SPOT);
    }

    @Test
    void hashedTimeScattersAllThreeReads() {
        Candidate time = candidate(given, "{created_at: hashed}");
        assertThat(percentOnOneNode(time)).containsExactly(0L, 0L, 0L);
        assertThat(faults(time)).containsExactly(Kind.SCATTER);
        assertThat(given.tables().get(0).candidates()).last().isSameAs(time);
    }

    @Test
    void hashedTransactionIdIsEvenButScattersTwo() {
        Candidate id = candidate(given, "{transaction_id: hashed}");
        assertThat(id.forecast().nodes())
                .allSatisfy(node -> assertThat(node.rows()).isCloseTo(0.125, within(0.01)));
        assertThat(id.hottestInsertShare()).isLessThan(0.17);
        assertThat(percentOnOneNode(id)).containsExactly(100L, 0L, 0L);
    }

    @Test
    void aJumboCustomerIsCuredByASecondFieldAndNotByHashing() {
        assertThat(faults(candidate(given, "{customer_id: 1}"))).contains(Kind.JUMBO);
        assertThat(faults(candidate(given, "{customer_id: hashed}"))).contains(Kind.JUMBO);
        assertThat(candidate(given, "{customer_id: 1}").profile().mostNodes()).isEqualTo(6);
        assertThat(candidate(given, "{customer_id: 1}").findings())
                .anySatisfy(finding -> assertThat(finding.remedy()).contains("{customer_id: 1, created_at: 1}"));
        Candidate cured = candidate(given, "{customer_id: 1, created_at: 1}");
        assertThat(faults(cured)).doesNotContain(Kind.JUMBO, Kind.SKEW);
        assertThat(cured.forecast().nodes())
                .allSatisfy(node -> assertThat(node.rows()).isLessThan(0.13));
    }

    @Test
    void hashedMerchantWithTimeServesMerchants() {
        Candidate merchant = candidate(given, "{merchant_id: hashed, created_at: 1}");
        assertThat(percentOnOneNode(merchant).get(2)).isGreaterThan(90);
        assertThat(faults(merchant)).doesNotContain(Kind.JUMBO, Kind.SKEW);
    }

    @Test
    void theWinnerChangesWithTheWeights() throws Exception {
        assertWinner(workload(80, 5, 5), "transaction_id");
        assertWinner(workload(5, 80, 5), "customer_id");
        assertWinner(workload(5, 5, 80), "merchant_id");
    }

    private static void assertWinner(String workload, String firstField) throws Exception {
        Advice advice = payments.advise(workload, 4);
        Candidate best = advice.tables().get(0).candidates().get(0);
        assertThat(best.key().names()).first().isEqualTo(firstField);
        assertThat(advice.recommended().design().groups().get(0).key()).isEqualTo(best.key());
        assertThat(advice.tables().get(0).tradeOff()).isPresent();
    }

    @Test
    void aScatteredLookupEarnsAGlobalIndex() {
        assertThat(given.recommended().design().indexes()).isNotEmpty();
        assertThat(given.recommended().forecast().speedup())
                .isGreaterThan(given.recommended().speedupWithoutIndexes());
    }

    @Test
    void curvesRunFromTwoTo1024Nodes() {
        assertThat(candidate(given, "{transaction_id: hashed}").forecast().curve())
                .extracting(Forecast.Point::nodes)
                .containsExactly(2, 4, 8, 16, 32, 64, 128, 256, 512, 1024);
    }

    @Test
    void oneMoreNodeMovesItsShareUnderEveryPlacementButModulo() {
        List<PlacementComparison.Entry> entries = given.placements().get(0).entries();
        assertThat(entries).hasSize(7);
        assertThat(entries.subList(0, 6))
                .allSatisfy(entry -> assertThat(entry.movedShare()).isLessThan(0.35));
        assertThat(entries.get(6).movedShare()).isGreaterThan(0.65);
    }

    @Test
    void outputsAgree() {
        JsonNode json = AdviceJson.of(given);
        JsonNode candidates = json.at("/tables/0/candidates");
        assertThat(candidates)
                .hasSize(7)
                .allSatisfy(candidate -> assertThat(candidate.fieldNames())
                        .toIterable()
                        .contains(
                                "key",
                                "distinctValues",
                                "mostCommonValues",
                                "monotonicity",
                                "singleNodeShare",
                                "hottestInsertShare",
                                "speedup"));
        assertThat(candidates
                        .valueStream()
                        .map(candidate -> candidate.get("speedup").asDouble())
                        .toList())
                .isSortedAccordingTo(Comparator.reverseOrder());
        assertThat(json.at("/tables/0/rows").asLong()).isEqualTo(12_000);
        assertThat(DesignFile.parse(json.get("design").toString()))
                .isEqualTo(DesignFile.parse(DesignText.render(given)))
                .isEqualTo(given.recommended().design());
        assertThat(Summary.render(given)).startsWith("Recommendation: shard payments by {");
    }

    @Test
    void aMistypedKeyIsRefusedWithTheNearestField() {
        assertThatThrownBy(() -> payments.advise("", 4, "{custmer_id: 1}"))
                .isInstanceOfSatisfying(
                        ShardwrightException.class,
                        refusal -> assertThat(refusal.remedy()).hasValue("Did you mean customer_id?"));
    }
}
