package io.shardwright.core.key;

import static io.shardwright.core.text.Quoting.literal;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Every conversion, the order and the hash, against what a live server says. */
class KeyTypeTest {
    private static final ZoneId ZONE = ZoneId.of("America/New_York");

    /** Spellings that must be understood. */
    private static List<String> spellings(KeyType type) {
        return switch (type) {
            case INT2 -> List.of("0", "-0", " +7\n", "007", "-32768", "32767");
            case INT4 -> List.of("-1", "2147483647", "-2147483648");
            case INT8 -> List.of("-1", "4294967296", "-4294967297", "9223372036854775807", "-9223372036854775808");
            case TEXT, VARCHAR, BPCHAR -> List.of("", " ", "a ", "a", "a\t", "it's \\", "\uffee", "😀", "é", "Z");
            case UUID ->
                List.of(
                        "00000000-0000-0000-0000-000000000000",
                        "{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}",
                        "ffffffffffffffffffffffffffffffff",
                        "a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11");
            case DATE ->
                List.of(
                        "2024-02-29",
                        " 1999-1-8 ",
                        "0001-01-01",
                        "0044-03-15 BC",
                        "4714-11-24 BC",
                        "5874897-12-31",
                        "2024-03-15 23:59:59.9999999-11",
                        "2024-03-15 +02",
                        "infinity",
                        "-Infinity");
            case TIMESTAMP, TIMESTAMPTZ ->
                List.of(
                        "2024-03-15",
                        "2024-03-15 00:00+00",
                        "2024-03-15T08:01:02.5Z",
                        "2024-07-01 1:02:03.1234565 -0330",
                        "2024-01-01 12:00:00+05:45:10",
                        "1999-12-31 23:59:59.9999999 UTC",
                        "0044-03-15 12:00:00+00 BC",
                        "294276-12-31 23:59:59+00",
                        "2024-11-03 02:30",
                        "infinity",
                        "-infinity");
            case NUMERIC ->
                List.of(
                        "0",
                        "0.000",
                        "-0",
                        "1",
                        "1.0",
                        "1.50",
                        ".5",
                        "5.",
                        "-5",
                        "1e3",
                        "10000",
                        "1E-4",
                        "0.00001",
                        "100000000",
                        "123456789.000012345",
                        "1e100",
                        "NaN",
                        "Infinity",
                        "-inf");
            case BOOL -> List.of("t", "TRUE", " yes ", "on", "1", "f", "fal", "n", "of", "0");
        };
    }

    /** An expression for values of the type, over the integers i. */
    private static String generator(KeyType type) {
        String hash = "hashint8extended(i, 1)";
        return switch (type) {
            case INT2 -> hash + " % 32768";
            case INT4 -> "hashint4(i)";
            case INT8 -> hash + " >> i % 64";
            case TEXT, VARCHAR, BPCHAR -> "left(translate(md5(i::text) || md5(i || 'x'), 'abc', 'é😀 '), i % 50)";
            case UUID -> "md5(i::text)";
            case DATE -> "date '2000-01-01' + hashint4(i) % 1000000";
            case TIMESTAMP, TIMESTAMPTZ ->
                "timestamp '2000-01-01' + (" + hash + " >> 8 + i % 40) * interval '1 microsecond'";
            case NUMERIC -> "(" + hash + " >> i % 64) * ('1e' || i % 41 - 25)::numeric";
            case BOOL -> "i % 2";
        };
    }

    private static String sendFunction(KeyType type) {
        return switch (type) {
            case UUID, DATE, TIMESTAMP, TIMESTAMPTZ, NUMERIC -> type.catalogName() + "_send";
            default -> type.catalogName() + "send";
        };
    }

    @ParameterizedTest
    @EnumSource(KeyType.class)
    void valuesAgreeWithTheServer(KeyType type) throws SQLException {
        String written =
                spellings(type).stream().map(text -> "(" + literal(text) + ")").collect(joining(", "));
        List<List<String>> rows = LiveServer.rows("SET TimeZone = '" + ZONE + "'; SET DateStyle = 'ISO, DMY';"
                + " SELECT t, encode(" + sendFunction(type) + "(k), 'hex'), " + PostgresHash.sql("k")
                + ", dense_rank() OVER (ORDER BY k" + (type.isText() ? " COLLATE \"C\")" : ")")
                + " FROM (SELECT t, t::" + type.sqlName() + " AS k FROM (VALUES " + written
                + " UNION ALL SELECT (" + generator(type) + ")::" + type.sqlName()
                + "::text FROM generate_series(1, 1000) i)"
                + " AS v (t)) typed ORDER BY 4");
        List<KeyValue> values = new ArrayList<>();
        for (List<String> row : rows) {
            KeyValue value = type.decode(HexFormat.of().parseHex(row.get(1))).orElseThrow();
            assertThat(type.parse(row.get(0), ZONE)).as(row.get(0)).contains(value);
            assertThat(PostgresHash.of(value)).as(row.get(0)).isEqualTo(Long.parseLong(row.get(2)));
            assertThat(Token.decode(Token.of(value).encode())).isEqualTo(Token.of(value));
            if (!values.isEmpty()) {
                boolean tied = row.get(3).equals(rows.get(values.size() - 1).get(3));
                KeyValue previous = values.get(values.size() - 1);
                assertThat(Integer.signum(previous.compareTo(value)))
                        .as(row.get(0))
                        .isEqualTo(tied ? 0 : -1);
                assertThat(previous.equals(value)).isEqualTo(tied);
            }
            values.add(value);
        }
        String literals = values.stream().map(type::literal).collect(joining(", "));
        assertThat(LiveServer.column("SELECT " + PostgresHash.sql("k") + " FROM unnest(ARRAY[" + literals + "]) k"))
                .isEqualTo(rows.stream().map(row -> row.get(2)).toList());
        assertThat(LiveServer.rows("SELECT " + PostgresHash.sql("k") + ", pg_typeof(k)::oid FROM (SELECT "
                        + type.literal(KeyValue.NULL) + " AS k) v"))
                .containsExactly(List.of("" + PostgresHash.of(KeyValue.NULL), "" + type.oid()));
    }

