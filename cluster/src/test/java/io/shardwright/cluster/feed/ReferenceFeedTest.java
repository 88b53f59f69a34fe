package io.shardwright.cluster.feed;

import static io.shardwright.cluster.commit.TestNodes.CLUSTER;
import static io.shardwright.cluster.commit.TestNodes.NODES;
import static io.shardwright.cluster.commit.TestNodes.column;
import static io.shardwright.cluster.commit.TestNodes.execute;
import static io.shardwright.cluster.commit.TestNodes.prepareSql;
import static io.shardwright.cluster.feed.FeedCluster.HOME;
import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.commit.Recovery;
import io.shardwright.cluster.commit.TransactionId;
import io.shardwright.cluster.testing.Waiting;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

class ReferenceFeedTest {
    private static FeedCluster cluster;

    @BeforeAll
    static void start() throws SQLException {
        cluster = new FeedCluster();
    }

    @AfterAll
    static void stop() throws SQLException {
        cluster.close();
    }

    private static void oneTable(String definition) throws SQLException {
        cluster.reset("CREATE TABLE r " + definition);
        cluster.reference("r");
    }

    private static void assertCopiesAgree(int rows) throws SQLException {
        assertThat(cluster.rows("node1", "r"))
                .hasSize(rows)
                .isEqualTo(cluster.rows("node2", "r"))
                .isEqualTo(cluster.rows("node3", "r"));
    }

    @Test
    void everyKindOfWriteReachesTheCopies() throws SQLException {
        cluster.reset("""
                CREATE TABLE "Odd %s 'name" (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, t text, "new" text,
                    size int GENERATED ALWAYS AS (length(t)) STORED);
                ALTER TABLE "Odd %s 'name" DROP COLUMN gone""");
        String table = "\"Odd %s 'name\"";
        cluster.reference(table);
        cluster.same(
                HOME,
                "INSERT INTO " + table + " (t, new) VALUES ('a', ''), (E'\"(,)\\\\\\n é😀', NULL), (NULL, 'NULL')");
        cluster.same(HOME, "UPDATE " + table + " SET t = t || 'b'");
        cluster.same(
                HOME,
                "INSERT INTO " + table
                        + " OVERRIDING SYSTEM VALUE VALUES (1), (9) ON CONFLICT (id) DO UPDATE SET new = 'c'");
        cluster.same(HOME, "DELETE FROM " + table + " WHERE id = 2");
        cluster.same(HOME, "TRUNCATE " + table + "; INSERT INTO " + table + " (t) VALUES ('after')");
        cluster.same(NODES, "TRUNCATE " + table);
    }

    @Test
    void valuesArriveExactlyWhateverTheClientSet() throws SQLException {
        oneTable("""
                (id serial PRIMARY KEY, u uuid DEFAULT gen_random_uuid(), f float8 DEFAULT random(), at timestamptz DEFAULT clock_timestamp(),
                 span interval DEFAULT '-1 day +2 hours', b bytea DEFAULT '\\x00ff', a text[] DEFAULT '{NULL,"NULL"}', j json DEFAULT '{"a":  1}',
                 m money DEFAULT 1.5, c regclass DEFAULT 'pg_class')""");
        cluster.commit(HOME, """
                SET LOCAL extra_float_digits = -10; SET LOCAL DateStyle = 'ISO, DMY'; SET LOCAL IntervalStyle = sql_standard;
                SET LOCAL TimeZone = 'Asia/Kathmandu'; SET LOCAL bytea_output = escape; SET LOCAL array_nulls = off;
                INSERT INTO r DEFAULT VALUES; INSERT INTO r DEFAULT VALUES""");
        assertCopiesAgree(2);
        assertThat(column(cluster.client().get("node1"), "SELECT lastval()")).containsExactly("2");
    }

    @Test
    void aLargeCopyTravelsInBoundedBatches() throws Exception {
        oneTable("(id int PRIMARY KEY, parent int REFERENCES r, filler text)");
        StringBuilder rows = new StringBuilder();
        for (int id = 1; id <= 5_000; id++) {
            rows.append(id)
                    .append("\t5000\t")
                    .append("x".repeat(id <= 30 ? 100_000 : 1))
                    .append('\n');
        }
        Map<String, Connection> client = cluster.client();
        client.get("node1")
                .unwrap(PGConnection.class)
                .getCopyAPI()
                .copyIn("COPY r FROM STDIN", new StringReader(rows.toString()));
        List<Integer> sizes = new ArrayList<>();
        cluster.drain(HOME, (node, sql, parameters) -> {
            String reply = column(client.get(node), sql.replaceAll("\\$\\d", "?"), parameters.toArray(String[]::new))
                    .get(0);
            sizes.add(reply.length());
            return reply;
        });
        cluster.nodes.commit(client);
        assertThat(sizes).allMatch(size -> size < 2_000_000);
        assertCopiesAgree(5_000);
    }

