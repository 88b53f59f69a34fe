package io.shardwright.advisor.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.advisor.workload.Access;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Operand;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.advisor.workload.read.Workloads;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reads a live server's tables, and the logs and statistics that the same server wrote. */
class PostgresSourceTest {
    private static final int TRANSFERS = 30;

    @TempDir
    static Path folder;

    private static EmbeddedPostgres server;
    private static Dataset data;

    @BeforeAll
    static void start() throws IOException, SQLException, InterruptedException {
        server = EmbeddedPostgres.builder()
                .setLocaleConfig("locale", "C")
                .setPGStartupWait(Duration.ofMinutes(1))
                .setServerConfig("shared_preload_libraries", "pg_stat_statements")
                .setServerConfig("logging_collector", "on")
                .setServerConfig("log_destination", "stderr,csvlog,jsonlog")
                .setServerConfig("log_filename", "server.log")
                .start();
        Path logs;
        try (Connection connection = server.getPostgresDatabase().getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute("""
                    CREATE EXTENSION pg_stat_statements;
                    CREATE TYPE mood AS ENUM ('ok');
                    CREATE TABLE accounts (id serial PRIMARY KEY, "Name" char(8) UNIQUE, balance numeric, mood mood,
                                           tags text[], opened date, token uuid, active bool);
                    INSERT INTO accounts ("Name", balance, opened, token, active)
                        SELECT 'n' || n, n / 4.0, '2025-01-01'::date + n, md5(n::text)::uuid, n = 1 FROM generate_series(1, 3) n;
                    CREATE TABLE entries (account int, at timestamptz) PARTITION BY RANGE (at);
                    CREATE TABLE entries_old PARTITION OF entries FOR VALUES FROM (MINVALUE) TO ('2025-01-02Z');
                    CREATE TABLE entries_new PARTITION OF entries DEFAULT;
                    CREATE INDEX entries_by_account ON entries (account, at);
                    INSERT INTO entries SELECT 1 + n % 3, '2025-01-01Z'::timestamptz + n * interval '10 s' FROM generate_series(1, 20000) n;
                    ALTER TABLE entries_old ADD FOREIGN KEY (account) REFERENCES accounts;
                    ALTER TABLE entries_new ADD FOREIGN KEY (account) REFERENCES accounts;
                    CREATE TABLE secrets (body jsonb);
                    CREATE VIEW recent AS SELECT * FROM entries WHERE at > '2025-01-02Z';
                    CREATE FUNCTION total() RETURNS numeric LANGUAGE sql AS 'SELECT sum(balance) FROM accounts';
                    CREATE ROLE reader LOGIN;
                    GRANT SELECT ON accounts, entries TO reader;
                    SELECT pg_stat_statements_reset();
                    SET log_min_duration_statement = 0""");
            runTransfers(connection);
            statement.execute("SET log_min_duration_statement = -1; DO $$ BEGIN RAISE LOG 'all written'; END $$");
            try (ResultSet setting = statement.executeQuery("SHOW data_directory")) {
                setting.next();
                logs = Path.of(setting.getString(1), "log");
            }
        }
        for (String name : List.of("server.log", "server.csv", "server.json")) {
            Poll poll = Poll.every(Duration.ofMillis(20));
            while (!Files.readString(logs.resolve(name)).contains("all written")) {
                assertThat(poll.hasLasted(Duration.ofMinutes(1)))
                        .as(name + " is still incomplete")
                        .isFalse();
                poll.pause();
            }
            Files.copy(logs.resolve(name), folder.resolve(name));
        }
        data = load("postgres", 2_000);
    }

    private static void runTransfers(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        try (PreparedStatement read = connection.prepareStatement(
                        "SELECT *\nFROM recent\nWHERE account = ? AND at > now() - interval '1 day'");
                PreparedStatement write = connection.prepareStatement(
                        "UPDATE accounts SET active = active WHERE \"Name\" <> ? AND id = ?")) {
            for (int run = 0; run < TRANSFERS; run++) {
                int account = run < 20 ? 1 : 2;
                read.setInt(1, account);
                read.execute();
                write.setString(1, "it's,\n$2 = '9'");
                write.setInt(2, account);
                write.execute();
                connection.commit();
            }
        }
        connection.setAutoCommit(true);
    }

    private static Dataset load(String role, long rows) {
        return Sources.load(
                "postgresql://" + role + ":p%40ss@127.0.0.1:" + server.getPort() + "/postgres",
                new LoadOptions(null, null, rows),
                step -> {});
    }

    @AfterAll
    static void stop() throws IOException {
        if (data != null) {
            data.close();
        }
        server.close();
    }