    /** Damaged spellings may be unknown, but whatever is read must be what the server reads. */
    @ParameterizedTest
    @EnumSource(names = {"INT4", "UUID", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "NUMERIC", "BOOL"})
    void nothingIsGuessed(KeyType type) throws SQLException {
        Random random = new Random(7);
        List<String> understood = new ArrayList<>();
        for (int attempt = 0; attempt < 20_000; attempt++) {
            StringBuilder text = new StringBuilder(
                    spellings(type).get(random.nextInt(spellings(type).size())));
            for (int edit = random.nextInt(3); edit >= 0; edit--) {
                int at = random.nextInt(text.length() + 1);
                String alphabet = "0112345669-+:. TZe";
                text.replace(
                        at,
                        at + random.nextInt(3),
                        random.nextBoolean() ? "" : "" + alphabet.charAt(random.nextInt(alphabet.length())));
            }
            type.parse(text.toString(), ZONE)
                    .ifPresent(value ->
                            understood.add("(" + literal(text.toString()) + ", " + literal(type.format(value)) + ")"));
        }
        assertThat(understood).hasSizeGreaterThan(100);
        for (String order : List.of("MDY", "DMY", "YMD")) {
            // Text that the server refuses fails the statement wherever it is sent.
            assertThat(LiveServer.column("SET TimeZone = '" + ZONE + "'; SET DateStyle = 'ISO, " + order + "';"
                            + " SELECT written FROM (VALUES "
                            + understood.stream().distinct().collect(joining(", "))
                            + ") v (written, read) WHERE CASE WHEN pg_input_is_valid(written, '" + type.catalogName()
                            + "') THEN written::" + type.sqlName() + " <> read::" + type.sqlName() + " END"))
                    .isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            INT2        | 32768
            INT4        | 1.0
            INT8        | 0x10
            INT8        | ١٢
            DATE        | 01/02/2024
            DATE        | 24-01-02
            DATE        | 2023-02-29
            DATE        | today
            TIMESTAMP   | now
            TIMESTAMPTZ | 2024-03-10 02:30
            TIMESTAMPTZ | 2024-11-03 01:30
            TIMESTAMPTZ | 1920-06-01 12:00
            TIMESTAMPTZ | 2024-03-15 12:00 IST
            NUMERIC     | 1e999999999
            UUID        | a0eebc99
            BOOL        | o
            """)
    void whatDependsOnTheServerOrIsInvalidIsUnknown(KeyType type, String text) {
        assertThat(type.parse(text, ZONE)).isEmpty();
    }

    @Test
    void aLocalTimeNeedsTheSessionsZone() {
        assertThat(KeyType.TIMESTAMPTZ.parse("2000-01-01 00:00")).isEmpty();
        assertThat(KeyType.TIMESTAMPTZ.parse("2000-01-01 01:00", ZoneOffset.ofHours(1)))
                .contains(KeyValue.of(0));
    }

    @Test
    void bytesOfTheWrongLengthAreUnknown() {
        assertThat(KeyType.INT8.decode(new byte[4])).isEmpty();
        assertThat(KeyType.NUMERIC.decode(new byte[] {0, 1, 0, 0, 0, 0, 0, 0})).isEmpty();
        assertThat(KeyType.INT2.decode(new byte[] {9, -1, -2, 9}, 1, 2)).contains(KeyValue.of(-2));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            numeric(10,2)               | 1.005
            numeric(10,2)               | -1.005
            numeric(10)                 | 2.5
            numeric(5,-2)               | 150
            varchar(3)                  | 'é😀    '
            char(3)                     | 'a     '
            timestamp(0)                | 2024-01-01 00:00:00.5
            timestamp(0)                | 1990-01-01 00:00:00.5
            timestamp(3) with time zone | 2024-12-31 23:59:59.9996+00
            timestamp(0)                | infinity
            """)
    void assignmentRoundsAsTheServerDoes(String declared, String text) throws SQLException {
        KeyType type = KeyType.named(declared).orElseThrow();
        List<String> stored = LiveServer.rows(
                        "DROP TABLE IF EXISTS assigned; CREATE TABLE assigned (k " + declared + ");"
                                + " INSERT INTO assigned VALUES (" + literal(text) + ");"
                                + " SELECT k::text, atttypmod FROM assigned, pg_attribute WHERE attrelid = 'assigned'::regclass AND attnum = 1")
                .get(0);
        assertThat(type.parse(text).map(value -> type.assign(value, Integer.parseInt(stored.get(1)))))
                .isEqualTo(type.parse(stored.get(0)));
    }

    @Test
    void typesAreFoundByNameAndOid() {
        assertThat(KeyType.named("Character Varying(20)")).contains(KeyType.VARCHAR);
        assertThat(KeyType.named("pg_catalog.int8")).contains(KeyType.INT8);
        assertThat(List.of("char", "integer[]", "float8", "mood"))
                .map(KeyType::named)
                .containsOnly(Optional.empty());
        assertThat(KeyType.ofOid(2950)).contains(KeyType.UUID);
        assertThat(KeyType.INT2.agreesWith(KeyType.INT8)).isTrue();
        assertThat(KeyType.INT8.agreesWith(KeyType.NUMERIC) || KeyType.TEXT.agreesWith(KeyType.BPCHAR))
                .isFalse();
    }
}
