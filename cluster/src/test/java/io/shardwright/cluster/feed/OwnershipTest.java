package io.shardwright.cluster.feed;

import static io.shardwright.cluster.commit.TestNodes.NODES;
import static io.shardwright.cluster.commit.TestNodes.column;
import static io.shardwright.cluster.commit.TestNodes.execute;
import static io.shardwright.cluster.feed.FeedCluster.GROUP;
import static io.shardwright.cluster.feed.FeedCluster.HOME;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Rows stay on the node that owns them, or move there; and sequences give no value twice. */
class OwnershipTest {
    private static final List<String> SECOND = List.of("node2");
    private static FeedCluster cluster;

    @BeforeAll
    static void start() throws SQLException {
        cluster = new FeedCluster();
    }

    @AfterAll
    static void stop() throws SQLException {
        cluster.close();
    }

    private static void assertFails(String state, String node, String sql) {
        assertThatThrownBy(() -> cluster.commit(List.of(node), sql)).hasFieldOrPropertyWithValue("SQLState", state);
    }

    @Test
    void aNodeAcceptsOnlyItsOwnRows() throws SQLException {
        cluster.reset("CREATE TABLE s (k int, v int)");
        cluster.shard("s", "k");
        cluster.same(SECOND, "INSERT INTO s VALUES (100), (199)");
        cluster.same(List.of("node3"), "INSERT INTO s VALUES (NULL), (200)");
        assertFails("0A000", "node2", "INSERT INTO s VALUES (99)");
        assertFails("0A000", "node2", "INSERT INTO s VALUES (NULL)");
        assertThatThrownBy(() -> cluster.nodes.query("node2", "UPDATE s SET k = 5"))
                .hasFieldOrPropertyWithValue("SQLState", "0A000");
        cluster.assertSame();
    }

    @Test
    void everyNodeAgreesWithTheRouterOnACompoundHashedKey() throws SQLException {
        cluster.reset("CREATE TABLE s (b varchar(5), a smallint)");
        Placement ring = Placement.of(Placement.Kind.RING);
        List<KeyField> fields = List.of(new KeyField(KeyType.INT8, true), new KeyField(KeyType.TEXT, false));
        Group group = new Group("compound", fields, ring, ring.draw(NODES, List.of()));
        for (String node : NODES) {
            NodeRules.shard(cluster.router(node), TableName.of("s"), List.of("a", "b"), group, node);
        }
        for (int a = -5; a < 5; a++) {
            String owner = group.nodeFor(List.of(KeyValue.of(a), KeyValue.of("x")));
            cluster.commit(List.of(owner), "INSERT INTO s VALUES ('x', " + a + ")");
            assertFails("0A000", NODES.get((NODES.indexOf(owner) + 1) % 3), "INSERT INTO s VALUES ('x', " + a + ")");
        }
        assertThat(members()).containsExactly("(s,compound,\"{a,b}\")");
    }

    @Test
    void theMoverIsNotCheckedAndANewMapTakesEffectAtOnce() throws SQLException {
        cluster.reset("CREATE TABLE s (k int)");
        cluster.shard("s", "k");
        execute(
                cluster.router("node2"),
                "SET session_replication_role = replica; INSERT INTO s VALUES (1); RESET session_replication_role");
        assertFails("0A000", "node2", "INSERT INTO s VALUES (2)");
        NodeRules.own(cluster.router("node2"), GROUP.withMap(ShardMap.single("node2")), "node2");
        cluster.commit(SECOND, "INSERT INTO s VALUES (2)");
        assertThat(cluster.rows("node2", "s")).containsExactly("(1)", "(2)");
    }

    @Test
    void membershipFollowsRenamesPartitionsAndDrops() throws SQLException {
        cluster.reset("CREATE TABLE s (k int, day int) PARTITION BY LIST (day); CREATE TABLE r (id int)");
        cluster.shard("s", "k");
        cluster.reference("r");
        cluster.define("""
                ALTER TABLE s RENAME TO t; ALTER TABLE t RENAME k TO "Key";
                CREATE TABLE first PARTITION OF t FOR VALUES IN (1); CREATE TABLE second (day int, "Key" int)""");
        cluster.define("ALTER TABLE t ATTACH PARTITION second FOR VALUES IN (2); ALTER TABLE t DISABLE TRIGGER USER");
        assertThat(members()).containsExactlyInAnyOrder("(t,\"owner's group\",{Key})", "(r,,{})");
        cluster.commit(SECOND, "INSERT INTO t VALUES (100, 1), (100, 2)");
        assertFails("0A000", "node2", "INSERT INTO first VALUES (1, 1)");
        assertFails("0A000", "node2", "INSERT INTO t VALUES (1, 2)");
        cluster.commit(NODES, "UPDATE t SET \"Key\" = 250 WHERE day = 2");
        assertThat(cluster.rows("node3", "t")).containsExactly("(250,2)");

        cluster.define("DROP TABLE t");
        NodeRules.release(cluster.router("node2"), TableName.of("r"));
        assertThat(members()).isEmpty();
        assertThat(column(cluster.router("node2"), "SELECT proname FROM pg_proc WHERE proname ^@ 'run_as_'"))
                .isEmpty();
    }

