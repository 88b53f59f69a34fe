package io.shardwright.advisor.source;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TabularFilesTest {
    private static final String CLEAN = """
            order_id,zip,amount,day,note
            1,01234,1250.5,2025-01-31,"a, b"
            2000,99999,3,2025-02-01,
            """;
    private static final Map<String, List<String>> CONTENT = Map.of(
            "order_id INTEGER", List.of("1", "2000"),
            "zip TEXT", List.of("01234", "99999"),
            "amount DECIMAL", List.of("1250.5", "3"),
            "day DATE", List.of("2025-01-31", "2025-02-01"),
            "note TEXT", List.of("a, b", "null"));

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                CLEAN,
                "order_id,zip,amount,day,note\r\n1,01234,1250.5,2025-01-31,\"a, b\",\n2000,99999,3,2025-02-01,\r\n",
                "\uFEFForder_id,zip,amount,day,note\r\n1,01234,1250.5,2025-01-31,\"a, b\"\r\n\r\n2000,99999,3,2025-02-01,NULL\r\n",
                "sep=;\nOrder ID;ZIP;Amount;Day;Note\n1;01234;1.250,50;31.01.2025;a, b\n;;;;\n2000;99999;3,00;01.02.2025;\n",
                "Orders of 2025,,,,\n\norder_id,zip,amount,day,note,\n1,01234,\"1,250.50\",1/31/2025,\"a, b\",\n\"2,000\",99999,3,2/1/2025\n",
                "Orders\norder_id\tzip\tamount\tday\tnote\n 1 \t01234\t1250.5\tJan 31, 2025\ta, b\n2000\t99999\t3\tFeb 1, 2025\t\\N\n"
            })
    void readsAFileAsPeopleSaveIt(String text) throws IOException, SQLException {
        assertThat(Loaded.content(Files.writeString(folder.resolve("it's [1].csv"), text)))
                .isEqualTo(CONTENT);
    }

    @Test
    void aLateValueOfAnotherTypeIsKept() throws IOException, SQLException {
        String rows =
                IntStream.range(0, 5_000).mapToObj("%1$d,%1$d,\n"::formatted).collect(Collectors.joining());
        Map<String, List<String>> content =
                Loaded.content(Files.writeString(folder.resolve("t.csv"), "a,b,c\n" + rows + "x,0.5,2025-01-01\n"));
        assertThat(content.get("a TEXT")).endsWith("4999", "x");
        assertThat(content.get("b DECIMAL")).endsWith("4999", "0.5");
        assertThat(content.get("c DATE")).endsWith("null", "2025-01-01");
    }

    @Test
    void aMissingNumberIsNullAndAStrayWordIsNamed() throws IOException, SQLException {
        String rows =
                IntStream.range(0, 20).mapToObj("%1$d,%1$d,NA\n"::formatted).collect(Collectors.joining());
        try (Dataset data = Loaded.from(
                Files.writeString(folder.resolve("t.csv"), "id,n,region\n" + rows + "20,n/a,NA\nTotal,#REF!,\n"))) {
            assertThat(Loaded.content(data).get("n INTEGER")).endsWith("19", "null", "null");
            assertThat(Loaded.content(data).get("region TEXT")).startsWith("NA");
            assertThat(data.origin().notes())
                    .singleElement()
                    .asString()
                    .contains("column id is read as text", "\"Total\"");
        }
    }

    @Test
    void ambiguousDatesAreNotGuessed() throws IOException {
        try (Dataset data =
                Loaded.from(Files.writeString(folder.resolve("t.csv"), "id,day\n1,01/02/2025\n2,03/02/2025\n"))) {
            assertThat(data.tables().get(0).field("day").orElseThrow().obstacle())
                    .get()
                    .asString()
                    .contains("day/month or month/day");
        }
    }

    @Test
    void aFolderHoldsTablesAndTheirParts() throws IOException, SQLException {
        try (OutputStream zipped = new GZIPOutputStream(Files.newOutputStream(folder.resolve("Orders.csv.gz")))) {
            zipped.write(CLEAN.getBytes(UTF_8));
        }
        Files.writeString(folder.resolve("README.md"), "Not data");
        Path events = Files.createDirectory(folder.resolve("events"));
        try (Scratch writer = new Scratch()) {
            for (int part = 0; part < 2; part++) {
                writer.execute(
                        "COPY (SELECT %d AS id, {city: 'Oslo', geo: {zone: 7}} AS place, [1] AS tags, TIMESTAMPTZ '2025-01-01 01:00:00+01' AS at) TO %s"
                                .formatted(
                                        9 - part,
                                        Scratch.literal(events.resolve("part-" + part + ".parquet")
                                                .toString())));
            }
        }
        try (Dataset data = Loaded.from(folder)) {
            assertThat(data.target()).isEqualTo(Target.POSTGRES);
            assertThat(Loaded.content(data)).isEqualTo(CONTENT);
            assertThat(Loaded.table(data, "orders").bytes()).isBetween(40L, 120L);
            DataTable table = Loaded.table(data, "events");
            assertThat(Loaded.values(data, table, "id")).containsExactly("9", "8");
            assertThat(Loaded.values(data, table, "place.geo.zone")).containsExactly("7", "7");
            assertThat(Loaded.values(data, table, "at")).containsOnly("2025-01-01 00:00:00+00");
            assertThat(table.field("tags").orElseThrow().array()).isTrue();
        }
        try (Dataset data = Sources.load(folder.toString(), new LoadOptions(null, "events.id", 1), step -> {})) {
            assertThat(Loaded.values(data, Loaded.table(data, "events"), "id")).containsExactly("8", "9");
        }
        assertThatThrownBy(() -> Sources.load(folder.toString(), new LoadOptions(null, "created", 1), step -> {}))
                .hasMessageContaining("no table has a field created");
    }

    @Test
    void whatCannotBeReadIsNamed() throws IOException {
        assertRefused("".getBytes(UTF_8), "is empty");
        assertRefused("1,2,x\n3,4,y\n".getBytes(UTF_8), "has no header");
        assertRefused("id,ID\n1,2\n".getBytes(UTF_8), "two columns named id");
        assertRefused("a,b\n1,2\n3,4\n5,6,7\n".getBytes(UTF_8), "starts with \"5\" has more than 2 cells");
        assertRefused("a,b\n1,café au lait\n".getBytes(ISO_8859_1), "utf-8");
        assertRefused(CLEAN.getBytes(UTF_16), "not UTF-8");
        assertThatThrownBy(() -> Loaded.from(folder.resolve("user:secret@host")))
                .message()
                .doesNotContain("secret");
    }

    private void assertRefused(byte[] content, String cause) throws IOException {
        Path file = Files.write(folder.resolve("t.csv"), content);
        assertThatThrownBy(() -> Loaded.from(file))
                .isInstanceOf(ShardwrightException.class)
                .hasMessageContaining(cause);
    }
}