    @Test
    void readsEveryKeyTypeInTheOrderOfTheSequence() throws SQLException {
        DataTable accounts = Loaded.table(data, "accounts");
        assertThat(Loaded.values(data, accounts, "Name")).containsExactly("n1", "n2", "n3");
        assertThat(Loaded.values(data, accounts, "balance")).containsExactly("0.25", "0.5", "0.75");
        assertThat(Loaded.values(data, accounts, "opened")).startsWith("2025-01-02");
        assertThat(Loaded.values(data, accounts, "token")).startsWith("c4ca4238-a0b9-2382-0dcc-509a6f75849b");
        assertThat(Loaded.values(data, accounts, "active")).containsExactly("true", "false", "false");
        assertThat(accounts.field("mood").orElseThrow().canBeKey()).isFalse();
        assertThat(accounts.field("tags").orElseThrow().array()).isTrue();
        assertThat(accounts.uniqueKeys())
                .extracting(DataTable.Index::generatedId)
                .containsExactlyInAnyOrder(true, false);
        assertThat(data.origin().description()).doesNotContain("ss@");
    }

    @Test
    void samplesAPartitionedTableAsOne() throws SQLException {
        assertThat(data.tables())
                .extracting(table -> table.name().name())
                .containsExactlyInAnyOrder("accounts", "entries", "secrets");
        DataTable entries = Loaded.table(data, "entries");
        assertThat(entries.rows()).isEqualTo(20_000);
        assertThat(entries.loadedRows()).isBetween(1_800L, 2_200L);
        assertThat(entries.sampling().orElseThrow().method()).startsWith("10.0% of the rows");
        assertThat(Loaded.values(data, entries, "at")).isSorted();
        assertThat(entries.foreignKeys()).extracting(ForeignKey::target).containsExactly(TableName.of("accounts"));
        assertThat(entries.indexes()).extracting(DataTable.Index::fields).containsExactly(List.of("account", "at"));
    }

    @Test
    void drawsPagesFromATableTooLargeToScan() throws IOException, SQLException {
        Table entries = data.schema().table(TableName.of("entries")).orElseThrow();
        try (Scratch scratch = new Scratch();
                Connection connection = server.getPostgresDatabase().getConnection()) {
            RawTable sample = new PostgresTable(connection, entries, 1L << 40, 1L << 40, List.of())
                    .load(new Loading(scratch, LoadOptions.DEFAULTS, step -> {}), 20_000, 10_000);
            assertThat(sample.sampling())
                    .contains(new DataTable.Sampling("50.0% of the pages, drawn at random", false));
            assertThat(scratch.number("SELECT count(*) FROM " + sample.storage()))
                    .isBetween(6_000L, 14_000L);
        }
    }

    @Test
    void saysWhatARoleMayNotRead() {
        try (Dataset partial = load("reader", 100)) {
            assertThat(partial.tables()).hasSize(2);
            assertThat(partial.origin().notes()).singleElement().asString().contains("secrets");
            assertThat(Workloads.read(List.of(), partial, step -> {})).isEqualTo(Workload.NONE);
        }
        assertThatThrownBy(() -> load("nobody", 100))
                .hasMessageContaining("nobody")
                .message()
                .doesNotContain("p@ss", "p%40ss");
    }

    @ParameterizedTest
    @CsvSource({"server.log,PostgreSQL log", "server.csv,PostgreSQL csvlog", "server.json,PostgreSQL jsonlog"})
    void readsItsLogInEveryFormat(String name, String format) {
        Workload workload = Workloads.read(List.of(folder.resolve(name)), data, step -> {});
        assertThat(workload.origins()).extracting(Workload.Origin::format).containsExactly(format);
        assertThat(workload.unread()).allMatch(Workload.Unread::harmless);
        assertThat(workload.patterns()).hasSize(2).allSatisfy(pattern -> {
            assertThat(pattern.weight()).isEqualTo(TRANSFERS);
            assertThat(pattern.meanMillis()).isPositive();
            assertThat(pattern.samples()).extracting(QueryPattern.Sample::count).containsExactly(20, 10);
        });
        assertThat(workload.patterns().get(1).samples().get(0).conditions())
                .containsExactly(new Condition.Equal("id", new Operand.Value(KeyValue.of(1))));
        assertThat(workload.transactions()).singleElement().satisfies(transaction -> {
            assertThat(transaction.weight()).isEqualTo(TRANSFERS);
            assertThat(transaction.sameValues())
                    .singleElement()
                    .satisfies(uses -> assertThat(uses).hasSize(2));
        });
    }

    @Test
    void takesItsStatisticsWhenNoFileIsGiven() {
        try (Dataset again = load("postgres", 100)) {
            Workload workload = Workloads.read(List.of(), again, step -> {});
            assertThat(workload.patterns()).extracting(QueryPattern::weight).containsExactly(30.0, 30.0);
            assertThat(workload.unread()).noneMatch(unread -> unread.reason().contains("parsed"));
        }
    }

    @Test
    void seesTheTablesOfAFunction() throws IOException {
        Path file = Files.writeString(folder.resolve("calls.sql"), "SELECT total()");
        QueryPattern pattern =
                Workloads.read(List.of(file), data, step -> {}).patterns().get(0);
        assertThat(pattern.routines()).containsExactly("total");
        assertThat(pattern.accesses()).extracting(Access::table).containsExactly(TableName.of("accounts"));
    }
}