    @Test
    void aTableWithNoKeyKeepsItsDuplicates() throws SQLException {
        oneTable("(n numeric, j json)");
        cluster.same(
                HOME, "INSERT INTO r VALUES (1, '{}'), (1, '{}'), (1, '{}'), (1.0, '{}'), (NULL, NULL), (NULL, NULL)");
        cluster.same(HOME, "DELETE FROM r WHERE ctid = (SELECT min(ctid) FROM r)");
        cluster.same(HOME, "UPDATE r SET n = 5 WHERE ctid = (SELECT max(ctid) FROM r)");
        cluster.same(HOME, "UPDATE r SET n = n + 4");
    }

    @Test
    void rowsMayExchangeUniqueValues() throws SQLException {
        oneTable("(id int PRIMARY KEY, late int UNIQUE DEFERRABLE, strict int UNIQUE)");
        cluster.same(HOME, "INSERT INTO r VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3)");
        cluster.same(HOME, "UPDATE r SET late = 4 - late");
        cluster.same(HOME, "UPDATE r SET id = id - 1");
        cluster.same(
                HOME,
                "UPDATE r SET strict = 0 WHERE id = 0; UPDATE r SET strict = 1 WHERE id = 1; UPDATE r SET strict = 2 WHERE id = 0");
        cluster.same(
                HOME,
                "DELETE FROM r WHERE id = 0; INSERT INTO r VALUES (0, 3, 2); INSERT INTO r VALUES (7); DELETE FROM r WHERE id = 7");
    }

    @Test
    void usersTriggersFireOnceAndMayNest() throws SQLException {
        cluster.reset("""
                CREATE TABLE r (id int PRIMARY KEY, hits int, echoes int);
                CREATE TABLE log (id int);
                CREATE FUNCTION count_hit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.hits := NEW.hits + 1; RETURN NEW; END';
                CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql
                    AS 'BEGIN UPDATE r SET echoes = echoes + 1; INSERT INTO log VALUES (NEW.id); RETURN NULL; END'""");
        cluster.reference("r", "log");
        cluster.define("""
                CREATE TRIGGER a BEFORE INSERT OR UPDATE ON r FOR EACH ROW EXECUTE FUNCTION count_hit();
                CREATE TRIGGER b AFTER INSERT OR UPDATE OF id ON r FOR EACH ROW EXECUTE FUNCTION echo()""");
        cluster.same(HOME, "INSERT INTO r VALUES (1, 0, 0), (2, 0, 0)");
        cluster.same(HOME, "UPDATE r SET id = id + 10");
        cluster.define("ALTER TABLE r DISABLE TRIGGER USER");
        cluster.same(HOME, "INSERT INTO r VALUES (3, 0, 0)");
        cluster.define("ALTER TABLE r ENABLE TRIGGER USER");
        cluster.same(HOME, "INSERT INTO r VALUES (4, 0, 0)");
    }

    @Test
    void foreignKeysCheckAndCascadeOnEveryNode() throws SQLException {
        cluster.reset("""
                CREATE TABLE country (id int PRIMARY KEY);
                CREATE TABLE city (id int PRIMARY KEY, country int REFERENCES country ON DELETE CASCADE ON UPDATE CASCADE,
                    twin int REFERENCES city ON DELETE SET NULL ON UPDATE CASCADE);
                CREATE TABLE visit (k int, city int REFERENCES city ON DELETE CASCADE ON UPDATE CASCADE);
                CREATE TABLE resident (k int, city int REFERENCES city)""");
        cluster.reference("country", "city");
        cluster.shard("visit", "k");
        cluster.shard("resident", "k");
        cluster.same(
                HOME,
                "INSERT INTO country VALUES (1), (2); INSERT INTO city VALUES (10, 1, 20), (11, 1, 10), (20, 2, 11), (21, 2, 20)");
        cluster.same(List.of("node2"), "INSERT INTO visit VALUES (100, 10), (101, 20)");
        cluster.same(List.of("node3"), "INSERT INTO visit VALUES (200, 11); INSERT INTO resident VALUES (200, 21)");
        assertFails("23503", () -> cluster.commit(HOME, "DELETE FROM country WHERE id = 2"));
        cluster.assertSame();
        cluster.same(HOME, "UPDATE country SET id = id + 5");
        cluster.same(HOME, "UPDATE city SET id = 30 WHERE id = 20");
        cluster.same(HOME, "DELETE FROM country WHERE id = 6");
    }

