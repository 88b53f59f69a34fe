package io.shardwright.router.ownership;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Waiting.inBackground;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Futures;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.cluster.setup.Leave;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import io.shardwright.router.Router;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Clients, migrations and crashes at the worst moments of a command that changes the cluster. */
@Timeout(120)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClusterChangesSuite {
    private static final String COUNT = "SELECT count(*) FROM items";

    private static TestCluster nodes;
    private static Router router;
    private static NodeLogin client;
    private static Reshapes reshapes;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        router = Router.start(nodes.cluster(), Loopback.address(0));
        client = nodes.user(router.port());
        reshapes = new Reshapes(nodes, "g");
        execute(client, """
                CREATE TABLE items (id int PRIMARY KEY);
                INSERT INTO items SELECT generate_series(1, 100);
                CREATE TABLE rates (rate int);
                INSERT INTO rates VALUES (1);
                CREATE TABLE notes (note text)""");
        nodes.apply("{groups: {g: {tables: {items: {id: hashed}}}}, reference: [rates]}");
    }

    @AfterAll
    static void stop() {
        router.close();
        nodes.close();
    }

    /** Runs something once, when the first slice has moved. */
    private static Progress afterFirstSlice(Callable<?> action) {
        CountDownLatch once = new CountDownLatch(1);
        return (task, done, total) -> {
            if (done > 0 && once.getCount() > 0) {
                once.countDown();
                Futures.getUnchecked(inBackground(action));
            }
        };
    }

    private static Future<Boolean> revokeLeases() {
        return inBackground(() -> {
            OwnershipLocks.revokeLeases(nodes.cluster());
            return true;
        });
    }

    private static void awaitLockWait(int node) throws Exception {
        Waiting.awaitRow(nodes.superuser(node), "SELECT FROM pg_locks WHERE NOT granted");
    }

    private static String idOn(int node) throws SQLException {
        return rows(nodes.node(node), "SELECT min(id) FROM items").get(0);
    }

    private static void letRun(Future<?> work, int seconds) throws Exception {
        try {
            work.get(seconds, SECONDS);
        } catch (TimeoutException expected) {
            // It waits for the test's client.
        }
    }

    @Test
    void aGroupThatAKilledApplyLeftInTheCatalogAloneStopsNoClient() throws Exception {
        try (Maintenance maintenance = Maintenance.begin(nodes.cluster())) {
            var groups = maintenance.state().groups();
            Group like = groups.get("g");
            maintenance.publish(maintenance
                    .state()
                    .withGroup(new Group("half", like.fields(), like.placement(), ShardMap.single("node1"))));
            try {
                assertThat(rows(client, COUNT)).containsExactly("100");
            } finally {
                maintenance.publish(maintenance.state().withGroups(groups));
            }
        }
    }

    @Test
    void aSnapshotFromBeforeATablesRowsWereDeliveredNeverReadsIt() throws Exception {
        execute(client, "CREATE TABLE later AS SELECT generate_series(1, 8000) AS id");
        try (Connection reader = client.connect()) {
            CountDownLatch pinned = new CountDownLatch(1);
            Future<Apply.Outcome> apply = inBackground(() -> Apply.run(
                    nodes.cluster(),
                    DesignFile.parse("groups: {g: {tables: {later: {id: hashed}}}}"),
                    afterFirstSlice(() -> {
                        Jdbc.run(reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE notes");
                        pinned.countDown();
                        return true;
                    })));
            pinned.await();
            letRun(apply, 3);
            String last = rows(nodes.node(1), "SELECT id FROM later ORDER BY hash_array_extended(ARRAY[id], 0) DESC")
                    .get(0);
            String lookUp = "SELECT id FROM later WHERE id = " + last;

            try {
                assertThat(Jdbc.column(reader, lookUp)).containsExactly(last);
            } catch (SQLException refused) {
                assertThat(refused.getMessage()).contains("still being spread");
            }
            Jdbc.run(reader, "ROLLBACK");
            apply.get(60, SECONDS);
            assertThat(Jdbc.column(reader, lookUp)).containsExactly(last);
        } finally {
            execute(client, "DROP TABLE later");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"REPEATABLE READ", "SERIALIZABLE"})
    void aWriteThatWaitsForItsSliceFindsItsRowWhateverTheIsolation(String level) throws Exception {
        String id = idOn(1);
        ShardMap before = reshapes.map();
        execute(
                nodes.node(2),
                "ALTER TABLE items ADD CONSTRAINT slow CHECK (id <> " + id + " OR pg_sleep(1) IS NOT NULL) NOT VALID");
        try (Connection writer = client.connect()) {
            String delete = "DELETE FROM items WHERE id = " + id + " RETURNING id";
            Jdbc.run(writer, "BEGIN; " + delete + "; ROLLBACK");
            Future<?> move = inBackground(
                    () -> reshapes.to(before.reassign(shard -> shard.node().equals("node2") ? "node3" : shard.node())));
            Waiting.await(
                    "the slice",
                    () -> !rows(nodes.superuser(2), "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                            .isEmpty());

            Jdbc.run(writer, "BEGIN ISOLATION LEVEL " + level);
            try {
                assertThat(Jdbc.column(writer, delete)).containsExactly(id);
            } catch (SQLException e) {
                assertThat(e.getSQLState()).as(e.getMessage()).isEqualTo("40001");
            }
            Jdbc.run(writer, "ROLLBACK");
            move.get(60, SECONDS);
        } finally {
            execute(nodes.node(2), "ALTER TABLE items DROP CONSTRAINT slow");
            reshapes.to(before);
        }
    }

    @Test
    void aTriggerThatWasSetToFireAlwaysAfterTheApplyStopsAMove() throws Exception {
        execute(client, """
                CREATE TABLE kept AS SELECT generate_series(1, 100) AS id;
                CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
                CREATE TRIGGER keep BEFORE DELETE ON kept FOR EACH ROW EXECUTE FUNCTION keep()""");
        nodes.apply("groups: {k: {tables: {kept: {id: hashed}}}}");
        try {
            execute(client, "ALTER TABLE kept ENABLE ALWAYS TRIGGER keep");
            Reshapes kept = new Reshapes(nodes, "k");

            assertThatThrownBy(() -> kept.to(kept.allOn("node1"), Pace.FULL))
                    .hasMessageContaining("keep on public.kept is a trigger enabled ALWAYS");
            assertThat(nodes.problems()).isEmpty();
        } finally {
            execute(client, "DROP TABLE kept");
        }
    }

    @Test
    void aStatementThatIsBusyOnOneNodeKeepsItsIdleConnectionToAnother() throws Exception {
        String awayFromHome = COUNT + " WHERE id IN (" + idOn(1) + ", " + idOn(2) + ")";
        try (Connection reader = client.connect();
                Connection holder = nodes.node(1).connect()) {
            Jdbc.column(reader, awayFromHome);
            Jdbc.run(holder, "BEGIN; LOCK items");
            Future<List<String>> count = inBackground(() -> Jdbc.column(reader, awayFromHome));
            awaitLockWait(1);
            Future<Boolean> leaving = revokeLeases();
            letRun(leaving, 4);
            Jdbc.run(holder, "COMMIT");

            assertThat(count.get(30, SECONDS)).containsExactly("2");
            leaving.get(30, SECONDS);
        } finally {
            OwnershipLocks.allowLeases(nodes.cluster());
        }
    }

    @Test
    void routersLeaveQuietModeThoughItsEndWasNeverAnnounced() throws Exception {
        try (Connection busy = client.connect()) {
            Jdbc.column(busy, COUNT);
            for (int node = 0; node < 3; node++) {
                execute(nodes.superuser(node), "UPDATE shardwright.guard SET quiet = false");
            }
            Future<Boolean> leaving = revokeLeases();

            Waiting.await(
                    "the end of quiet mode", () -> Jdbc.column(busy, COUNT).size() == 1 && leaving.isDone());
        } finally {
            OwnershipLocks.allowLeases(nodes.cluster());
        }
    }

    @Test
    void aCommandRefusesACatalogThatIsOlderThanTheNodes() throws Exception {
        execute(nodes.superuser(0), "UPDATE shardwright.catalog_copy SET revision = revision + 5");
        try {
            assertThatThrownBy(() -> Maintenance.begin(nodes.cluster()).close()).hasMessageContaining("older");
        } finally {
            execute(nodes.superuser(0), "UPDATE shardwright.catalog_copy SET revision = revision - 5");
        }
    }

    @Test
    void ddlIsRefusedByARouterThatMayNotKnowEveryNode() throws Exception {
        String shift = "UPDATE shardwright.version SET number = number + 1, catalog_revision = catalog_revision + ";
        execute(nodes.superuser(0), shift + 1000);
        try {
            Jdbc.assertFails("55006", () -> execute(client, "CREATE TABLE nowhere ()"));
        } finally {
            execute(nodes.superuser(0), shift + -1000);
            Maintenance maintenance = Maintenance.begin(nodes.cluster());
            try (maintenance) {
                maintenance.publish(maintenance.state());
            }
        }
    }

    @Test
    void aChangeOfTheLayoutIsDurableWhateverTheDefault() throws Exception {
        execute(nodes.superuser(0), "ALTER DATABASE postgres SET synchronous_commit = off");
        try (Maintenance maintenance = Maintenance.begin(nodes.cluster())) {
            assertThat(maintenance.home().text("SHOW synchronous_commit")).isEqualTo("on");
        } finally {
            execute(nodes.superuser(0), "ALTER DATABASE postgres RESET synchronous_commit");
        }
    }

    @Test
    void aTableThatIsRenamedWhileItIsRekeyedStaysUsable() throws Exception {
        execute(client, "CREATE TABLE pairs AS SELECT i AS a, i AS b FROM generate_series(1, 8000) i");
        nodes.apply("groups: {p: {tables: {pairs: {a: hashed}}}}");
        AtomicReference<Future<Boolean>> rename = new AtomicReference<>();
        Progress renaming = afterFirstSlice(() -> {
            rename.set(inBackground(() -> {
                execute(client, "ALTER TABLE pairs RENAME TO old_pairs; CREATE TABLE pairs (a int, b int)");
                return true;
            }));
            awaitLockWait(0);
            return true;
        });

        Apply.rekey(nodes.cluster(), DesignFile.parse("groups: {q: {tables: {pairs: {b: hashed}}}}"), renaming);

        rename.get().get(30, SECONDS);
        assertThat(rows(client, "SELECT count(*) FROM old_pairs WHERE a > 0")).containsExactly("8000");
        assertThat(rows(client, "SELECT count(*) FROM old_pairs WHERE a = ANY ('{1,2,3,4,5,6,7,8}')"))
                .containsExactly("8");
        execute(client, "DROP TABLE old_pairs, pairs");
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void aTransactionThatBeganOnALeavingNodeSeesItsOwnWrites() throws Exception {
        NodeLogin leaver = nodes.superuser(1);
        String onLeaver = "SELECT FROM items WHERE id = " + idOn(1);
        String versionBefore;
        try (Connection early = client.connect();
                Connection late = client.connect()) {
            // Reads of reference tables go to the node that a client used last.
            Jdbc.run(early, onLeaver);
            Jdbc.run(late, onLeaver);
            reshapes.to(reshapes.allOn("node1"));
            OwnershipLocks.revokeLeases(nodes.cluster());
            versionBefore = rows(nodes.node(0), "SELECT number FROM shardwright.version")
                    .get(0);
            Jdbc.run(early, "BEGIN; TABLE rates");
            Future<Boolean> leaving = inBackground(() -> {
                try (Maintenance maintenance = Maintenance.begin(nodes.cluster())) {
                    Leave.run(maintenance, "node2", Progress.NONE);
                }
                return true;
            });
            // Once it has listed the transactions to wait for, the late one is not among them.
            Waiting.awaitRow(
                    nodes.superuser(1),
                    "SELECT FROM pg_stat_activity WHERE state = 'idle' AND starts_with(query, 'SELECT l.virtualtransaction')");
            Jdbc.run(late, "BEGIN; TABLE rates");
            Jdbc.run(early, "COMMIT");
            letRun(leaving, 2);

            Jdbc.run(late, "UPDATE rates SET rate = 2");
            assertThat(Jdbc.column(late, "TABLE rates")).containsExactly("2");
            Jdbc.run(late, "COMMIT");
            leaving.get(30, SECONDS);
        }
        assertThat(rows(leaver, "SELECT shardwright.guard_shard(" + versionBefore + ", NULL, NULL, NULL, NULL, false)"))
                .as("a router that does not know that it has left")
                .containsExactly("f");
    }
}
