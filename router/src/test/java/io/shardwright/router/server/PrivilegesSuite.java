package io.shardwright.router.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.router.Router;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Through a router, a client has its role's privileges and none of the router's. */
class PrivilegesSuite {
    private static TestCluster nodes;
    private static Router router;
    private static NodeLogin owner;
    private static NodeLogin reader;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(2);
        router = Router.start(nodes.cluster(), Loopback.address(0));
        owner = nodes.user(router.port());
        Jdbc.execute(owner, """
                CREATE TABLE items (id int PRIMARY KEY, code int UNIQUE, cost int); CREATE TABLE kinds (id int PRIMARY KEY);
                INSERT INTO items SELECT n, n, n FROM generate_series(1, 100) n; INSERT INTO kinds VALUES (1);
                CREATE ROLE reader LOGIN PASSWORD 'reader-secret'; GRANT SELECT (id) ON items TO reader;
                CREATE FUNCTION unlock() RETURNS int LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_unlock_all(); RETURN 1; END';
                CREATE FUNCTION veiled() RETURNS int LANGUAGE plpgsql AS $$BEGIN EXECUTE 'SELECT pg_advisory_' || 'unlock_all()'; RETURN 1; END$$""");
        nodes.apply("{groups: {g: {tables: {items: {id: hashed}}}}, reference: [kinds]}");
        reader = new NodeLogin(owner.address().withUser("reader"), "reader-secret");
    }

    @AfterAll
    static void stop() {
        try {
            assertThat(nodes.problems()).isEmpty();
        } finally {
            router.close();
            nodes.close();
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT cost FROM items WHERE id = 1",
                "SELECT sum(cost) FROM items",
                "SELECT id FROM items WHERE code = 1000",
                "SELECT id FROM items ORDER BY cost LIMIT 1",
                "COPY items TO STDOUT",
                "TABLE kinds",
                "INSERT INTO kinds VALUES (2)",
                "DELETE FROM items",
                "TRUNCATE items",
                "DROP TABLE items",
                "SET ROLE postgres"
            })
    void aRoleIsHeldToItsGrantsOnEveryPath(String sql) throws Exception {
        assertThat(Jdbc.rows(reader, "SELECT count(id) FROM items")).containsExactly("100");
        Jdbc.assertFails("42501", () -> Jdbc.execute(reader, sql));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET ROLE shardwright_router",
                "SET SESSION AUTHORIZATION shardwright_router",
                "SELECT set_config('role', 'shardwright_router', false)",
                "GRANT shardwright_router TO postgres",
                "ALTER ROLE shardwright_router PASSWORD 'mine'",
                "DO $$BEGIN EXECUTE 'GRANT shardwright_router TO postgres'; END$$",
                "SELECT rolpassword FROM pg_authid",
                "SET session_replication_role = replica",
                "DELETE FROM shardwright.owned_shard",
                "UPDATE shardwright.version SET number = 0",
                "TRUNCATE shardwright.decision",
                "DROP SCHEMA shardwright CASCADE",
                "TABLE shardwright.feed_setting",
                "TABLE shardwright.catalog_copy",
                "SELECT setval('shardwright.leases', 0)",
                "SELECT shardwright.allow_leases()",
                "ALTER TABLE items DISABLE TRIGGER ALL",
                "COMMIT PREPARED 'any'",
                "ROLLBACK PREPARED 'any'",
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'shardwright_router'"
            })
    void notEvenTheOwnerReachesTheRoutersRoleOrState(String sql) {
        assertThatThrownBy(() -> Jdbc.execute(owner, sql))
                .isInstanceOfSatisfying(
                        SQLException.class,
                        error -> assertThat(error.getSQLState())
                                .as(error.getMessage())
                                .isIn("42501", "0A000"));
    }

    @Test
    void noTableOfTheRoutersCanBeWritten() throws Exception {
        for (int node = 0; node < 2; node++) {
            assertThat(Jdbc.rows(nodes.node(node), """
                    SELECT relname FROM pg_class WHERE relnamespace = 'shardwright'::regnamespace AND relkind IN ('r', 'v')
                        AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')""")).isEmpty();
        }
    }

    @Test
    void aGlobalIndexTellsNothingOfAColumnThatARoleMayNotRead() throws Exception {
        assertThat(Jdbc.rows(reader, "EXPLAIN (SHARDS) SELECT id FROM items WHERE code = 1")
                        .toString())
                .contains("not for this role");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT pg_advisory_unlock_all()",
                "SELECT pg_advisory_unlock_all() FROM items",
                "SELECT pg_advisory_unlock_all() FROM items WHERE id = KEY",
                "SELECT unlock()",
                "SELECT id FROM items WHERE id = KEY AND cost >= unlock()",
                "UPDATE items SET cost = unlock() WHERE id = KEY",
                "UPDATE items SET cost = unlock()",
                "SELECT veiled()",
                "SELECT veiled() FROM items WHERE id = KEY",
                "DO 'BEGIN PERFORM unlock(); END'",
                "SELECT query_to_xml('SELECT pg_advisory_unlock_all()', true, true, '') FROM items WHERE id = KEY",
                "COPY (SELECT unlock() FROM items WHERE id = KEY) TO PROGRAM 'true'",
                "EXPLAIN ANALYZE SELECT unlock() FROM items WHERE id = KEY",
                "DECLARE c CURSOR FOR SELECT unlock() FROM items WHERE id = KEY; FETCH c",
                "DISCARD ALL"
            })
    void aTransactionCannotReleaseTheLocksThatKeepItsRowsInPlace(String sql) throws Exception {
        try (Connection client = owner.connect()) {
            client.setAutoCommit(false);
            Jdbc.run(client, "UPDATE items SET cost = cost");
            try {
                Jdbc.run(
                        client,
                        sql.replace(
                                "KEY",
                                Jdbc.rows(nodes.node(1), "SELECT min(id) FROM items")
                                        .get(0)));
            } catch (SQLException refused) {
                assertThat(refused.getSQLState()).as(refused.getMessage()).isIn("0A000", "42501", "25001");
                return;
            }
            for (int node = 0; node < 2; node++) {
                assertThat(Jdbc.rows(nodes.superuser(node), """
                        SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory'
                            AND pid IN (SELECT pid FROM pg_locks WHERE relation = 'items'::regclass AND mode = 'RowExclusiveLock')"""))
                        .as("node %d", node + 1)
                        .containsExactly("t");
            }
        }
    }
}
