package io.shardwright.router.ddl;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.inspect.RunningDesign;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.tenant.TenantRoles;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Comparison;
import io.shardwright.router.testing.TenantsCluster;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Migrations that place tables, widen keys and attach partitions, through two routers on three nodes. */
class PlacementsSuite {
    private static TestCluster nodes;
    private static List<Router> routers;
    private static NodeLogin routed;
    private static NodeLogin other;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        routers = List.of(
                Router.start(nodes.cluster(), Loopback.address(0)), Router.start(nodes.cluster(), Loopback.address(0)));
        routed = nodes.user(routers.get(0).port());
        other = nodes.user(routers.get(1).port());
        for (NodeLogin login : List.of(routed, nodes.plain())) {
            Jdbc.execute(login, file("schema.sql") + file("data.sql"));
        }
        nodes.apply(file("design.yaml"));
    }

    @AfterAll
    static void stop() {
        try {
            assertThat(nodes.problems()).isEmpty();
        } finally {
            routers.forEach(Router::close);
            nodes.close();
        }
    }

    private static String file(String name) {
        return Resource.text(PlacementsSuite.class, "/placements/" + name);
    }

    /** Where the tables of one schema are, in the words of a design. */
    private static Map<String, String> placements(String schema) {
        Design design = RunningDesign.whole(nodes.cluster());
        Map<TableName, String> all = new TreeMap<>();
        design.reference().forEach(table -> all.put(table, "reference"));
        for (GroupDesign group : design.groups()) {
            group.tables().forEach((table, key) -> all.put(table, group.name() + " by " + key.names()));
            group.children().forEach((table, link) -> all.put(table, link.parent() + " by " + link.by()));
        }
        Map<String, String> chosen = new TreeMap<>();
        all.forEach((table, place) -> {
            if (table.schema().equals(schema)) {
                chosen.put(table.name(), place);
            }
        });
        return chosen;
    }

    @Test
    void migrationsRunAsOnOnePostgresAndNoApplyUndoesThem() throws Exception {
        Comparison comparison = Comparison.of(nodes.plain(), routed::connect, Protocol.SIMPLE, file("cases.sql"));
        assertThat(String.join("\n", comparison.wrong())).isEmpty();
        assertThat(comparison.refused())
                .allMatch(refusal -> refusal.startsWith("refused/"))
                .hasSize(file("cases.sql").split("-- case: refused/", -1).length - 1);

        Map<String, String> expected = Map.ofEntries(
                Map.entry("invoices", "org by [customer]"),
                Map.entry("checklist", "tasks by [job_id]"),
                Map.entry("item_kinds", "later.checklist by [item_id]"),
                Map.entry("kinds", "reference"),
                Map.entry("milestones", "projects by [project_id]"),
                Map.entry("stars", "org by [org_id]"),
                Map.entry("logs", "tasks by [task_id]"),
                Map.entry("pins", "org by [org_id]"),
                Map.entry("countries", "reference"),
                Map.entry("cities", "reference"),
                Map.entry("notes", "tasks by [task_id]"),
                Map.entry("rates_all", "reference"));
        assertThat(placements("later")).isEqualTo(expected);
        assertThat(nodes.apply(DesignFile.write(RunningDesign.whole(nodes.cluster())))
                        .rowsMoved())
                .isZero();
        assertThat(nodes.apply(file("design.yaml")).rowsMoved()).isZero();
        assertThat(placements("later")).isEqualTo(expected);
    }

    @Test
    void clientsOfAnotherRouterLoseNoRowWhileTheirTableIsPlaced() throws Exception {
        Jdbc.execute(routed, "CREATE SCHEMA busy; CREATE TABLE busy.hits (org_id int NOT NULL)");
        AtomicLong inserted;
        try (Traffic traffic = new Traffic(error -> "40001".equals(error.getSQLState()))) {
            AtomicLong done = traffic.add(
                    () -> other,
                    (connection, random) ->
                            Jdbc.run(connection, "INSERT INTO busy.hits VALUES (" + (1 + random.nextInt(12)) + ")"));
            AtomicLong reads = traffic.add(() -> other, (connection, random) -> {
                long least = done.get();
                assertThat(Long.parseLong(Jdbc.column(connection, "SELECT count(*) FROM busy.hits")
                                .get(0)))
                        .isGreaterThanOrEqualTo(least);
            });
            for (String step : List.of(
                    "CALL shardwright.shard_by_key('busy.hits', 'org', 'org_id')",
                    "CALL shardwright.make_reference('busy.hits')",
                    "CALL shardwright.make_unsharded('busy.hits')")) {
                traffic.awaitMore(10, List.of(done, reads));
                Jdbc.execute(routed, step);
            }
            traffic.awaitMore(10, List.of(done, reads));
            inserted = done;
        }
        assertThat(Jdbc.rows(routed, "SELECT count(*) FROM busy.hits")).containsExactly(inserted.toString());
    }

    @Test
    void aSnapshotFromBeforeThePlacementCannotMissRows() throws Exception {
        Jdbc.execute(routed, "CREATE SCHEMA old; CREATE TABLE old.marks AS SELECT id FROM orgs");
        try (Connection reader = other.connect()) {
            Jdbc.run(reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 FROM plans");
            assertFails(
                    "0A000",
                    () -> Jdbc.execute(
                            routed,
                            "BEGIN ISOLATION LEVEL REPEATABLE READ; CALL shardwright.make_reference('old.marks')"));
            Jdbc.execute(routed, "CALL shardwright.shard_by_key('old.marks', 'org', 'id')");
            assertFails("40001", () -> Jdbc.run(reader, "SELECT FROM old.marks WHERE id = 4"));
            Jdbc.run(reader, "ROLLBACK");
            assertThat(Jdbc.column(reader, "SELECT id FROM old.marks WHERE id = 4"))
                    .containsExactly("4");
        }
    }

    @Test
    void aTableJoinsItsGroupInTheMiddleOfAMove() throws Exception {
        Reshapes pages = new Reshapes(nodes, "page");
        ShardMap spread = pages.map();
        AtomicBoolean migrated = new AtomicBoolean();
        pages.to(pages.allOn("node2"), (rows, bytes) -> {
            if (rows > 0 && !migrated.getAndSet(true)) {
                try {
                    Jdbc.execute(routed, """
                            CREATE SCHEMA moving;
                            CREATE TABLE moving.views AS SELECT slug FROM pages;
                            CALL shardwright.shard_by_key('moving.views', 'page', 'slug')""");
                } catch (SQLException e) {
                    throw new AssertionError(e);
                }
            }
            return true;
        });
        assertThat(Jdbc.rows(nodes.node(1), "SELECT count(*) FROM moving.views"))
                .containsExactly("12");
        pages.to(spread);
        assertThat(Jdbc.rows(other, "SELECT count(*) FROM moving.views JOIN pages USING (slug)"))
                .containsExactly("12");
    }

    @Test
    void aBoundRoleKeepsToItsTenantInNewAndWidenedTables() throws Exception {
        Jdbc.execute(routed, "CREATE ROLE fourth LOGIN PASSWORD 'secret'");
        Tenant tenant = Tenant.parse(nodes.cluster().refresh().groups().get("org"), "4");
        TenantRoles.bind(nodes.cluster(), tenant, "fourth", Progress.NONE);
        try {
            Jdbc.execute(routed, """
                    CREATE SCHEMA bound;
                    CREATE TABLE bound.boards (id int PRIMARY KEY, org_id int NOT NULL REFERENCES orgs);
                    CREATE TABLE bound.cards (board_id int NOT NULL REFERENCES bound.boards);
                    INSERT INTO bound.boards SELECT 100 + id, id FROM orgs;
                    INSERT INTO bound.cards SELECT id FROM bound.boards;
                    GRANT USAGE ON SCHEMA bound TO fourth;
                    GRANT SELECT ON bound.boards, bound.cards TO fourth""");
            Jdbc.execute(routed, "ALTER TABLE bound.boards ALTER org_id TYPE bigint, ALTER id TYPE bigint");
            NodeLogin bound = TenantsCluster.as("fourth", other);
            assertThat(Jdbc.rows(bound, "SELECT id FROM bound.boards UNION ALL SELECT board_id FROM bound.cards"))
                    .containsExactly("104", "104");
            assertFails("42501", () -> Jdbc.execute(bound, "CALL shardwright.make_unsharded('bound.cards')"));
        } finally {
            TenantRoles.unbind(nodes.cluster(), tenant, "fourth", Progress.NONE);
        }
    }

    @Test
    void aCallThatCannotBeFollowedSaysWhy() throws Exception {
        Jdbc.execute(routed, "CREATE SCHEMA odd; CREATE TABLE odd.things AS SELECT 9999 AS n, 'a' AS word");
        Map.of(
                        "shard_by_key('odd.things', 'nowhere', 'n')", "22023",
                        "shard_by_key('odd.things', 'org', 'n', 'word')", "22023",
                        "shard_by_key('odd.things', 'org', 'word')", "0A000",
                        "shard_by_key('odd.things', 'org', 'missing')", "0A000",
                        "shard_with_parent('odd.things', 'plans', 'word')", "22023",
                        "shard_with_parent('odd.things', 'tasks')", "0A000",
                        "shard_with_parent('odd.things', 'tasks', 'n')", "0A000",
                        "make_reference('events_jan')", "22023",
                        "make_unsharded('tasks')", "0A000",
                        "make_unsharded(NULL)", "22004")
                .forEach((call, state) -> assertFails(state, () -> Jdbc.execute(routed, "CALL shardwright." + call)));
        assertFails("0A000", () -> Jdbc.execute(nodes.node(0), "CALL shardwright.make_reference('odd.things')"));
        assertThat(placements("odd")).isEmpty();
        assertThat(Jdbc.rows(routed, "SELECT n FROM odd.things")).containsExactly("9999");
    }
}