    @Test
    void aTriggerCannotStrandARow() throws SQLException {
        cluster.reset("""
                CREATE TABLE s (k int, target text); CREATE TABLE other (k int); CREATE TABLE unsharded (k int); CREATE TABLE r (k int);
                CREATE FUNCTION write() RETURNS trigger LANGUAGE plpgsql
                    AS $$BEGIN EXECUTE format('INSERT INTO %I VALUES (1)', NEW.target); RETURN NULL; END$$;
                CREATE TRIGGER write AFTER INSERT ON s FOR EACH ROW EXECUTE FUNCTION write()""");
        cluster.shard("s", "k");
        cluster.shard("other", "k");
        cluster.reference("r");
        cluster.same(SECOND, "INSERT INTO s VALUES (100, 'other')");
        assertThat(cluster.rows("node1", "other")).containsExactly("(1)");
        for (String target : List.of("unsharded", "r")) {
            assertFails("0A000", "node2", "INSERT INTO s VALUES (100, '" + target + "')");
            cluster.same(HOME, "INSERT INTO s VALUES (1, '" + target + "')");
        }
    }

    @Test
    void aChangedKeyMovesTheRowWithoutFiringItsTriggersAgain() throws SQLException {
        cluster.reset("""
                CREATE TABLE s (k int UNIQUE, id int GENERATED ALWAYS AS IDENTITY, hits int DEFAULT 0, twice int GENERATED ALWAYS AS (k * 2) STORED);
                CREATE FUNCTION count_hit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.hits := NEW.hits + 1; RETURN NEW; END';
                CREATE TRIGGER a BEFORE INSERT OR UPDATE ON s FOR EACH ROW EXECUTE FUNCTION count_hit();
                CREATE FUNCTION forbid() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'deleted'; END$$;
                CREATE TRIGGER b BEFORE DELETE ON s FOR EACH ROW EXECUTE FUNCTION forbid()""");
        cluster.shard("s", "k");
        cluster.same(HOME, "INSERT INTO s (k) SELECT generate_series(-600, 3)");
        cluster.same(NODES, "UPDATE s SET k = CASE k WHEN 1 THEN 150 WHEN 2 THEN NULL WHEN 3 THEN 4 ELSE 1000 - k END");
        assertThat(cluster.rows("node2", "s")).containsExactly("(150,602,2,300)");
        cluster.same(NODES, "UPDATE s SET k = 160 WHERE k = 4; UPDATE s SET k = 260 WHERE k = 160");
        assertFails("23505", "node2", "UPDATE s SET k = 260");
        cluster.assertSame();
    }

    @Test
    void aMovedRowIsCheckedAgainstReferenceTables() throws SQLException {
        cluster.reset("""
                CREATE TABLE r (code char(3) PRIMARY KEY);
                CREATE TABLE s (k int, code char(3) REFERENCES r DEFERRABLE INITIALLY DEFERRED)""");
        cluster.reference("r");
        cluster.shard("s", "k");
        cluster.same(
                HOME, "INSERT INTO r VALUES ('EU'), ('USD'); INSERT INTO s VALUES (1, 'EU'), (2, NULL), (3, 'USD')");
        // No router makes the check here, so the node does not commit. FollowingSuite has the error that a client gets.
        assertFails("0A000", "node1", "UPDATE s SET k = 100, code = 'XXX'");
        cluster.same(NODES, "UPDATE s SET k = k + 100");
    }

    @Test
    void aCascadeFromAReferenceTableMovesRowsToo() throws SQLException {
        cluster.reset("CREATE TABLE r (id int PRIMARY KEY); CREATE TABLE s (k int REFERENCES r ON UPDATE CASCADE)");
        cluster.reference("r");
        cluster.shard("s", "k");
        cluster.same(HOME, "INSERT INTO r VALUES (1), (101); INSERT INTO s VALUES (1)");
        cluster.same(SECOND, "INSERT INTO s VALUES (101)");
        cluster.same(HOME, "UPDATE r SET id = CASE id WHEN 1 THEN 202 ELSE 2 END");
        assertThat(cluster.rows("node3", "s")).containsExactly("(202)");
    }

    @Test
    void aDeferrableKeyKeepsARowFromMoving() throws SQLException {
        cluster.reset("CREATE TABLE s (k int UNIQUE DEFERRABLE)");
        cluster.shard("s", "k");
        cluster.same(HOME, "INSERT INTO s VALUES (1)");
        assertFails("0A000", "node1", "UPDATE s SET k = 100");
        cluster.same(HOME, "UPDATE s SET k = 2");
    }

    @Test
    void sequencesAwayFromHomeCannotRepeatItsValues() throws SQLException {
        cluster.reset("CREATE TABLE s (k int, wide bigserial); CREATE SEQUENCE down INCREMENT -1");
        cluster.shard("s", "k");
        cluster.define("ALTER TABLE s ADD narrow int GENERATED BY DEFAULT AS IDENTITY");
        assertThat(cluster.nodes.query("node1", "SELECT nextval('s_wide_seq')")).containsExactly("1");
        for (String sequence : List.of("s_wide_seq", "s_narrow_seq", "down")) {
            assertFails("2200H", "node2", "SELECT nextval('" + sequence + "')");
        }

        cluster.define("TRUNCATE s RESTART IDENTITY");
        assertFails("2200H", "node3", "SELECT nextval('s_wide_seq')");
    }

    @Test
    void installingAgainChangesNothing() throws SQLException {
        cluster.reset("CREATE TABLE r (id int)");
        cluster.reference("r");
        cluster.same(HOME, "INSERT INTO r VALUES (1)");
        for (String node : NODES) {
            NodeRules.install(cluster.router(node), NODES.indexOf(node));
        }
        cluster.reference("r");
        cluster.same(HOME, "INSERT INTO r VALUES (2)");
    }

    private static List<String> members() throws SQLException {
        return cluster.nodes.query("node2", "SELECT (relation, group_name, key_columns)::text FROM shardwright.member");
    }
}
