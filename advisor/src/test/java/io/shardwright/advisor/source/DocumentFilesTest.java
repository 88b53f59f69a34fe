package io.shardwright.advisor.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.advisor.file.InputFile;
import io.shardwright.advisor.mongo.Recorded;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DocumentFilesTest {
    private static final List<String> AWKWARD = List.of(
            "{_id: 1, v: 'b', n: 1, at: {$date: -5}, u: UUID('3b241101-e2bb-4255-8caf-4136c566a962'), items: [{sku: 1}]}",
            "{_id: 2, v: 7, n: 2.5, at: {$date: 1700000000120}, flag: true, price: NumberDecimal('1.50')}",
            "{_id: 3, v: ObjectId('677487ff821c2b3459000000'), n: null, a: {b: {c: 'a text of more than twelve bytes'}}}",
            "{_id: 4, v: 7.0}",
            "{_id: 5, v: Timestamp(1, 2)}",
            "{_id: 6, v: {$date: 0}}",
            "{_id: 7, v: -0.5}",
            "{_id: 8}");

    @TempDir
    Path folder;

    @Test
    void anArchiveAndAnExportHoldTheSameDocuments() throws SQLException {
        try (Dataset archive = Loaded.from(Recorded.path("payments.archive.gz"))) {
            DataTable payments = archive.tables().get(0);
            assertThat(archive.target()).isEqualTo(Target.MONGODB);
            assertThat(payments.name()).isEqualTo(new TableName("shop", "payments"));
            assertThat(payments.rows()).isEqualTo(20_000);
            assertThat(payments.bytes() / payments.rows()).isEqualTo(257);
            assertThat(payments.uniqueKeys())
                    .extracting(DataTable.Index::name)
                    .containsExactly("_id_", "transaction_id_1");
            assertThat(payments.field("tags").orElseThrow().array()).isTrue();
            Map<String, List<String>> content = Loaded.content(archive);
            assertThat(content.get("created_at INSTANT"))
                    .startsWith("2025-01-01T00:10:39.213Z", "2025-01-01T00:12:15.460Z");
            assertThat(content.get("billing.zip TEXT")).startsWith("10212", "10456");
            assertThat(content.equals(Loaded.content(Recorded.path("payments.jsonl.gz"))))
                    .isTrue();
        }
    }

    @Test
    void everySpellingOfDocumentsGivesTheSameValues() throws IOException, SQLException {
        Path dump = Files.createDirectories(folder.resolve("dump/shop"));
        try (OutputStream bson = Files.newOutputStream(dump.resolve("c.bson"))) {
            for (String document : AWKWARD) {
                RawBsonDocument raw = RawBsonDocument.parse(document);
                bson.write(raw.getByteBuffer().array(), 0, raw.getByteBuffer().remaining());
            }
        }
        Files.writeString(dump.resolve("c.metadata.json"), "{\"indexes\": []}");
        Map<String, List<String>> dumped = Loaded.content(folder.resolve("dump"));
        assertThat(dumped.get("n DOUBLE")).startsWith("1.0", "2.5", "null");
        assertThat(dumped.get("at INSTANT")).startsWith("1969-12-31T23:59:59.995Z", "2023-11-14T22:13:20.120Z");
        assertThat(dumped.get("u UUID")).startsWith("3b241101-e2bb-4255-8caf-4136c566a962");
        assertThat(dumped.get("a.b.c TEXT")).contains("a text of more than twelve bytes");
        assertThat(dumped).containsKey("items.sku OTHER");

        assertThat(Loaded.content(export(JsonMode.RELAXED, "", "\n", ""))).isEqualTo(dumped);
        assertThat(Loaded.content(export(JsonMode.EXTENDED, "\uFEFF", "\r\n\r\n", "")))
                .isEqualTo(dumped);
        assertThat(Loaded.content(export(JsonMode.RELAXED, "[", ",\n", "]"))).isEqualTo(dumped);
    }

    @Test
    void aFieldOfMixedTypesSortsAsInMongoDb() throws IOException, SQLException {
        try (Dataset data = Loaded.from(export(JsonMode.EXTENDED, "", "\n", ""))) {
            DataTable table = data.tables().get(0);
            Field mixed = table.field("v").orElseThrow();
            assertThat(Loaded.values(data, table, mixed, mixed.column() + " NULLS FIRST"))
                    .containsExactly(
                            "null",
                            "-0.5",
                            "7",
                            "7",
                            "b",
                            "677487ff821c2b3459000000",
                            "1970-01-01T00:00:00Z",
                            "{\"$timestamp\": {\"t\": 1, \"i\": 2}}");
        }
    }

    @Test
    void aFieldThatAppearsLateIsRead() throws IOException, SQLException {
        Path file = Files.write(
                folder.resolve("events.jsonl"),
                IntStream.range(0, 30_000)
                        .mapToObj(row -> row < 29_999 ? "{\"id\": " + row + "}" : "{\"at\": \"2025-03-01T10:00:00Z\"}")
                        .toList());
        Map<String, List<String>> content = Loaded.content(file);
        assertThat(content.get("id INTEGER")).hasSize(30_000).endsWith("29998", "null");
        assertThat(content.get("at INSTANT")).endsWith("null", "2025-03-01 10:00:00+00");
    }

    @Test
    void plainJsonGetsTheTypesThatItCannotSpell() throws IOException, SQLException {
        assertThat(Loaded.content(
                        Files.writeString(folder.resolve("t.json"), "{\"id\": 7.0, \"day\": \"31.01.2025\"}")))
                .isEqualTo(Map.of("id INTEGER", List.of("7"), "day DATE", List.of("2025-01-31")));
    }

    @Test
    void aMapWithEndlessNamesIsCutShort() throws IOException {
        Path file = Files.write(
                folder.resolve("events.jsonl"),
                IntStream.range(0, 1_000)
                        .mapToObj("{\"counts\": {\"user%d\": 1}, \"id\": 1}"::formatted)
                        .toList());
        try (Dataset data = Loaded.from(file)) {
            assertThat(data.tables().get(0).fields()).hasSize(DocumentTable.MOST_NESTED_NAMES + 2);
            assertThat(data.origin().notes()).singleElement().asString().contains("left out");
        }
    }

    @Test
    void damageIsNamed() throws IOException {
        assertRefused(Files.writeString(folder.resolve("cut.json"), "{\"a\": 1}\n{\"a\": 2}\n{\"a\":"), "line 3");
        assertRefused(Files.writeString(folder.resolve("id.json"), "{\"a\": 1}\n{\"a\": {\"$oid\": \"x\"}}"), "line 2");
        assertRefused(Files.writeString(folder.resolve("deep.json"), "{\"a\":".repeat(100_000)), "nesting depth");
        assertRefused(Files.writeString(folder.resolve("wrapped.json"), "{\"rows\": [{\"a\": 1}]}"), "rows inside it");
        assertRefused(Files.writeString(folder.resolve("text.bson"), "not BSON at all"), "not valid BSON");
        try (InputStream archive =
                InputFile.of(Recorded.path("payments.archive.gz")).open()) {
            assertRefused(Files.write(folder.resolve("cut.archive"), archive.readNBytes(50_000)), "cut short");
        }
    }

    private static void assertRefused(Path file, String cause) {
        assertThatThrownBy(() -> Loaded.from(file))
                .isInstanceOf(ShardwrightException.class)
                .hasMessageContaining(file.getFileName().toString())
                .hasMessageContaining(cause);
    }

    private Path export(JsonMode mode, String start, String between, String end) throws IOException {
        JsonWriterSettings settings =
                JsonWriterSettings.builder().outputMode(mode).build();
        return Files.writeString(
                folder.resolve("c.json"),
                AWKWARD.stream()
                        .map(document -> BsonDocument.parse(document).toJson(settings))
                        .collect(Collectors.joining(between, start, end)));
    }
}
