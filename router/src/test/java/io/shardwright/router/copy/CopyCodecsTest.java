package io.shardwright.router.copy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Statement;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** The splitter and the writer, against what a live server does with the same bytes. */
class CopyCodecsTest {
    private static final List<String> COLUMNS = List.of("a", "b");
    private static final List<String> PIECES = List.of(
            "x", "7", "é", ",", ",", "\t", "|", "\"", "\"", "'", "\\", "\\", "\\N", "\\.", "\\101", "\\x41", "\\n",
            "\n", "\r", "\b", "D", "nil", " ", ".");

    private static EmbeddedPostgres server;
    private static Connection connection;
    private static CopyManager copies;

    @BeforeContainer
    static void start() throws IOException, SQLException {
        server = EmbeddedPostgres.builder().setLocaleConfig("locale", "C").start();
        connection = server.getPostgresDatabase().getConnection();
        copies = connection.unwrap(PGConnection.class).getCopyAPI();
        execute("CREATE TEMP TABLE t (n serial, a text DEFAULT 'default', b text DEFAULT 'default', c text, d text)");
    }

    @AfterContainer
    static void stop() throws IOException, SQLException {
        connection.close();
        server.close();
    }

    @Provide
    Arbitrary<String> inputOptions() {
        return Arbitraries.of(
                "",
                "(DELIMITER '|', NULL 'nil', DEFAULT 'D')",
                "(HEADER, NULL '7')",
                "CSV",
                "CSV HEADER NULL '7'",
                "(FORMAT csv, ESCAPE '\\')",
                "(FORMAT csv, QUOTE '''', ESCAPE '\"', DELIMITER '|', DEFAULT 'D')",
                "(FORMAT csv, NULL 'nil', FORCE_NULL (a), FORCE_NOT_NULL (b))",
                "(FORMAT csv, FORCE_NULL (a, b), FORCE_NOT_NULL (a), ENCODING 'latin1')");
    }

    @Provide
    Arbitrary<List<String>> values() {
        return Arbitraries.of(PIECES)
                .list()
                .ofMaxSize(3)
                .map(pieces -> String.join("", pieces))
                .list()
                .ofMaxSize(6);
    }

    /** The fields are raw, so that much of the data is malformed; then the server and the splitter must both say so. */
    @Property(tries = 4000, seed = "1")
    void readsAnyBytesAsTheServerDoes(
            @ForAll("inputOptions") String options, @ForAll("values") List<String> fields, @ForAll long seed)
            throws IOException, SQLException {
        Random random = new Random(seed);
        CopyFormat format = format("FROM STDIN " + options, COLUMNS);
        String lineBreak = List.of("\n", "\r\n", "\r").get(random.nextInt(3));
        StringBuilder text = new StringBuilder();
        for (int i = 0; i + 1 < fields.size(); i += 2) {
            String quote = format.csv && random.nextBoolean() ? Character.toString(format.quote) : "";
            text.append(quote + fields.get(i) + quote + Character.toString(format.delimiter) + fields.get(i + 1));
            text.append(i + 3 < fields.size() || random.nextBoolean() ? lineBreak : "");
            text.append(random.nextInt(12) == 0 ? "\\." + lineBreak : "");
        }
        assertSplitsAsTheServerDoes(options, text.toString().getBytes(format.charset), random);
    }

    @Property(tries = 100, seed = "2")
    void splitsTheBinaryFormat(@ForAll("values") List<String> values, @ForAll long seed)
            throws IOException, SQLException {
        byte[] data = copyOut(store(values, 2), "BINARY");
        assertSplitsAsTheServerDoes("BINARY", data, new Random(seed));
        assertSplitsAsTheServerDoes("BINARY", Arrays.copyOf(data, data.length - 3), new Random(seed));
        assertSplitsAsTheServerDoes("BINARY", Bytes.concat(data, data), new Random(seed));
    }

    @Property(tries = 600, seed = "3")
    void writesTheServersBytes(@ForAll("values") List<String> values, @ForAll long seed)
            throws IOException, SQLException {
        Random random = new Random(seed);
        List<String> choices = List.of(
                "",
                "(HEADER, DELIMITER '|', NULL 'nil')",
                "BINARY",
                "CSV HEADER",
                "CSV QUOTE '''' ESCAPE '\\' NULL 'x' FORCE QUOTE a",
                "(FORMAT csv, DELIMITER 'a', HEADER, FORCE_QUOTE *, ENCODING 'WIN1252')");
        String options = choices.get(random.nextInt(choices.size()));
        int width = 1 + random.nextInt(2);
        String query = store(values, width);
        CopyWriter writer = new CopyWriter(format("TO STDOUT " + options, COLUMNS.subList(0, width)));
        ByteArrayOutputStream written = new ByteArrayOutputStream();
        written.writeBytes(writer.header());
        for (List<String> row : rows(query)) {
            byte[] body = {0, (byte) width};
            for (String value : row) {
                byte[] bytes = value == null ? new byte[0] : value.getBytes(UTF_8);
                body = Bytes.concat(body, Ints.toByteArray(value == null ? -1 : bytes.length), bytes);
            }
            written.writeBytes(writer.row(body, 0, body.length));
        }
        written.writeBytes(writer.trailer());
        assertThat(written.toByteArray()).isEqualTo(copyOut(query, options));
    }

