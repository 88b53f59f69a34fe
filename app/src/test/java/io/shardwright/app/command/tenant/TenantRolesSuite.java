package io.shardwright.app.command.tenant;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.router.testing.TenantsCluster.THINGS;
import static io.shardwright.router.testing.TenantsCluster.as;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.app.Console;
import io.shardwright.app.Launcher;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.testing.TenantsCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Role mid_app is bound to tenant mid and big_app to big. Both get their privileges from app, as does staff. */
class TenantRolesSuite {
    private static final String TENANTS = "SELECT DISTINCT tenant FROM projects ORDER BY 1";

    private static TenantsCluster cluster;
    private static Console console;
    private static TenantCommands commands;
    private static NodeLogin mid;
    private static NodeLogin staff;
    private static List<String> everyTenant;

    @BeforeAll
    static void bind() throws Exception {
        cluster = TenantsCluster.shared();
        console = new Console(cluster.nodes.folder());
        commands = new TenantCommands(console);
        cluster.run("""
                CREATE ROLE app;
                GRANT USAGE ON SCHEMA "odd schema" TO app;
                GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public, "odd schema" TO app;
                GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO app;
                CREATE ROLE mid_app LOGIN PASSWORD 'secret' IN ROLE app;
                CREATE ROLE big_app LOGIN PASSWORD 'secret' IN ROLE app;
                CREATE ROLE staff LOGIN PASSWORD 'secret' IN ROLE app;
                CREATE ROLE pool LOGIN NOINHERIT PASSWORD 'secret' IN ROLE mid_app, big_app""");
        assertThat(commands.succeeds("bind", "mid", "mid_app")).contains("now have row security");
        assertThat(commands.succeeds("bind", "big", "big_app")).doesNotContain("row security");
        mid = as("mid_app", cluster.routed());
        staff = as("staff", cluster.routed());
        everyTenant = cluster.rows(TENANTS);
    }

    @AfterEach
    void verify() {
        assertThat(cluster.nodes.problems()).isEmpty();
    }

    @AfterAll
    static void theLastUnbindLeavesNothingBehind() throws Exception {
        assertThat(commands.fails("unbind", "big", "mid_app")).contains("not bound");
        commands.succeeds("unbind", "mid", "mid_app");
        assertThat(rows(mid, TENANTS)).isEqualTo(everyTenant);
        cluster.run("DROP ROLE big_app");
        for (int node = 0; node < 3; node++) {
            assertThat(rows(
                            cluster.nodes.node(node),
                            "SELECT relname FROM pg_class WHERE relrowsecurity UNION SELECT polname FROM pg_policy"))
                    .isEmpty();
        }
        cluster.run("""
                REVOKE ALL ON ALL TABLES IN SCHEMA public, "odd schema" FROM app;
                REVOKE ALL ON ALL SEQUENCES IN SCHEMA public FROM app; REVOKE ALL ON SCHEMA "odd schema" FROM app;
                DROP ROLE pool, staff, mid_app, app""");
    }

    @Test
    void aBoundRoleReadsOnlyItsTenantThroughTheRouterAndOnEveryNode() throws Exception {
        String query = "SELECT tenant FROM projects UNION SELECT tenant FROM events_old UNION SELECT \"Tenant\" FROM "
                + THINGS;
        assertThat(rows(mid, query)).containsExactly("mid");
        assertThat(rows(mid, "SELECT FROM events WHERE tenant = 'acme'")).isEmpty();
        for (int node = 0; node < 3; node++) {
            assertThat(rows(as("big_app", cluster.nodes.node(node)), query)).containsExactly("big");
        }
        assertThat(rows(staff, TENANTS)).isEqualTo(everyTenant);
        assertThat(commands.json("list", "--top", 1).findValues("roles")).hasToString("[[\"big_app\"], [\"mid_app\"]]");
    }

    @Test
    void aGlobalIndexServesOnlyRolesThatAreNotBound() throws Exception {
        String id = cluster.rows("SELECT min(id) FROM projects WHERE tenant = 'acme'")
                .get(0);
        String lookUp = "SELECT tenant FROM projects WHERE id = " + id;
        assertThat(rows(staff, lookUp)).containsExactly("acme");
        assertThat(rows(mid, lookUp)).isEmpty();
        assertThat(rows(staff, "EXPLAIN (SHARDS) " + lookUp).toString())
                .isEqualTo(cluster.rows("EXPLAIN (SHARDS) " + lookUp).toString());
        assertThat(rows(mid, "EXPLAIN (SHARDS) " + lookUp).toString()).contains("node1", "node2", "node3");
    }

