package io.shardwright.advisor.mongo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoCollection;
import io.shardwright.advisor.Advisor;
import io.shardwright.advisor.Question;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.LoadOptions;
import io.shardwright.advisor.source.Loaded;
import io.shardwright.advisor.source.Sources;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.advisor.workload.read.Workloads;
import io.shardwright.core.key.ShardKey;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.Document;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks the advisor against the mongod, mongodump, mongorestore and mongoexport on the PATH. */
class MongodSuite {
    @TempDir
    static Path folder;

    private static Mongod mongod;
    private static Dataset live;

    @BeforeAll
    static void start() throws Exception {
        mongod = new Mongod(folder);
        mongod.tool(
                "mongorestore",
                "--gzip",
                "--maintainInsertionOrder",
                "--archive=" + Recorded.path("payments.archive.gz"));
        // analyzeShardKey would judge {customer_id: 1} by this index, and so by descending time within a customer.
        mongod.run("shop", "{dropIndexes: 'payments', index: 'customer_id_1_created_at_-1'}");
        live = load(mongod.url("shop"), LoadOptions.DEFAULT_SAMPLE_ROWS);
    }

    @AfterAll
    static void stop() {
        if (live != null) {
            live.close();
        }
        if (mongod != null) {
            mongod.close();
        }
    }

    private static Dataset load(String source, long rows) {
        return Sources.load(source, new LoadOptions(null, null, rows), step -> {});
    }

    private static Candidate judge(Dataset data, String key) {
        Advice advice = Advisor.advise(data, Workload.NONE, new Question(List.of(ShardKey.parse(key)), 4), step -> {});
        return advice.tables().get(0).candidates().get(0);
    }

    @Test
    void theServerAndAllItsExportsAgree() throws Exception {
        mongod.tool("mongodump", "--db=shop", "--collection=payments", "--gzip", "--out=" + folder.resolve("dump"));
        mongod.tool("mongodump", "--db=shop", "--archive=" + folder.resolve("archive"));
        mongod.tool(
                "mongoexport",
                "--db=shop",
                "--collection=payments",
                "--jsonFormat=canonical",
                "--out=" + folder.resolve("canonical.json"));
        mongod.tool(
                "mongoexport",
                "--db=shop",
                "--collection=payments",
                "--jsonArray",
                "--pretty",
                "--out=" + folder.resolve("array.json"));
        Map<String, List<String>> content = Loaded.content(live);
        assertThat(content.get("_id OBJECT_ID")).hasSize(20_000);
        for (String name : List.of("dump", "archive", "canonical.json", "array.json")) {
            assertThat(Loaded.content(folder.resolve(name)).equals(content))
                    .as(name)
                    .isTrue();
        }
        assertThat(live.tables().get(0).uniqueKeys())
                .extracting(DataTable.Index::name)
                .containsExactly("_id_", "transaction_id_1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{customer_id: 1}",
                "{merchant_id: 'hashed'}",
                "{created_at: 1}",
                "{amount: 1}",
                "{'billing.country': 1, coupon_code: 1}"
            })
    void profilesAKeyAsAnalyzeShardKeyDoes(String key) {
        mongod.client().getDatabase("shop").getCollection("payments").createIndex(Document.parse(key));
        Document theirs = mongod.run(
                        "admin", "{analyzeShardKey: 'shop.payments', key: " + key + ", readWriteDistribution: false}")
                .get("keyCharacteristics", Document.class);
        Candidate ours = judge(live, key);
        assertThat(ours.profile().distinctValues().value()).isEqualTo(theirs.getLong("numDistinctValues"));
        assertThat(ours.profile().mostCommonValues().stream()
                        .map(value -> value.frequency().value()))
                .startsWith(theirs.getList("mostCommonValues", Document.class).stream()
                        .map(value -> value.getLong("frequency"))
                        .toArray(Long[]::new));
        if (!key.contains("hashed")) {
            assertThat(ours.monotonicity())
                    .isCloseTo(
                            theirs.getEmbedded(List.of("monotonicity", "recordIdCorrelationCoefficient"), Double.class),
                            within(0.01));
        }
    }

    /** One budget has the collection scanned, and the other has documents drawn from it. */
    @ParameterizedTest
    @ValueSource(longs = {5_000, 900})
    void samplesWithinItsBudgetAndInOrder(long budget) throws SQLException {
        try (Dataset sample = load(mongod.url("shop.payments"), budget)) {
            DataTable table = sample.tables().get(0);
            assertThat(table.rows()).isEqualTo(20_000);
            assertThat(table.loadedRows()).isBetween(budget * 9 / 10, budget * 11 / 10);
            assertThat(table.bytes() / table.rows()).isBetween(250L, 265L);
            assertThat(Loaded.content(sample).get("_id OBJECT_ID")).isSorted().doesNotHaveDuplicates();
            assertThat(judge(sample, "{transaction_id: 1}")
                            .profile()
                            .distinctValues()
                            .value())
                    .isEqualTo(20_000);
        }
    }