    @Example
    void aMatchedHeaderGainsTheAppendedColumns() throws IOException, SQLException {
        assertSplitsAsTheServerDoes("(FORMAT csv, HEADER match)", "a,b\r\n1,2\r\n".getBytes(UTF_8), new Random(0));
        assertThat(rows("SELECT a, b, c FROM t")).containsExactly(List.of("1", "2", "7"));
    }

    @Example
    void refusesAnEndlessRowBeforeItHasCome() {
        CopySplitter splitter = CopySplitter.of(format("FROM STDIN BINARY", COLUMNS), row -> {});
        byte[] data = Bytes.concat(CopyFormat.BINARY_HEADER, new byte[] {0, 2}, Ints.toByteArray(Integer.MAX_VALUE));
        assertThatThrownBy(() -> splitter.feed(data, 0, data.length)).hasMessageContaining("longer than 256 MB");
    }

    @Example
    void refusesTheOptionsThatTheServerRefuses() {
        for (String options : List.of(
                "(FORMAT xml)",
                "(DELIMITER 'ab')",
                "(DELIMITER 'a')",
                "(QUOTE 'x')",
                "CSV DELIMITER '\"'",
                "(colour)",
                "BINARY NULL ''",
                "(HEADER, HEADER)",
                "(HEADER match)",
                "CSV FORCE QUOTE z",
                "CSV NULL ','",
                "(DEFAULT 'x')")) {
            assertThatThrownBy(() -> copyOut("SELECT a, b FROM t", options))
                    .as(options)
                    .isInstanceOf(SQLException.class);
            assertThatThrownBy(() -> format("TO STDOUT " + options, COLUMNS))
                    .as(options)
                    .isInstanceOf(ShardwrightException.class);
        }
    }

    private static void assertSplitsAsTheServerDoes(String options, byte[] data, Random random)
            throws IOException, SQLException {
        List<List<String>> expected = load("a, b", options, data);
        List<List<String>> decoded = new ArrayList<>();
        ByteArrayOutputStream forwarded = new ByteArrayOutputStream();
        CopySplitter splitter = CopySplitter.of(format("FROM STDIN " + options, COLUMNS), row -> {
            String second = text(row, 1);
            decoded.add(Arrays.asList(text(row, 0), second));
            row.writeTo(forwarded, Arrays.asList(new byte[] {'7'}, null));
        });
        try {
            for (int offset = 0, length; offset < data.length; offset += length) {
                length = Math.min(data.length - offset, 1 + random.nextInt(4));
                splitter.feed(data, offset, length);
            }
            splitter.finish();
        } catch (ShardwrightException e) {
            assertThat(e.state()).isEqualTo(SqlState.BAD_COPY_FILE_FORMAT);
            assertThat(expected).as(e.getMessage()).isNull();
            return;
        }
        byte[] stream = Bytes.concat(splitter.preamble(List.of("c", "d")), forwarded.toByteArray(), splitter.trailer());
        assertThat(load("a, b, c, d", options, stream)).isEqualTo(expected);
        if (expected != null) {
            assertThat(decoded).isEqualTo(expected);
            assertThat(rows("SELECT c FROM t WHERE c IS DISTINCT FROM '7' OR d IS NOT NULL"))
                    .isEmpty();
        }
    }

    private static String text(CopyRow row, int column) {
        byte[] value = row.value(column);
        return row.isDefault(column) ? "default" : value == null ? null : new String(value, UTF_8);
    }

    /** The rows that the server makes of the data, or null if it refuses them. */
    private static List<List<String>> load(String columns, String options, byte[] data)
            throws IOException, SQLException {
        execute("DELETE FROM t");
        try {
            copies.copyIn("COPY t (" + columns + ") FROM STDIN " + options, new ByteArrayInputStream(data));
        } catch (SQLException e) {
            assertThat(e.getSQLState()).startsWith("22");
            return null;
        }
        return rows("SELECT a, b FROM t ORDER BY n");
    }

    private static String store(List<String> values, int width) throws SQLException {
        execute("DELETE FROM t");
        for (String value : values) {
            execute("INSERT INTO t (a, b) VALUES (nullif(%1$s, 'D'), nullif(reverse(%1$s), ''))"
                    .formatted(Quoting.literal(value)));
        }
        return "SELECT " + String.join(", ", COLUMNS.subList(0, width)) + " FROM t ORDER BY n";
    }

    private static byte[] copyOut(String query, String options) throws IOException, SQLException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        copies.copyOut("COPY (" + query + ") TO STDOUT " + options, out);
        return out.toByteArray();
    }

    private static CopyFormat format(String tail, List<String> columns) {
        return CopyFormat.of((Statement.Copy) Parser.parse("COPY t " + tail), columns);
    }

    private static void execute(String sql) throws SQLException {
        try (var statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private static List<List<String>> rows(String query) throws SQLException {
        try (var statement = connection.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            List<List<String>> rows = new ArrayList<>();
            while (result.next()) {
                List<String> row = new ArrayList<>();
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.add(result.getString(column));
                }
                rows.add(row);
            }
            return rows;
        }
    }
}
