package io.shardwright.app.rehearsal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ObjectArrays;
import io.shardwright.app.Console;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.text.Resource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Advises on a database, rehearses the advice, and compares. Pagila is rehearsed in RealInputSuite. */
class RehearsalSuite {
    @TempDir
    static Path directory;

    private static TestCluster servers;
    private static NodeLogin source;

    @BeforeAll
    static void start() throws Exception {
        servers = TestCluster.start(1);
        source = servers.node(0);
    }

    @AfterAll
    static void stop() {
        servers.close();
    }

    @BeforeEach
    void empty() throws Exception {
        Jdbc.execute(servers.superuser(0), "DROP SCHEMA public CASCADE; CREATE SCHEMA public AUTHORIZATION postgres");
    }

    @Test
    void predictionAndObservationAgreeOnTpccFromASample() throws Exception {
        Jdbc.execute(source, resource("tpcc/schema.sql"));
        Path workload = Files.writeString(directory.resolve("tpcc.sql"), resource("tpcc/workload.sql"));
        Path design = directory.resolve("tpcc.yaml");
        Console.PLAIN.succeeds(
                "advise", source.urlWithPassword(), "--workload", workload.toString(), "--out", design.toString());
        assertThat(design).content().contains("ol_w_id");

        JsonNode report = rehearse(design, workload, "--sample", "4000", "--runs", "600");
        System.out.println("TPC-C: " + report.path("largestGap"));

        assertThat(report.path("largestGap").asDouble())
                .as(report.toPrettyString())
                .isLessThan(0.05);
        assertThat(report.at("/singleNodeShare/observed").asDouble()).isBetween(0.95, 0.999);
        assertThat(List.of(report.path("refused"), report.path("notes"))).allMatch(JsonNode::isEmpty);
        assertThat(report.path("failed").findValuesAsText("state"))
                .as("the sample lacks some stock")
                .isSubsetOf("23503");
        assertThat(Jdbc.rows(source, "SELECT count(*) FROM orders")).containsExactly("6000");
    }

    @Test
    void itListsWhatWouldBeRefusedAndFollowsALogsOwnValues() throws Exception {
        Jdbc.execute(source, """
                CREATE EXTENSION citext;
                CREATE TYPE mood AS ENUM ('fine', 'it''s bad');
                CREATE DOMAIN cents AS bigint CHECK (VALUE >= 0);
                CREATE TABLE "Odd; name" (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, mail citext, twice int GENERATED ALWAYS AS (2 * id) STORED);
                CREATE TABLE accounts (id int PRIMARY KEY, mood mood NOT NULL DEFAULT 'fine', balance cents NOT NULL DEFAULT 0, tags text[]);
                CREATE VIEW rich AS SELECT * FROM accounts WHERE balance > 100;
                CREATE FUNCTION total() RETURNS numeric LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT sum(balance) FROM accounts); END';
                CREATE FUNCTION pay(who int, sum int) RETURNS void LANGUAGE sql AS 'UPDATE accounts SET balance = balance + sum WHERE id = who';
                INSERT INTO "Odd; name" (mail) VALUES ('a');
                INSERT INTO accounts (id) SELECT generate_series(1, 3000)""");
        Path design = Files.writeString(directory.resolve("ranges.yaml"), """
                groups: {g: {tables: {accounts: {id: 1}}, splitAt: [500]}}
                functions: {pay: {group: g, argument: who}}
                """);
        Path log = Files.writeString(
                directory.resolve("server.log"),
                "2026-01-01 10:00:00 UTC [7] LOG:  statement: SELECT * FROM rich WHERE id = 7\n".repeat(200));
        Path script = Files.writeString(directory.resolve("script.sql"), """
                -- weight: 100
                SELECT pay($1, $2);
                UPDATE accounts SET mood = $2, tags = $3 WHERE id = $1;
                INSERT INTO "Odd; name" (mail) VALUES ($1);
                SELECT total();
                BEGIN ISOLATION LEVEL SERIALIZABLE;
                SELECT count(*) FROM accounts;
                COMMIT;
                SELECT * FROM absent;
                COPY accounts FROM STDIN;
                ALTER TABLE accounts DROP COLUMN id;
                """);

        JsonNode report = rehearse(design, log, "--workload", script.toString(), "--nodes", "2", "--runs", "300");

        assertThat(report.path("largestGap").asDouble())
                .as(report.toPrettyString())
                .isLessThan(0.05);
        assertThat(report.at("/nodes/0/rows/observed").asDouble()).isCloseTo(499 / 3000.0, within(0.001));
        assertThat(report.at("/nodes/0/load/observed").asDouble()).isCloseTo(0.72, within(0.03));
        assertThat(report.path("refused").findValuesAsText("text"))
                .as(report.toPrettyString())
                .containsExactly("SELECT count(*) FROM accounts", "ALTER TABLE accounts DROP COLUMN id");
        assertThat(report.path("failed").findValuesAsText("text")).containsExactly("SELECT * FROM absent");
        assertThat(report.path("notes")).isEmpty();
    }

    @Test
    void aTableIsCopiedWithoutAnExtensionThatNeedsASuperuser() throws Exception {
        Jdbc.execute(servers.superuser(0), "CREATE EXTENSION earthdistance CASCADE");
        Jdbc.execute(source, """
                CREATE TABLE shops (id int PRIMARY KEY, place earth);
                INSERT INTO shops SELECT n, ll_to_earth(n % 90, n % 180) FROM generate_series(1, 300) n""");
        Path design =
                Files.writeString(directory.resolve("shops.yaml"), "groups: {g: {tables: {shops: {id: hashed}}}}");
        Path workload = Files.writeString(directory.resolve("shops.sql"), "SELECT place FROM shops WHERE id = $1");

        assertThat(Console.PLAIN.prints(
                        0,
                        "rehearse",
                        source.urlWithPassword(),
                        design.toString(),
                        "--workload",
                        workload.toString(),
                        "--nodes",
                        "2",
                        "--runs",
                        "100"))
                .contains(
                        "Prediction and observation agree",
                        "No statement was refused",
                        "The copy lacks \"CREATE EXTENSION IF NOT EXISTS earthdistance")
                .doesNotContain("failed");
    }

    @Test
    void aDesignThatApplyWouldRefuseIsRefusedAtOnce() throws Exception {
        Jdbc.execute(source, "CREATE TABLE items (id int)");
        Path design =
                Files.writeString(directory.resolve("wrong.yaml"), "groups: {g: {tables: {items: {key: hashed}}}}");

        assertThat(Console.PLAIN.prints(
                        1, "rehearse", source.urlWithPassword(), design.toString(), "--workload", design.toString()))
                .contains("Cannot rehearse the design", "key")
                .doesNotContain(source.password());
    }

    private static JsonNode rehearse(Path design, Path workload, Object... more) {
        Object[] inputs = {source.urlWithPassword(), design, "--workload", workload};
        return Console.PLAIN.json("rehearse", ObjectArrays.concat(inputs, more, Object.class));
    }

    private static String resource(String name) {
        return Resource.text(RehearsalSuite.class, "/" + name);
    }
}
