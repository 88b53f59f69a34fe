package io.shardwright.app.command.node;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.router.testing.Bank.number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Console;
import io.shardwright.cluster.cache.CachedTables;
import io.shardwright.cluster.local.FileTrees;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.cluster.topology.Announcement;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Accounts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;

/** The home node is drained twice, until the third node is all that is left. */
class HandoverSuite {
    private static final String EXTRAS = """

            indexes: {entries_by_transfer: {table: entries, columns: [transfer]}}
            cache: {branches: {staleness: 1}}""";

    private static final String ODD_OBJECTS = """
            CREATE SCHEMA "Odd one";
            CREATE TABLE "Odd one".notes (
                id int GENERATED ALWAYS AS IDENTITY (CACHE 1) PRIMARY KEY, parent int REFERENCES "Odd one".notes,
                branch int REFERENCES branches, body text, length int GENERATED ALWAYS AS (length(body)) STORED);
            INSERT INTO "Odd one".notes (parent, branch, body) VALUES (2, 1, 'a'), (1, 2, E'b\\n\\\\'), (NULL, NULL, NULL);
            CREATE TABLE log (at int, what float8[]) PARTITION BY RANGE (at);
            CREATE TABLE log_early PARTITION OF log FOR VALUES FROM (0) TO (10);
            CREATE TABLE log_late PARTITION OF log DEFAULT;
            INSERT INTO log SELECT n, ARRAY[1.0 / n] FROM generate_series(1, 20) n;
            CREATE TABLE animal (name text); CREATE UNLOGGED TABLE cat (lives int) INHERITS (animal);
            INSERT INTO animal VALUES ('dog'); INSERT INTO cat VALUES ('tom', 9);
            CREATE MATERIALIZED VIEW long_log AS SELECT at FROM log WHERE at > 5;
            CREATE MATERIALIZED VIEW log_size AS SELECT count(*) FROM long_log;
            CREATE SEQUENCE unused START 7; CREATE SEQUENCE down INCREMENT -2; SELECT nextval('down');
            CREATE FUNCTION double_visits() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN NEW.visits := 2 * NEW.visits; RETURN NEW; END';
            CREATE TRIGGER doubling BEFORE INSERT ON branches FOR EACH ROW EXECUTE FUNCTION double_visits()""";

    private static final List<String> READS = List.of(
            "TABLE \"Odd one\".notes ORDER BY id",
            "SELECT tableoid::regclass::text, * FROM log ORDER BY at",
            "SELECT tableoid::regclass::text, * FROM animal ORDER BY name",
            "TABLE log_size",
            "SELECT last_value, is_called FROM unused",
            "SELECT last_value, is_called FROM down");

    @TempDir
    Path directory;

    private LocalFolder folder;
    private Console console;
    private LocalCluster local;
    private Cluster routersView;
    private Router router;
    private NodeLogin client;

    @Test
    void everythingOfTheHomeNodeArrivesAndClientsFollow() throws Exception {
        folder = new LocalFolder(directory.resolve("cluster"));
        console = new Console(folder.root());
        up();
        execute(client, Accounts.SCHEMA);
        console.succeeds("apply " + Files.writeString(directory.resolve("design.yaml"), Accounts.DESIGN + EXTRAS));
        execute(client, ODD_OBJECTS);
        List<List<String>> before = reads();

        execute(client, "SELECT lo_create(4711)");
        assertThat(console.fails("node drain node1")).contains("large objects");
        execute(client, "SELECT lo_unlink(4711)");

        drainUnderTrafficThatMustNotFail();
        assertThat(reads()).isEqualTo(before);
        assertThat(console.succeeds("plan list")).contains("drain node1");
        assertThat(rows(client, "INSERT INTO \"Odd one\".notes (body) VALUES ('c') RETURNING id"))
                .containsExactly("4");
        execute(client, "INSERT INTO branches VALUES (100, 4); ALTER TABLE branches ADD name text");
        assertThat(rows(directly("node3"), "SELECT visits FROM branches WHERE id = 100"))
                .containsExactly("8");
        assertThat(rows(client, "SELECT count(*) FROM entries WHERE transfer = 1"))
                .containsExactly("2");
        try (NodeSession home = local.cluster().homeSession()) {
            assertThat(CachedTables.read(home)).hasSize(1);
        }
        console.succeeds("verify");

        drainWithATypeOfAnotherOid();
        assertThat(console.fails("node drain node3")).contains("the only node");

        down();
        FileTrees.delete(folder.root().resolve("catalog"));
        FileTrees.delete(folder.data(0));
        up();
        assertThat(local.cluster().state().nodeNames()).containsExactly("node3");
        assertThat(rows(client, "SELECT count(*), nextval('unused'), nextval('down') FROM log_size"))
                .containsExactly("1|7|-3");
        console.succeeds("verify");
    }