    @Test
    void foreignKeysActOnEachStepOfARowThatChangesTwice() throws SQLException {
        oneTable("(id int PRIMARY KEY)");
        cluster.define("CREATE TABLE s (k int, r int REFERENCES r ON UPDATE SET NULL ON DELETE CASCADE)");
        cluster.shard("s", "k");
        cluster.same(HOME, "INSERT INTO r VALUES (1), (2)");
        cluster.same(List.of("node2"), "INSERT INTO s VALUES (101, 1), (102, 2)");
        cluster.same(HOME, "UPDATE r SET id = 5 WHERE id = 1; DELETE FROM r WHERE id = 5");
        cluster.same(HOME, "UPDATE r SET id = 6; UPDATE r SET id = 2");
        assertThat(cluster.rows("node2", "s")).containsExactly("(101,)", "(102,)");
    }

    @Test
    void partitionsAreFedAlsoWhenAddedLater() throws SQLException {
        cluster.reset("""
                CREATE TABLE r (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
                CREATE TABLE low PARTITION OF r FOR VALUES FROM (0) TO (10)""");
        cluster.reference("r");
        cluster.define(
                "CREATE TABLE high (v text, id int NOT NULL); ALTER TABLE r ATTACH PARTITION high FOR VALUES FROM (10) TO (20)");
        cluster.same(HOME, "INSERT INTO r VALUES (1, 'a'), (2, 'b'); INSERT INTO high VALUES ('c', 11)");
        cluster.same(HOME, "UPDATE r SET id = 12 WHERE id = 2");
        cluster.same(HOME, "TRUNCATE high");
        cluster.define("CREATE TABLE child (k int, r int REFERENCES r ON DELETE CASCADE ON UPDATE CASCADE)");
        assertFails("0A000", () -> cluster.commit(HOME, "UPDATE r SET id = 13 WHERE id = 1"));
    }

    @Test
    void whatCopiesCannotFollowIsRefused() throws SQLException {
        cluster.reset("""
                CREATE TABLE r (id int PRIMARY KEY, serial int GENERATED ALWAYS AS IDENTITY);
                CREATE TABLE child (r int REFERENCES r ON UPDATE CASCADE);
                CREATE TABLE unsharded (id int);
                CREATE FUNCTION write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO r VALUES (9); RETURN NULL; END';
                CREATE CONSTRAINT TRIGGER late AFTER INSERT ON unsharded INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION write()""");
        cluster.reference("r", "child");
        cluster.same(HOME, "INSERT INTO r VALUES (1), (2); INSERT INTO child VALUES (1), (2)");
        for (String sql : List.of(
                "UPDATE r SET serial = DEFAULT", "UPDATE r SET id = id - 1", "INSERT INTO unsharded VALUES (1)")) {
            assertFails("0A000", () -> cluster.commit(HOME, sql));
        }
        cluster.assertSame();
    }

    @Test
    void aNewOwnerMustBeWithinTheRoutersReach() throws SQLException {
        oneTable("(id int PRIMARY KEY)");
        cluster.nodes.onAll("postgres", "ALTER TABLE r OWNER TO clerk; GRANT ALL ON r TO app;" + NodeRules.REFRESH);
        cluster.same(HOME, "INSERT INTO r VALUES (1)");
        assertThatThrownBy(() -> cluster.nodes.onAll("postgres", "ALTER TABLE r OWNER TO guest;" + NodeRules.REFRESH))
                .hasMessageContaining("GRANT guest TO router");
    }

    @Test
    void aSavepointUndoesPendingChangesToo() throws SQLException {
        oneTable("(id int PRIMARY KEY)");
        cluster.same(HOME, "SAVEPOINT s; INSERT INTO r VALUES (1); ROLLBACK TO s; INSERT INTO r VALUES (2)");
    }

