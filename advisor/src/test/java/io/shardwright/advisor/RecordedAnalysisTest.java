package io.shardwright.advisor;

import static io.shardwright.advisor.Scenario.candidate;
import static io.shardwright.advisor.Scenario.faults;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Finding.Kind;
import io.shardwright.advisor.mongo.Recorded;
import io.shardwright.advisor.output.Summary;
import io.shardwright.advisor.source.LoadOptions;
import io.shardwright.core.key.ShardKey;
import java.util.List;
import org.bson.BsonDocument;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Compares the advisor with what MongoDB's analyzeShardKey said of the same collection and queries. */
class RecordedAnalysisTest {
    private static final List<BsonDocument> RECORDED = Recorded.documents("analyze-shard-key.jsonl.gz");

    private static Advice advice;

    @BeforeAll
    static void advise() {
        List<ShardKey> keys = RECORDED.stream()
                .map(line -> ShardKey.parse(line.getDocument("key").toJson()))
                .toList();
        advice = Advisor.advise(
                new AdviceRequest(
                        Recorded.path("payments.archive.gz").toString(),
                        LoadOptions.DEFAULTS,
                        List.of(Recorded.path("system.profile.jsonl.gz")),
                        List.of(),
                        new Question(keys, 4)),
                step -> {});
    }

    @Test
    void countsAndMonotonicityEqualMongoDbs() {
        List<BsonDocument> analyzed =
                RECORDED.stream().filter(line -> line.containsKey("result")).toList();
        assertThat(analyzed).hasSize(17).allSatisfy(line -> {
            Candidate ours = candidate(advice, line.getDocument("key").toJson());
            BsonDocument theirs = line.getDocument("result").getDocument("keyCharacteristics");
            assertThat(ours.profile().distinctValues().value())
                    .isEqualTo(theirs.getNumber("numDistinctValues").longValue());
            List<Long> frequencies = theirs.getArray("mostCommonValues").stream()
                    .map(value -> value.asDocument().getNumber("frequency").longValue())
                    .toList();
            assertThat(ours.profile().mostCommonValues())
                    .extracting(value -> value.frequency().value())
                    .startsWith(frequencies.toArray(Long[]::new));
            BsonDocument monotonicity = theirs.getDocument("monotonicity");
            if (monotonicity.containsKey("recordIdCorrelationCoefficient")) {
                assertThat(ours.monotonicity())
                        .isCloseTo(
                                monotonicity
                                        .getNumber("recordIdCorrelationCoefficient")
                                        .doubleValue(),
                                within(0.001));
            }
        });
    }

    @Test
    void aCoefficientThatLooksMonotonicIsOnlyOneMissingValue() {
        Candidate coupon = candidate(advice, "{coupon_code: 1}");
        assertThat(coupon.monotonicity()).isGreaterThan(0.7);
        assertThat(coupon.hottestInsertShare()).isBetween(0.84, 0.95);
        assertThat(coupon.profile().missingShare()).isCloseTo(0.85, within(0.001));
        assertThat(faults(coupon)).contains(Kind.JUMBO, Kind.MISSING_VALUES);
    }

    @Test
    void aCoefficientThatLooksHarmlessHidesAHotSpot() {
        Candidate currency = candidate(advice, "{currency: 1, created_at: 1}");
        assertThat(currency.monotonicity()).isLessThan(0.4);
        assertThat(currency.hottestInsertShare()).isGreaterThan(0.5);
        assertThat(faults(currency)).contains(Kind.INSERT_HOT_SPOT);
    }

    @Test
    void anArrayCannotBeAKeyAndAUniqueIndexMustBeginWithIt() {
        assertThat(faults(candidate(advice, "{tags: 1}"))).containsExactly(Kind.UNUSABLE_FIELD);
        assertThat(faults(candidate(advice, "{customer_id: 1, transaction_id: 1}")))
                .contains(Kind.UNIQUE_CONSTRAINT, Kind.MUTABLE);
        assertThat(faults(candidate(advice, "{transaction_id: hashed}"))).containsExactly(Kind.SCATTER);
    }

    @Test
    void theRecommendationComesWithItsCommands() {
        assertThat(Summary.render(advice))
                .contains(
                        "db.getSiblingDB(\"shop\").getCollection(\"payments\").createIndex({\"transaction_id\": \"hashed\"})")
                .contains("sh.shardCollection(\"shop.payments\", {\"transaction_id\": \"hashed\"})");
    }
}