    @Test
    void hashesAndSortsAsTheServerDoes() {
        Random random = new Random(1);
        List<BsonValue> values = Stream.<BsonValue>generate(() -> value(random, 2))
                .filter(value -> !value.isArray())
                .limit(2_000)
                .toList();
        MongoCollection<BsonDocument> collection =
                mongod.client().getDatabase("other").getCollection("values", BsonDocument.class);
        collection.insertMany(
                values.stream().map(value -> new BsonDocument("v", value)).toList());
        List<BsonDocument> sorted = collection
                .aggregate(List.of(
                        BsonDocument.parse("{$sort: {v: 1}}"),
                        BsonDocument.parse("{$set: {hash: {$toHashedIndexKey: '$v'}}}")))
                .into(new ArrayList<>());
        assertThat(sorted)
                .hasSize(2_000)
                .allSatisfy(row -> assertThat(MongoHash.of(row.get("v")))
                        .isEqualTo(row.getInt64("hash").getValue()));
        assertThat(sorted.stream().map(row -> new MongoValue(row.get("v")))).isSorted();
    }

    private static BsonValue value(Random random, int depth) {
        return switch (random.nextInt(depth == 0 ? 4 : 6)) {
            case 0 -> new BsonInt32(random.nextInt(20) - 10);
            case 1 -> new BsonInt64(random.nextLong());
            case 2 -> new BsonDouble(random.nextGaussian() * Math.pow(10, random.nextInt(22)));
            case 3 ->
                new BsonString(List.of("a", "B", "é", "\uFFFD", "😀")
                        .get(random.nextInt(5))
                        .repeat(random.nextInt(3)));
            case 4 -> new BsonDocument(random.nextBoolean() ? "a" : "b", value(random, depth - 1));
            default -> new BsonArray(List.of(value(random, depth - 1), value(random, depth - 1)));
        };
    }

    @Test
    void readsTheServersOwnLogAndProfile() throws Exception {
        MongoCollection<Document> accounts = mongod.client().getDatabase("bank").getCollection("accounts");
        accounts.insertMany(List.of(Document.parse("{_id: 1, n: 0}"), Document.parse("{_id: 2, n: 0}")));
        mongod.run("bank", "{profile: 2, slowms: -1}");
        try (ClientSession session = mongod.client().startSession()) {
            for (int run = 0; run < 5; run++) {
                session.startTransaction();
                accounts.find(session, Document.parse("{_id: 1}")).first();
                accounts.updateOne(session, Document.parse("{_id: 1}"), Document.parse("{$inc: {n: 1}}"));
                session.commitTransaction();
                accounts.deleteMany(Document.parse("{n: {$lt: 0}}"));
                accounts.findOneAndUpdate(Document.parse("{_id: 2}"), Document.parse("{$set: {n: 1}}"));
                accounts.insertOne(new Document("_id", 10 + run));
            }
        }
        try (Dataset bank = load(mongod.url("bank"), 1_000)) {
            mongod.run("bank", "{profile: 0, slowms: 100}");
            mongod.tool(
                    "mongoexport",
                    "--db=bank",
                    "--collection=system.profile",
                    "--out=" + folder.resolve("profile.json"));
            for (Path file : List.of(mongod.log(), folder.resolve("profile.json"))) {
                Workload workload = Workloads.read(List.of(file), bank, step -> {});
                assertThat(workload.patterns())
                        .as("%s", file)
                        .filteredOn(pattern -> !pattern.text().contains("insertMany"))
                        .extracting(pattern -> pattern.text().replaceFirst("\\(.*", ""), QueryPattern::weight)
                        .containsExactlyInAnyOrder(
                                tuple("accounts.find", 5.0),
                                tuple("accounts.updateOne", 5.0),
                                tuple("accounts.deleteMany", 5.0),
                                tuple("accounts.findOneAndUpdate", 5.0),
                                tuple("accounts.insertOne", 5.0));
            }
            assertThat(Workloads.read(List.of(mongod.log()), bank, step -> {}).transactions())
                    .extracting(
                            transaction -> transaction.weight(),
                            transaction -> transaction.steps().size())
                    .containsExactly(tuple(5.0, 2));
        }
    }

    @Test
    void aFailedLoginShowsNoPassword() {
        assertThatThrownBy(() -> load(mongod.url("shop").replace("://", "://ada:hunter2@"), 1_000))
                .message()
                .contains("authenticat")
                .doesNotContain("hunter2");
        assertThatThrownBy(() -> load(mongod.url(""), 1_000)).hasMessageContaining("names no database");
    }
}
