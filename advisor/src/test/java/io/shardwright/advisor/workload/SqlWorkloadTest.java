package io.shardwright.advisor.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Loaded;
import io.shardwright.advisor.workload.read.Workloads;
import io.shardwright.core.key.KeyValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SqlWorkloadTest {
    @TempDir
    static Path folder;

    private static Dataset data;

    @BeforeAll
    static void load() throws IOException {
        Path tables = Files.createDirectory(folder.resolve("data"));
        Files.writeString(tables.resolve("users.csv"), "id,email\n1,a@example.com\n");
        Files.writeString(tables.resolve("orders.csv"), "id,user_id,day\n1,1,2025-01-01\n");
        data = Loaded.from(tables);
    }

    @AfterAll
    static void close() {
        data.close();
    }

    private static Workload read(String text) throws IOException {
        return Workloads.read(List.of(Files.writeString(folder.resolve("workload"), text)), data, step -> {});
    }

    private static Condition equal(String field, long value) {
        return new Condition.Equal(field, new Operand.Value(KeyValue.of(value)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "-- weight: 1500\nSELECT * FROM users WHERE id = $1;\nDELETE FROM orders WHERE user_id = $1;",
                "\uFEFF--Weight = 1,500 (daily)\r\nselect * from USERS where id=?\r\n\r\n-- weight: 1\r\ndelete from orders where user_id=%s",
                "\\set id random(1, 9)\n/* weight: 1 500 */\nSELECT * FROM users WHERE id = :id\nDELETE FROM orders WHERE user_id = :id",
                "userid,query,calls\n10,\"SELECT *\nFROM users WHERE id = $1\",1500\n10,DELETE FROM orders WHERE user_id = $1,1\n",
                "Top queries;;\n\nCalls;Query;Total Exec Time\n1.500;SELECT * FROM users WHERE id = $1;3,5\n;;\n1;DELETE FROM orders WHERE user_id = $1 AND now() > now() - interval $2;1\n",
                "[{\"query\": \"SELECT * FROM users WHERE id = $1\", \"calls\": 1500},\n"
                        + " {\"query\": \"DELETE FROM orders WHERE user_id = $1\", \"calls\": \"1\"}]"
            })
    void readsWeightsHoweverTheyAreWritten(String text) throws IOException {
        Workload workload = read(text);
        assertThat(workload.unread()).isEmpty();
        assertThat(workload.patterns())
                .extracting(
                        QueryPattern::weight,
                        QueryPattern::operation,
                        pattern -> ((Condition.Equal) pattern.accesses().get(0).condition()).field())
                .containsExactly(tuple(1500.0, Operation.READ, "id"), tuple(1.0, Operation.DELETE, "user_id"));
    }

    @Test
    void aLiteralAndAPlaceholderAreOnePattern() throws IOException {
        QueryPattern pattern = read("""
                -- weight: 3
                SELECT * FROM orders o JOIN users u ON u.id = o.user_id WHERE u.id = $1 LIMIT 5;
                select * from orders o join users u on u.id=o.user_id where u.id=7 limit 5;
                """).patterns().get(0);
        assertThat(pattern.weight()).isEqualTo(4);
        assertThat(pattern.limit()).isEqualTo(5);
        assertThat(pattern.joins()).isNotEmpty();
        assertThat(pattern.samples())
                .containsExactly(new QueryPattern.Sample(1, 0.25, List.of(equal("user_id", 7), equal("id", 7))));
    }

    @Test
    void aWeightCoversATransactionWhosePlaceholdersAreShared() throws IOException {
        Workload workload = read("""
                -- weight: 9
                BEGIN;
                UPDATE users SET email = :email WHERE id = :user;
                INSERT INTO orders VALUES (:order, :user, now());
                COMMIT;
                SELECT count(*) FROM orders WHERE day BETWEEN $1 AND $2;
                """);
        assertThat(workload.patterns()).extracting(QueryPattern::weight).containsExactly(9.0, 9.0, 1.0);
        assertThat(workload.patterns().get(0).accesses().get(0).changedFields()).containsExactly("email");
        assertThat(workload.patterns().get(2).accesses().get(0).condition()).isInstanceOf(Condition.Range.class);
        assertThat(workload.transactions())
                .containsExactly(new Transaction(
                        9,
                        List.of(0, 1),
                        List.of(Set.of(new Transaction.Use(0, 0, "id"), new Transaction.Use(1, 0, "user_id"))),
                        List.of()));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "2025-01-01 10:00:00.123 UTC [%d] ",
                "2025-01-01 10:00:00 UTC:10.0.0.1(5432):app@shop:[%d]:",
                "2025-01-01 10:00:00 UTC-6774a0b1.%x-",
                "user=app pid=%d ",
                "%d 2025-01-01 10:00:00 ",
                "Jan  1 10:00:00 db postgres[%d]: [5-1] "
            })
    void regroupsInterleavedSessionsUnderAnyPrefix(String prefix) throws IOException {
        String first = prefix.formatted(4001);
        String second = prefix.formatted(4002);
        Workload workload = read(String.join(
                "\n",
                first + "LOG:  statement: BEGIN",
                second + "LOG:  statement: PREPARE p AS DELETE FROM orders WHERE id = $1",
                first + "LOG:  execute <unnamed>: SELECT *",
                "\tFROM users WHERE email = 'LOG:  x' AND id = $1",
                first + "DETAIL:  parameters: $1 = '5'",
                second + "LOG:  statement: EXECUTE p(8)",
                first + "LOG:  duration: 2.500 ms",
                second + "ERROR:  deadlock detected",
                second + "STATEMENT:  EXECUTE p(8)",
                first + "LOG:  00000: statement: UPDATE orders SET day = now() WHERE user_id = 5",
                first + "LOG:  statement: COMMIT"));
        assertThat(workload.patterns()).extracting(QueryPattern::weight).containsExactly(1.0, 1.0, 1.0);
        assertThat(workload.patterns().get(0).samples().get(0).conditions()).containsExactly(equal("id", 8));
        assertThat(workload.patterns().get(1).meanMillis()).isEqualTo(2.5);
        assertThat(workload.transactions()).extracting(Transaction::steps).containsExactly(List.of(1, 2));
    }

    @Test
    void aLongLogKeepsABoundedSampleWithItsHotKey() throws IOException {
        QueryPattern pattern = read(IntStream.range(0, 20_000)
                        .mapToObj(run ->
                                "[1] LOG:  statement: SELECT * FROM users WHERE id = " + (run >= 15_000 ? 0 : run))
                        .collect(Collectors.joining("\n")))
                .patterns()
                .get(0);
        assertThat(pattern.weight()).isEqualTo(20_000);
        assertThat(pattern.samples()).hasSizeLessThan(1_000);
        assertThat(pattern.samples().get(0).conditions()).containsExactly(equal("id", 0));
        assertThat(pattern.samples().get(0).share()).isCloseTo(0.25, within(0.05));
    }

    @Test
    void countsWhatItLeavesOutAndShowsNoValue() throws IOException {
        Workload workload = read("""
                SELECT * FROM users;
                SELEKT 1;
                SELECT * FROM invoices WHERE card = '4111';
                ALTER ROLE app PASSWORD 'hunter2';
                SELECT * FROM pg_class;
                """);
        assertThat(workload.unread())
                .extracting(Workload.Unread::count, Workload.Unread::harmless)
                .containsExactly(tuple(2L, true), tuple(1L, false), tuple(1L, false));
        assertThat(workload.toString()).contains("invoices").doesNotContain("hunter2", "4111");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '#',
            value = {
                "-- weight: many\\nSELECT * FROM users # line 1: the weight \"many\"",
                "SELECT * FROM invoices # not in the data",
                "-- nothing # found no statement",
                "query,rows\\nSELECT 1,1 # none named calls",
                "query | calls\\n------+------\\n SELECT 1 | 1 # as psql draws it"
            })
    void namesWhyNothingCanBeUsed(String text, String cause) {
        assertThatThrownBy(() -> read(text.replace("\\n", "\n"))).hasMessageContaining(cause);
    }
}