    private void drainUnderTrafficThatMustNotFail() throws Exception {
        Accounts accounts = new Accounts();
        try (Connection idle = client.connect();
                Connection listener = client.connect();
                Connection locker = client.connect();
                Traffic traffic = new Traffic()) {
            Jdbc.run(idle, "SET work_mem = '5MB'");
            Jdbc.run(listener, "LISTEN news");
            Jdbc.run(locker, "SELECT pg_advisory_lock(1)");
            List<AtomicLong> rounds = List.of(
                    traffic.add(() -> client, accounts::transfer),
                    traffic.add(() -> client, accounts::transfer),
                    traffic.add(() -> client, accounts::read));
            traffic.awaitMore(10, rounds);

            assertThat(console.succeeds("node drain node1 --plan")).contains("The home role passes to node2");
            JsonNode plan = console.json("plan show");
            assertThat(plan.at("/handover/to").asText()).isEqualTo("node2");
            assertThat(plan.at("/handover/endsSessions").asBoolean()).isFalse();
            assertThat(plan.path("longestPauseMillis")).isEqualTo(plan.at("/handover/pauseMillis"));
            console.succeeds("plan approve --wait");
            traffic.awaitMore(10, rounds);

            assertThat(Jdbc.column(idle, "SHOW work_mem")).containsExactly("5MB");
            assertThat(number(idle, "SELECT count(*) FROM journal")).isPositive();
            Jdbc.assertFails("57P01", () -> listener.unwrap(PGConnection.class).getNotifications(5_000));
            Jdbc.assertFails("57P01", () -> Jdbc.run(locker, "SELECT FROM accounts WHERE id = 1"));
        }
        try (Connection connection = client.connect()) {
            accounts.audit(connection);
        }
    }

    private void drainWithATypeOfAnotherOid() throws Exception {
        execute(directly("node3"), "SELECT lo_unlink(lo_create(0)) FROM generate_series(1, 100)");
        execute(client, "CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE moods AS SELECT 'glad'::mood");
        try (Connection old = client.connect()) {
            assertThat(drainNode2AmidAnAnnouncement()).contains("Every client must connect again");
            Jdbc.assertFails("57P01", () -> Jdbc.run(old, "TABLE moods"));
        }
        assertThat(rows(client, "TABLE moods")).containsExactly("glad");
    }

    /** Routers tell the layouts before and after a handover apart by their versions. */
    private String drainNode2AmidAnAnnouncement() throws Exception {
        String waits =
                "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND relation = 'shardwright.version'::regclass)";
        String version = "SELECT number FROM shardwright.version";
        Cluster cluster = local.cluster();
        try (NodeSession former = cluster.session("node2");
                NodeSession announcer = cluster.session("node2");
                NodeSession successor = cluster.session("node3")) {
            successor.begin();
            successor.execute("LOCK shardwright.version IN SHARE MODE");
            Future<String> drain = Waiting.inBackground(() -> console.succeeds("node drain node2"));
            Waiting.await("the handover to have chosen its version", () -> successor.test(waits));
            long chosen = former.number(version) + 1;
            Future<?> announcement = Waiting.inBackground(() -> Announcement.publish(cluster, announcer, () -> {}));
            Waiting.await("the announcement", () -> former.test(waits) || former.number(version) == chosen);
            successor.end();
            Waiting.await("the handover", () -> successor.number(version) >= chosen);
            assertThat(former.number(version)).isLessThan(chosen);
            assertThatThrownBy(announcement::get).hasMessageContaining("the home role has just passed");
            return drain.get();
        }
    }

    private List<List<String>> reads() throws SQLException {
        List<List<String>> answers = new ArrayList<>();
        for (String read : READS) {
            answers.add(rows(client, read));
        }
        return answers;
    }

    private NodeLogin directly(String node) {
        return local.description()
                .roles()
                .user(local.cluster().refresh().node(node).address().port());
    }

    private void up() throws IOException {
        local = new LocalCluster(folder, message -> {});
        local.start(3);
        routersView = folder.openCluster();
        router = Router.start(routersView, Loopback.address(0));
        client = local.description().roles().user(router.port());
    }

    @AfterEach
    void down() {
        router.close();
        routersView.close();
        local.close();
    }
}