    @Test
    void aWriteThatIsNeverTakenCannotCommit() throws SQLException {
        oneTable("(id int PRIMARY KEY)");
        Connection home = cluster.client().get("node1");
        try (Statement statement = home.createStatement()) {
            statement.execute("SET LOCAL client_min_messages = error; INSERT INTO r VALUES (1), (2)");
            assertThat(statement.getWarnings().getSQLState()).isEqualTo(ChangeFeed.PENDING_NOTICE);
            assertThat((Throwable) statement.getWarnings().getNextWarning()).isNull();
        }
        assertFails("0A000", home::commit);
        assertFails("0A000", () -> cluster.commit(List.of("node2"), "INSERT INTO r VALUES (1)"));
        cluster.same(HOME, "SET CONSTRAINTS ALL IMMEDIATE; INSERT INTO r VALUES (3)");
    }

    @Test
    void onlyARouterCanTakeOrApplyAndOnlyOnce() throws SQLException {
        oneTable("(id int)");
        Map<String, Connection> client = cluster.client();
        execute(client.get("node1"), "INSERT INTO r VALUES (1)");
        assertFails(
                "42501",
                () -> execute(client.get("node1"), "SELECT shardwright.take_changes(shardwright.challenge())"));
        client.get("node1").rollback();

        execute(client.get("node1"), "INSERT INTO r VALUES (1)");
        List<String> overheard = new ArrayList<>();
        cluster.drain(HOME, (node, sql, parameters) -> {
            if (node.equals("node2")) {
                overheard.addAll(parameters);
            }
            return column(client.get(node), sql.replaceAll("\\$\\d", "?"), parameters.toArray(String[]::new))
                    .get(0);
        });
        assertFails(
                "42501",
                () -> column(
                        client.get("node2"),
                        "SELECT shardwright.apply_changes(?, ?)",
                        overheard.toArray(String[]::new)));
        assertFails("42501", () -> execute(client.get("node3"), "TABLE shardwright.feed_setting"));
    }

    @Test
    void copiesAreWrittenAsTheTablesOwner() throws SQLException {
        cluster.reset("""
                CREATE FUNCTION not_router() RETURNS boolean LANGUAGE sql AS $$SELECT current_user <> 'router'$$;
                CREATE TABLE r (id int CHECK (not_router())); GRANT INSERT ON r TO clerk""");
        cluster.reference("r");
        Map<String, Connection> clerk = cluster.nodes.beginOnAll("clerk");
        cluster.run(clerk, HOME, "INSERT INTO r VALUES (1)");
        cluster.nodes.commit(clerk);
        assertCopiesAgree(1);

        String runner = cluster.nodes
                .query("node2", "SELECT oid::regproc FROM pg_proc WHERE proname ^@ 'run_as_'")
                .get(0);
        cluster.nodes.query("node2", "ALTER FUNCTION " + runner + " SECURITY INVOKER");
        assertFails("42501", () -> cluster.commit(HOME, "INSERT INTO r VALUES (2)"));
    }

    @Test
    void aWriteWaitsForTheOneBeforeItThatIsStillPreparedOnACopy() throws Exception {
        oneTable("(id int PRIMARY KEY, v int)");
        Map<String, Connection> earlier = cluster.nodes.beginOnAll("app");
        cluster.run(earlier, HOME, "INSERT INTO r VALUES (1, 0)");
        TransactionId id = TransactionId.create(CLUSTER, "node1");
        execute(earlier.get("node2"), prepareSql(id, "node2"));
        execute(earlier.get("node3"), prepareSql(id, "node3"));
        execute(earlier.get("node1"), id.decideSql() + "; COMMIT");

        Future<Boolean> later = Waiting.inBackground(() -> {
            cluster.commit(HOME, "UPDATE r SET v = 1");
            return true;
        });
        try (Recovery recovery = new Recovery(CLUSTER, cluster.nodes)) {
            try {
                await(() -> later.isDone()
                        || !cluster.nodes
                                .query("node2", "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                                .isEmpty());
            } finally {
                recovery.finish(id, "node2", true);
                recovery.finish(id, "node3", true);
            }
        }
        assertThat(later.get()).isTrue();
        assertThat(cluster.rows("node3", "r")).containsExactly("(1,1)");
    }

    @Test
    void aCopyThatHasLostARowFailsTheWrite() throws SQLException {
        oneTable("(id int PRIMARY KEY, v int)");
        cluster.same(HOME, "INSERT INTO r VALUES (1, 0)");
        execute(
                cluster.router("node3"),
                "SET session_replication_role = replica; DELETE FROM r; RESET session_replication_role");
        assertThatThrownBy(() -> cluster.commit(HOME, "UPDATE r SET v = 1"))
                .hasMessageContaining("copy of public.r has no row");
        assertThat(cluster.rows("node2", "r")).containsExactly("(1,0)");
    }
}