    @Test
    void itWritesOnlyItsTenant() throws Exception {
        assertFails("42501", () -> execute(mid, "INSERT INTO history VALUES ('acme', 1)"));
        assertFails("42501", () -> execute(mid, "UPDATE history SET tenant = 'acme'"));
        try (Connection connection = mid.connect()) {
            connection.setAutoCommit(false);
            assertThat(Jdbc.column(connection, "INSERT INTO projects VALUES ('mid', 9) RETURNING tenant"))
                    .hasSize(1);
            assertThat(Jdbc.column(connection, "DELETE FROM history RETURNING tenant"))
                    .hasSize(4)
                    .containsOnly("mid");
            connection.rollback();
        }
    }

    @Test
    void setRoleLeadsIntoABindingButNotOutOfOne() throws Exception {
        try (Connection bound = mid.connect();
                Connection pool = as("pool", cluster.routed()).connect()) {
            Jdbc.run(bound, "SET ROLE app");
            assertThat(Jdbc.column(bound, TENANTS)).containsExactly("mid");
            for (String tenant : List.of("mid", "big", "mid")) {
                Jdbc.run(pool, "SET ROLE " + tenant + "_app");
                assertThat(Jdbc.column(pool, TENANTS)).containsExactly(tenant);
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            GRANT TRUNCATE ON events_old TO app | has the privilege TRUNCATE
            ALTER ROLE mid_app CREATEROLE | is CREATEROLE
            GRANT mid_app TO staff | staff inherits the privileges of mid_app
            CREATE VIEW v AS TABLE stars; GRANT SELECT ON v TO PUBLIC | may use public.v
            CREATE VIEW v AS TABLE stars; CREATE VIEW w AS TABLE v; GRANT SELECT (tenant) ON w TO app | may use public.w
            CREATE FUNCTION f() RETURNS bigint SECURITY DEFINER RETURN (SELECT count(*) FROM stars) | may run public.f()
            ALTER TABLE history ADD plan text REFERENCES plans ON DELETE CASCADE | may change public.plans
            CREATE POLICY p ON stars USING (false) | First run ALTER TABLE public.stars ENABLE ROW LEVEL SECURITY
            ALTER POLICY shardwright_tenant ON stars USING (true) | cannot be changed
            """)
    void ddlThatWouldOpenAWayRoundIsRefused(String ddl, String cause) {
        assertThatThrownBy(() -> cluster.run(ddl))
                .hasMessageContaining(cause)
                .isInstanceOfSatisfying(
                        SQLException.class,
                        error -> assertThat(error.getSQLState()).isEqualTo("0A000"));
    }

    @Test
    void aRoleThatRowSecurityWouldNotHoldIsNotBound() throws Exception {
        assertThat(commands.fails("bind", "acme", "postgres")).contains("Role postgres owns", "CREATEROLE");
        assertThat(commands.fails("bind", "acme", "app")).contains("staff inherits");
        assertThat(commands.fails("bind", "acme", "mid_app")).contains("bound to tenant mid");
        assertThat(commands.fails("bind", "acme", "x\"; --")).contains("There is no role");

        execute(cluster.nodes.superuser(1), "ALTER ROLE staff BYPASSRLS; ALTER ROLE big_app BYPASSRLS");
        try {
            assertThat(commands.fails("bind", "acme", "staff")).contains("Role staff is BYPASSRLS");
            assertThat(cluster.nodes.problems()).singleElement().asString().contains("node2", "big_app is BYPASSRLS");
        } finally {
            execute(cluster.nodes.superuser(1), "ALTER ROLE staff NOBYPASSRLS; ALTER ROLE big_app NOBYPASSRLS");
        }
        assertThat(rows(staff, TENANTS)).isEqualTo(everyTenant);
    }

    @Test
    void viewsPartitionsAndTheUsersOwnPoliciesKeepWorking() throws Exception {
        cluster.run("""
                CREATE VIEW own WITH (security_invoker) AS SELECT count(DISTINCT tenant) FROM projects;
                CREATE VIEW whole AS SELECT count(DISTINCT tenant) FROM projects;
                CREATE TABLE events_far PARTITION OF events DEFAULT;
                GRANT SELECT ON own, events_far TO app; GRANT SELECT ON whole TO staff;
                INSERT INTO events VALUES ('mid', 1, '2040-01-01'), ('big', 30, '2040-01-01');
                ALTER TABLE stars ENABLE ROW LEVEL SECURITY;
                CREATE POLICY first ON stars USING (project = 1)""");
        try {
            assertThat(rows(mid, "TABLE own")).containsExactly("1");
            assertThat(rows(staff, "TABLE whole")).containsExactly("" + everyTenant.size());
            assertThat(rows(mid, "SELECT tenant FROM events_far")).containsExactly("mid");
            assertThat(rows(mid, "SELECT tenant, project FROM stars")).containsExactly("mid|1");
            assertThat(rows(staff, "SELECT tenant FROM stars")).hasSameSizeAs(everyTenant);
        } finally {
            cluster.run("""
                    DROP VIEW own, whole; DROP TABLE events_far;
                    DROP POLICY first ON stars; ALTER TABLE stars DISABLE ROW LEVEL SECURITY""");
        }
        assertThat(rows(mid, "SELECT tenant FROM stars")).containsExactly("mid", "mid", "mid");
    }

    @Test
    void aTableThatJoinsTheGroupIsCovered() throws Exception {
        String design = "groups: {account: {placement: range, tables: {files: {tenant: 1, project: 1}}}}"
                + "\nfunctions: {remember: {group: account}}";
        cluster.run("CREATE TABLE files AS SELECT tenant, project FROM projects; GRANT ALL ON files TO app");
        try {
            assertThatThrownBy(() -> cluster.nodes.apply(design))
                    .hasMessageContainingAll("TRUNCATE", "Nothing was changed");
            cluster.run("REVOKE TRUNCATE, TRIGGER, REFERENCES ON files FROM app");
            ShardMap map = cluster.accounts.map();
            cluster.nodes.apply(design);
            cluster.accounts.to(map);
            assertThat(rows(mid, "SELECT DISTINCT tenant FROM files")).containsExactly("mid");
        } finally {
            cluster.run("DROP TABLE files");
        }
        String rekeyed = TenantsCluster.file("design.yaml").replace("account", "renamed");
        assertThatThrownBy(() -> Apply.rekey(cluster.nodes.cluster(), DesignFile.parse(rekeyed), Progress.NONE))
                .hasMessageContaining("are bound to tenants of group account");
    }

    @Test
    void rowsMoveWholeToANewNodeThatEnforcesTheBindings(@TempDir Path folder) throws Exception {
        List<String> all = cluster.stored("IS DISTINCT FROM ''");
        ShardMap map = cluster.accounts.map();
        // As on servers of one's own, where the router's role has only the owners' rights.
        for (int node = 0; node < 3; node++) {
            execute(cluster.nodes.superuser(node), "ALTER ROLE shardwright_router NOBYPASSRLS");
        }
        console.succeeds("node add");
        cluster.accounts.to(cluster.accounts.allOn("node4"));
        assertThat(rows(as("mid_app", cluster.nodes.node(3)), TENANTS)).containsExactly("mid");
        assertThat(rows(mid, TENANTS)).containsExactly("mid");
        commands.succeeds("export", "big", folder.resolve("big"));
        commands.succeeds("restore", "big", folder.resolve("big"), "--replace");
        assertThat(cluster.nodes.problems()).isEmpty();

        cluster.accounts.to(map);
        console.succeeds("node drain node4");
        assertThat(cluster.stored("IS DISTINCT FROM ''")).isEqualTo(all);
    }

    @Test
    void aDumpHasAllRowsAndNoTraceOfTheBindings(@TempDir Path folder) throws Exception {
        Path dump = folder.resolve("dump.sql");
        try (Launcher launcher = new Launcher(folder)) {
            launcher.environment().put("PGPASSWORD", cluster.routed().password());
            launcher.program(
                            Programs.postgres17("pg_dump"),
                            "--file",
                            dump,
                            cluster.routed().address().url())
                    .succeeds();
        }
        assertThat(Files.readString(dump)).contains("acme\t1", "zeta\t1").doesNotContain("shardwright", "ROW LEVEL");
    }
}
