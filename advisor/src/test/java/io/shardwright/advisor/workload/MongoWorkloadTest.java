package io.shardwright.advisor.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.shardwright.advisor.mongo.Recorded;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Loaded;
import io.shardwright.advisor.workload.read.Workloads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.bson.BsonDocument;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MongoWorkloadTest {
    @TempDir
    static Path folder;

    private static Dataset data;

    @BeforeAll
    static void load() throws IOException {
        Path export = Files.createDirectory(folder.resolve("export"));
        Files.write(
                export.resolve("payments.json"),
                Recorded.documents("payments.jsonl.gz").stream()
                        .limit(20)
                        .map(BsonDocument::toJson)
                        .toList());
        Files.writeString(export.resolve("customers.json"), "{\"_id\": \"C1\", \"name\": \"Ada\"}");
        data = Loaded.from(export);
    }

    @AfterAll
    static void close() {
        data.close();
    }

    private static Workload read(Path... files) {
        return Workloads.read(List.of(files), data, step -> {});
    }

    private static Workload read(String text) throws IOException {
        return read(Files.writeString(folder.resolve("workload.json"), text));
    }

    @ParameterizedTest
    @ValueSource(strings = {"mongod.log.gz", "mongos.log.gz", "system.profile.jsonl.gz"})
    void countsEachRecordedOperationOnce(String name) {
        Workload workload = read(Recorded.path(name));
        assertThat(workload.patterns())
                .extracting(QueryPattern::text, QueryPattern::weight)
                .containsExactly(
                        tuple("payments.find({transaction_id: ?})", 450.0),
                        tuple("payments.find({customer_id: ?})", 375.0),
                        tuple("payments.updateOne({transaction_id: ?}, {$set: {status: ?}})", 330.0),
                        tuple("payments.find({merchant_id: ?, created_at: {$gte: ?, $lt: ?}})", 225.0),
                        tuple("payments.insertOne({...})", 100.0),
                        tuple("payments.updateOne({transaction_id: ?}, {$set: {customer_id: ?}})", 20.0));
        assertThat(workload.patterns().get(1).limit()).isEqualTo(50);
        assertThat(workload.patterns().get(1).samples().get(0).share()).isBetween(0.08, 0.16);
        assertThat(workload.patterns().get(5).accesses().get(0).changedFields()).containsExactly("customer_id");
        assertThat(workload.unread()).allMatch(Workload.Unread::harmless);
    }

    @Test
    void sampledQueriesLackInserts() {
        Workload workload =
                read(Recorded.path("sampledQueries.jsonl.gz"), Recorded.path("sampledQueriesDiff.jsonl.gz"));
        assertThat(workload.patterns())
                .extracting(QueryPattern::weight)
                .containsExactly(450.0, 375.0, 330.0, 225.0, 20.0);
        assertThat(workload.origins())
                .flatExtracting(Workload.Origin::caveats)
                .singleElement()
                .asString()
                .contains("inserts");
    }

    @Test
    void readsAHandWrittenList() throws IOException {
        Workload workload = read("""
                // As the shell spells it.
                [
                  {weight: 50, find: 'payments', filter: {_id: ObjectId("677487ff821c2b3459000000")}},
                  {"weight": "30%", "command": {"aggregate": "payments", "pipeline": [
                      {"$match": {"customer_id": "?"}},
                      {"$lookup": {"from": "customers", "localField": "customer_id", "foreignField": "_id", "as": "c"}}]}},
                  {weight: 5, transaction: [
                      {update: "payments", updates: [{q: {customer_id: "?who"}, u: {$set: {billing: {}}}, multi: true}]},
                      {delete: "customers", deletes: [{q: {_id: "?who"}, limit: 1}]}]},
                  {weight: 1, find: "refunds"},
                ]""");
        assertThat(workload.patterns()).extracting(QueryPattern::weight).containsExactly(50.0, 30.0, 5.0, 5.0);
        assertThat(workload.patterns().get(0).samples())
                .extracting(QueryPattern.Sample::count)
                .containsExactly(1);
        assertThat(workload.patterns().get(1).samples()).isEmpty();
        assertThat(workload.patterns().get(1).joins())
                .containsExactly(new QueryPattern.Join(0, "customer_id", 1, "_id"));
        Access update = workload.patterns().get(2).accesses().get(0);
        assertThat(update.changedFields()).containsExactlyInAnyOrder("billing", "billing.country", "billing.zip");
        assertThat(update.broadcasts()).isTrue();
        assertThat(workload.transactions().get(0).sameValues())
                .containsExactly(Set.of(new Transaction.Use(2, 0, "customer_id"), new Transaction.Use(3, 0, "_id")));
        assertThat(workload.unread()).flatExtracting(Workload.Unread::examples).containsExactly("find on refunds");
    }

    @Test
    void aDamagedLineSpoilsOnlyItself() throws IOException {
        String line = "{\"op\":\"query\",\"ns\":\"shop.payments\",\"command\":{\"find\":\"payments\",\"filter\":%s}}\n";
        Workload workload = read(line.formatted("{}") + line.substring(0, 40) + "\n"
                + line.formatted("{\"a\":".repeat(5_000)) + line.formatted("7") + line.formatted("{}"));
        assertThat(workload.totalWeight()).isEqualTo(2);
        assertThat(workload.unread()).extracting(Workload.Unread::count).containsExactly(2L, 1L);
    }

    @Test
    void aSlipInAListIsNamed() {
        assertThatThrownBy(() -> read("[{weight: 1, find: 'payments'},\n{weight: 2, find 'payments'}]"))
                .hasMessageContaining("line 2");
        assertThatThrownBy(() -> read("{weight: -1, find: 'payments'}")).hasMessageContaining("weight \"-1\"");
        assertThatThrownBy(() -> read("{\"operations\": []}")).hasMessageContaining("[operations]");
    }
}
