package io.shardwright.router.ddl;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.Router;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** DDL that a function runs reaches every node, or none. */
class DdlInCodeSuite {
    private static TestCluster nodes;
    private static Router router;
    private static NodeLogin routed;
    private static int awayFromHome;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        router = Router.start(nodes.cluster(), Loopback.address(0), Router.Limits.DEFAULT);
        routed = nodes.user(router.port());
        Jdbc.execute(routed, """
                CREATE TABLE queue (name text PRIMARY KEY);
                CREATE TABLE job (id uuid NOT NULL DEFAULT gen_random_uuid(), name text NOT NULL,
                    at timestamptz DEFAULT now(),
                    state varchar(9) CHECK (state IN ('new', 'done')), PRIMARY KEY (name, id)) PARTITION BY LIST (name);
                CREATE FUNCTION create_queue(q text) RETURNS void LANGUAGE plpgsql AS $$
                DECLARE t text := 'job_' || q;
                BEGIN
                    INSERT INTO queue VALUES (q);
                    EXECUTE format('CREATE TABLE %I (LIKE job INCLUDING DEFAULTS INCLUDING CONSTRAINTS)', t);
                    EXECUTE format('ALTER TABLE %I ADD PRIMARY KEY (name, id), ADD FOREIGN KEY (name) REFERENCES queue', t);
                    EXECUTE format('CREATE UNIQUE INDEX ON %I (name) WHERE state = ''new''', t);
                    EXECUTE format('ALTER TABLE job ATTACH PARTITION %I FOR VALUES IN (%L)', t, q);
                END $$;
                CREATE TABLE readings (shop int NOT NULL, day int NOT NULL, id bigserial,
                    at timestamptz DEFAULT now() CHECK (at <= now())) PARTITION BY LIST (day);
                CREATE INDEX ON readings (shop);
                CREATE TABLE readings_0 PARTITION OF readings FOR VALUES IN (0);
                INSERT INTO readings SELECT g, 0 FROM generate_series(1, 30) g;
                CREATE FUNCTION measure(k int) RETURNS void LANGUAGE sql AS 'INSERT INTO readings VALUES (k, 0)';
                CREATE TABLE notes (shop int NOT NULL, ddl text);
                CREATE FUNCTION on_home(ddl text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE ddl; END';
                CREATE FUNCTION on_key(k int, ddl text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE ddl; END';
                CREATE FUNCTION on_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN EXECUTE NEW.ddl; RETURN NULL; END';
                CREATE CONSTRAINT TRIGGER late AFTER INSERT ON notes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION on_row();
                CREATE FUNCTION add_log() RETURNS void LANGUAGE plpgsql AS
                    'BEGIN CREATE TABLE log (id bigserial PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY,
                         at timestamptz DEFAULT now());
                     COMMENT ON COLUMN log.n IS ''counts''; GRANT SELECT ON log TO PUBLIC; INSERT INTO log DEFAULT VALUES; END'""");
        nodes.apply("""
                groups:
                  shop: {tables: {readings: {shop: hashed}, notes: {shop: hashed}}}
                functions:
                  create_queue: {group: shop}
                  on_home: {group: shop}
                  on_row: {group: shop}
                  on_key: {group: shop, argument: k}
                """);
        awayFromHome = Integer.parseInt(
                Jdbc.rows(nodes.node(2), "SELECT min(shop) FROM readings").get(0));
    }

    @AfterAll
    static void stop() {
        List<String> problems = nodes.problems();
        router.close();
        nodes.close();
        assertThat(problems).isEmpty();
    }

    @Test
    void aQueuesPartitionIsMadeAndDroppedOnEveryNode() throws SQLException {
        try (Connection client = routed.connect()) {
            column(client, "SELECT create_queue(?)", "mail");
            run(client, "INSERT INTO job (name, state) VALUES ('mail', 'new')");
            assertThat(onEachNode("SELECT count(*) FROM pg_index WHERE indrelid = 'job_mail'::regclass AND indisvalid"))
                    .containsExactly("2", "2", "2");
            assertThat(onEachNode("SELECT count(*) FROM job_mail")).containsExactly("1", "0", "0");

            column(client, "SELECT on_home('DROP TABLE job_mail')");
            assertThat(exists("job_mail")).containsOnly("f");
        }
    }

    @Test
    void twoClientsMakeQueuesAtOnce() throws Exception {
        try (Connection first = routed.connect();
                Connection second = routed.connect()) {
            run(first, "BEGIN; SELECT create_queue('first')");
            Future<List<String>> waiting = Waiting.inBackground(() -> column(second, "SELECT create_queue('second')"));
            await(() -> !Jdbc.rows(nodes.node(0), "SELECT 1 FROM pg_locks WHERE NOT granted")
                    .isEmpty());
            run(first, "COMMIT");
            waiting.get();
        }
        assertThat(exists("job_first")).containsOnly("t");
        assertThat(exists("job_second")).containsOnly("t");
    }

    @Test
    void aShardedPartitionMadeOnOneKeysNodeTakesEveryKeysRows() throws SQLException {
        try (Connection client = routed.connect()) {
            column(
                    client,
                    "SELECT on_key(?, ?)",
                    awayFromHome,
                    "CREATE TABLE readings_1 PARTITION OF readings FOR VALUES IN (1); INSERT INTO readings VALUES (%d, 1)"
                            .formatted(awayFromHome));
        }
        Jdbc.execute(routed, "INSERT INTO readings_1 SELECT g, 1 FROM generate_series(1, 30) g");
        assertThat(Jdbc.rows(routed, "SELECT count(*) FROM readings_1")).containsExactly("31");
        Jdbc.execute(
                routed, "SELECT on_home('ALTER TABLE readings DETACH PARTITION readings_1; DROP TABLE readings_1')");
        assertThat(exists("readings_1")).containsOnly("f");
    }

    @Test
    void plainDdlIsPartOfItsTransaction() throws SQLException {
        try (Connection client = routed.connect()) {
            run(client, "BEGIN; SELECT add_log(); CREATE FUNCTION one() RETURNS int RETURN 1; ROLLBACK");
            assertThat(exists("log")).containsOnly("f");
            run(client, "BEGIN; SELECT add_log(); CREATE FUNCTION one() RETURNS int RETURN 1; COMMIT");
            assertThat(onEachNode("SELECT col_description('log'::regclass, 2)")).containsOnly("counts");
            assertThat(column(client, "INSERT INTO log DEFAULT VALUES RETURNING id + n"))
                    .containsExactly("4");
        }
    }

    @Test
    void deferredTriggersAreFollowedForInsertAndCopy() throws Exception {
        try (Connection client = routed.connect()) {
            run(client, "INSERT INTO notes VALUES (%d, 'CREATE TABLE inserted (a int)')".formatted(awayFromHome));
            client.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn(
                            "COPY notes FROM STDIN",
                            new StringReader(awayFromHome + "\tCREATE TABLE copied (a int)\n"));
        }
        assertThat(exists("inserted")).containsOnly("t");
        assertThat(exists("copied")).containsOnly("t");
    }

    @Test
    void temporaryTablesStayWithTheirClient() throws SQLException {
        try (Connection client = routed.connect()) {
            column(client, "SELECT on_home('CREATE TEMP TABLE scratch AS SELECT 7 AS n')");
            assertThat(column(client, "SELECT n FROM scratch")).containsExactly("7");
        }
        assertThat(exists("scratch")).containsOnly("f");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CREATE FUNCTION stray() RETURNS int RETURN 1",
                "CREATE DOMAIN stray AS int",
                "CREATE ROLE stray",
                "ALTER TABLE readings ADD stray int",
                "ALTER TABLE readings_0 RENAME TO stray",
                "ALTER TABLE readings DETACH PARTITION readings_0",
                "TRUNCATE readings_0",
                "DROP TABLE readings_0; CREATE TABLE readings_0 PARTITION OF readings FOR VALUES IN (0)",
                "CREATE TABLE stray PARTITION OF readings FOR VALUES IN (5); CREATE UNIQUE INDEX ON stray (day)",
                "CREATE TABLE stray (LIKE readings INCLUDING ALL); INSERT INTO stray SELECT generate_series(1, 30), 5;"
                        + " ALTER TABLE readings ATTACH PARTITION stray FOR VALUES IN (5)"
            })
    void whatCannotBeRepeatedIsRefused(String ddl) throws SQLException {
        try (Connection client = routed.connect()) {
            assertFails("0A000", () -> column(client, "SELECT on_home(?)", ddl));
            assertThat(column(client, "SELECT count(*) FROM readings_0")).containsExactly("30");
        }
        assertThat(exists("stray")).containsOnly("f");
    }

    @Test
    void rowsOfAnUnshardedTableAreNotLeftAwayFromHome() throws SQLException {
        try (Connection client = routed.connect()) {
            assertFails(
                    "0A000",
                    () -> column(client, "SELECT on_key(?, 'CREATE TABLE stray AS SELECT 1 AS n')", awayFromHome));
        }
        assertThat(exists("stray")).containsOnly("f");
    }

    private static List<String> exists(String table) throws SQLException {
        return onEachNode("SELECT to_regclass('%s') IS NOT NULL".formatted(table));
    }

    private static List<String> onEachNode(String sql) throws SQLException {
        List<String> rows = new ArrayList<>();
        for (int node = 0; node < 3; node++) {
            rows.addAll(Jdbc.rows(nodes.node(node), sql));
        }
        return rows;
    }
}
