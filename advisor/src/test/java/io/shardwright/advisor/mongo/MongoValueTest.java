package io.shardwright.advisor.mongo;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.bson.BsonArray;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt64;
import org.bson.types.Decimal128;
import org.junit.jupiter.api.Test;

class MongoValueTest {
    @Test
    void hashesAsMongoDbDoes() {
        List<BsonDocument> vectors = Recorded.documents("hash-vectors.jsonl");
        assertThat(vectors)
                .hasSize(93)
                .allSatisfy(vector -> assertThat(MongoHash.of(vector.get("value")))
                        .isEqualTo(vector.getInt64("hash").getValue()));
    }

    @Test
    void sortsByTypeAndThenByValue() {
        List<MongoValue> ascending =
                BsonArray.parse("""
                [MinKey(), null, NaN, -Infinity, -1, 0.5, NumberDecimal("0.6"), 9007199254740992.0,
                 NumberLong("9007199254740993"), "", "Z", "a", "\\uFFFD", "\\uD83D\\uDE00", {}, {b: 1}, {a: "x"}, [1], [1, 2],
                 BinData(5, "AQ=="), BinData(0, "AAA="), ObjectId("000000000000000000000001"),
                 ObjectId("800000000000000000000000"), false, true, {$date: -1}, {$date: 1}, Timestamp(1, 1), MaxKey()]
                """).stream().map(MongoValue::new).toList();
        for (int left = 0; left < ascending.size(); left++) {
            for (int right = 0; right < ascending.size(); right++) {
                assertThat(Integer.signum(ascending.get(left).compareTo(ascending.get(right))))
                        .as("%s and %s", ascending.get(left), ascending.get(right))
                        .isEqualTo(Integer.compare(left, right));
            }
        }
    }

    @Property(seed = "1", tries = 200)
    void aNumberIsOneValueInEveryType(@ForAll int number) {
        MongoValue whole = new MongoValue(new BsonInt64(number));
        assertThat(List.of(
                        new MongoValue(new BsonDouble(number)),
                        new MongoValue(new BsonDecimal128(
                                new Decimal128(BigDecimal.valueOf(number).setScale(2))))))
                .allSatisfy(other -> {
                    assertThat(other).isEqualTo(whole).hasSameHashCodeAs(whole);
                    assertThat(MongoHash.of(other.bson())).isEqualTo(MongoHash.of(whole.bson()));
                });
    }
}
