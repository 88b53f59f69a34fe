package io.shardwright.app.command.node;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Waiting.await;
import static io.shardwright.cluster.testing.Waiting.inBackground;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Stopwatch;
import io.shardwright.app.Console;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.TransactionId;
import io.shardwright.cluster.local.FileTrees;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.LocalFolder.Description;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.local.NodeDirectories;
import io.shardwright.cluster.local.PostgresServer;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.standby.Promotion;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Signals;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.design.DesignFile;
import io.shardwright.router.Router;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Two nodes with a standby each, whose processes are killed and frozen. */
@Timeout(240)
class FailoverSuite {
    @TempDir
    Path directory;

    private LocalFolder folder;
    private Console console;
    private LocalCluster local;
    private Cluster routersView;
    private Router router;
    private NodeLogin client;
    private String onFirst;
    private String onSecond;

    @BeforeEach
    void start() throws Exception {
        folder = new LocalFolder(directory.resolve("cluster"));
        console = new Console(folder.root());
        up(1);
        startRouter();
        execute(client, """
                CREATE TABLE accounts (id int PRIMARY KEY); INSERT INTO accounts SELECT generate_series(1, 20);
                CREATE TABLE entries (account int, transfer int, PRIMARY KEY (account, transfer))""");
        Apply.run(
                local.cluster(),
                DesignFile.parse("{groups: {g: {tables: {accounts: {id: hashed}, entries: {account: hashed}}}}}"),
                Progress.NONE);
        onFirst = rows(superuser(node(0).address()), "SELECT min(id) FROM accounts")
                .get(0);
        onSecond = rows(superuser(node(1).address()), "SELECT min(id) FROM accounts")
                .get(0);
    }

    @AfterEach
    void stop() {
        stopRouter();
        local.close();
    }

    @Test
    void acknowledgedCommitsSurviveThePromotionOfEachNodeAndARestart() throws Exception {
        List<String> acknowledged = new CopyOnWriteArrayList<>();
        AtomicBoolean done = new AtomicBoolean();
        Thread writer = new Thread(() -> {
            for (int transfer = 0; !done.get(); transfer++) {
                if (failure(transfer(transfer)).isEmpty()) {
                    acknowledged.add(String.valueOf(transfer));
                }
            }
        });
        writer.setDaemon(true);
        writer.start();
        // The last one is a planned switch back, from a primary that is running.
        int[] victims = {1, 0, 1};
        for (int round = 0; round <= victims.length; round++) {
            int enough = acknowledged.size() + 10;
            await(() -> acknowledged.size() >= enough);
            if (round == victims.length) {
                break;
            }
            Node before = node(victims[round]);
            if (round < 2) {
                signal("KILL", primary(victims[round]));
            }
            Stopwatch since = Stopwatch.createStarted();
            console.succeeds("node promote", before.name());
            await(() -> failure(read(onFirst) + ";" + read(onSecond)).isEmpty());
            String reads = since.toString();
            int stalled = acknowledged.size();
            await(() -> acknowledged.size() > stalled);
            System.out.println("Promotion of " + before.name() + ": reads after " + reads + ", commits after " + since);
            assertThat(node(victims[round]).address())
                    .isEqualTo(before.standbys().get(0));
        }
        done.set(true);
        writer.join();
        assertThat(console.succeeds("node add")).contains("node3 has joined");
        assertThat(node(2).replication().synchronous()).isTrue();

        stop();
        FileTrees.delete(folder.catalog());
        up(0);
        startRouter();
        assertThat(rows(client, "SELECT transfer FROM entries GROUP BY 1 HAVING count(*) = 2"))
                .containsAll(acknowledged);
        assertThat(rows(client, "SELECT transfer FROM entries GROUP BY 1 HAVING count(*) <> 2"))
                .isEmpty();
        assertThat(console.succeeds("status").split("is streaming", -1)).hasSize(4);
        console.succeeds("verify");
    }

    @Test
    void aCommitInDoubtSurvivesTheLossOfBothPrimaries() throws Exception {
        signal("KILL", folder.root().resolve("node2-1"));
        execute(client, transfer(0));
        stopRouter();
        TransactionId id = TransactionId.create(local.cluster().state().id(), "node1");
        try (Connection decider = user(node(0).address()).connect();
                Connection other = user(node(1).address()).connect();
                Statement first = decider.createStatement();
                Statement second = other.createStatement()) {
            first.execute("BEGIN; INSERT INTO entries VALUES (" + onFirst + ", 1); " + id.decideSql());
            second.execute("BEGIN; INSERT INTO entries VALUES (" + onSecond + ", 1); "
                    + id.prepareSql("node2", AccessSet.EVERYTHING, false));
            first.execute("COMMIT");
        }
        signal("KILL", primary(0));
        signal("KILL", primary(1));
        console.succeeds("node promote node2");
        console.succeeds("node promote node1");
        startRouter();
        assertThat(rows(client, "SELECT count(*) FROM entries WHERE transfer = 1"))
                .containsExactly("2");
    }

    @Test
    void aFrozenPrimaryFailsItsStatementsAndNoSecondPrimaryIsTrusted() throws Exception {
        Node before = node(1);
        Path old = primary(1);
        assertThatThrownBy(() -> promoteOwnServer(false)).hasMessageContaining("its primary is running");
        execute(client, read(onSecond));
        String snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ; " + read(onFirst);
        Connection reading = client.connect();
        Connection ending = client.connect();
        Jdbc.run(reading, snapshot);
        Jdbc.run(ending, snapshot);

        signal("STOP", old);
        try (reading;
                ending) {
            Stopwatch frozen = Stopwatch.createStarted();
            Future<String> read = inBackground(() -> failure(reading, read(onSecond)));
            Future<String> rollback = inBackground(() -> failure(ending, "ROLLBACK"));
            Future<String> begin = inBackground(() -> failure(snapshot + "; " + read(onSecond)));
            assertThat(failure(read(onSecond))).contains("node2");
            assertThat(read.get(10, TimeUnit.SECONDS)).contains("node2");
            assertThat(begin.get(10, TimeUnit.SECONDS)).contains("node2");
            assertThat(rollback.get(10, TimeUnit.SECONDS)).isEmpty();
            assertThat(failure(snapshot + "; COMMIT")).isEmpty();
            System.out.println("A statement on a frozen node failed after " + frozen);
            await(() -> failure(read(onSecond)).contains("node2 has no primary"));
            execute(client, read(onFirst));
            assertThatThrownBy(() -> promoteOwnServer(false)).hasMessageContaining("may still be running");

            // As Patroni would.
            execute(superuser(before.standbys().get(0)), "SELECT pg_promote()");
            await(() -> failure(read(onSecond)).isEmpty());
            await(() -> !node(1).address().equals(before.address()));
        } finally {
            signal("CONT", old);
        }
        await(() -> failure(read(onSecond)).contains("node2 has more than one primary"));
        assertThat(console.succeeds("status")).contains("more than one primary");
        PostgresServer.halt(folder.binaries(), folder.root().resolve("node2-1"));
        await(() -> failure(read(onSecond)).contains("node2 is on timeline 2"));
        assertThat(console.succeeds("status")).contains("may lack commits");
    }

    @Test
    void aStandbyThatMayLagIsNeitherListedNorPromotedNorFollowed() throws Exception {
        Node before = node(1);
        NodeAddress standby = before.standbys().get(0);
        assertThat(Console.PLAIN.succeeds("node standbys node2", listing(standby)))
                .contains(standby.url());
        assertThat(Console.PLAIN.fails(
                        "node standbys node2", listing(node(0).standbys().get(0))))
                .contains("is not this node");
        execute(superuser(before.address()), "ALTER SYSTEM SET synchronous_standby_names = ''");
        execute(superuser(before.address()), "SELECT pg_reload_conf()");
        await(() -> !node(1).replication().synchronous());
        assertThat(Console.PLAIN.fails("node standbys node2", listing(standby))).contains("no standby is synchronous");

        signal("KILL", primary(1));
        assertThat(failure(read(onSecond))).containsIgnoringCase("node2");
        execute(client, "INSERT INTO entries VALUES (" + onFirst + ", 1)");
        assertThatThrownBy(() -> promoteOwnServer(false)).hasMessageContaining("were not synchronous");
        execute(superuser(standby), "SELECT pg_promote()");
        await(() -> failure(read(onSecond)).contains("was not a synchronous standby"));
        promoteOwnServer(true);
        await(() -> failure(read(onSecond)).isEmpty());
    }

    @Test
    void statementsForOtherNodesGoOnWithoutTheHomeNode() throws Exception {
        execute(superuser(node(1).address()), "SELECT lo_unlink(lo_create(0))");
        execute(client, "CREATE TYPE mood AS ENUM ('glad')");
        try (Connection connection = client.connect();
                Statement statement = connection.createStatement();
                PreparedStatement insert = connection.prepareStatement("INSERT INTO entries VALUES (?, ?)")) {
            insert.setInt(1, Integer.parseInt(onSecond));
            insert.setInt(2, 1);
            insert.executeUpdate();
            statement.execute(read(onSecond));
            signal("KILL", primary(0));
            await(() -> failure("SELECT 1").contains("node1 has no primary"));
            insert.setInt(2, 2);
            assertThat(insert.executeUpdate()).isOne();
            assertThatThrownBy(() -> statement.execute(read(onFirst))).hasMessageContaining("node1");
            assertThat(statement.executeQuery(read(onSecond)).next()).isTrue();
        }
        try (Connection fresh = client.connect()) {
            Jdbc.run(fresh, "SET work_mem = '5MB'");
            String query = "SELECT current_setting('work_mem') FROM accounts WHERE id = ? AND 'glad'::mood IS NOT NULL";
            assertThat(Jdbc.column(fresh, query, Integer.valueOf(onSecond))).containsExactly("5MB");
            assertThat(Jdbc.column(fresh, "SELECT 'glad'::mood FROM accounts WHERE id = " + onSecond))
                    .containsExactly("glad");
            for (String level : List.of("READ COMMITTED", "REPEATABLE READ")) {
                Jdbc.run(fresh, "BEGIN ISOLATION LEVEL " + level);
                Jdbc.run(fresh, "SET LOCAL work_mem = '6MB'");
                Jdbc.run(fresh, "INSERT INTO entries VALUES (%s, %d)".formatted(onSecond, level.length()));
                assertThat(Jdbc.column(fresh, query, Integer.valueOf(onSecond))).containsExactly("6MB");
                Jdbc.run(fresh, "COMMIT");
                assertThat(Jdbc.column(fresh, "SHOW work_mem")).containsExactly("5MB");
            }
            assertThatThrownBy(() -> Jdbc.run(fresh, read(onFirst))).hasMessageContaining("node1");
        }
        NodeLogin wrong = new NodeLogin(client.address(), "wrong");
        Jdbc.assertFails("28P01", wrong::connect);
    }

    private void up(int replicas) throws IOException {
        local = new LocalCluster(folder, System.out::println);
        local.start(2, replicas);
    }

    private void startRouter() throws IOException {
        routersView = folder.openCluster();
        router = Router.start(routersView, Loopback.address(0));
        client = local.description().roles().user(router.port());
    }

    private void stopRouter() {
        router.close();
        routersView.close();
    }

    private Object[] listing(NodeAddress standby) {
        Description description = local.description();
        String url = description.roles().router(standby.port()).urlWithPassword();
        return new Object[] {
            url, "--catalog", description.catalog().toString().replace("@", ":" + description.catalogPassword() + "@")
        };
    }

    private void promoteOwnServer(boolean acceptLoss) throws IOException {
        try (Cluster cluster = folder.openCluster()) {
            new Promotion(cluster, acceptLoss, false).run("node2", Optional.empty());
        }
    }

    private String transfer(int number) {
        return "INSERT INTO entries VALUES (%s, %d), (%s, %d)".formatted(onFirst, number, onSecond, number);
    }

    private static String read(String account) {
        return "SELECT id FROM accounts WHERE id = " + account;
    }

    /** Empty if the statement succeeds. */
    private String failure(String sql) {
        try {
            execute(client, sql);
            return "";
        } catch (SQLException e) {
            return e.getMessage();
        }
    }

    private static String failure(Connection connection, String sql) {
        try {
            Jdbc.run(connection, sql);
            return "";
        } catch (SQLException e) {
            return e.getMessage();
        }
    }

    private Node node(int number) {
        return local.cluster().refresh().nodes().get(number);
    }

    private Path primary(int number) {
        return new NodeDirectories(folder, number).primary();
    }

    private NodeLogin superuser(NodeAddress server) {
        return local.description().roles().administrator(server.port());
    }

    private NodeLogin user(NodeAddress server) {
        return local.description().roles().user(server.port());
    }

    /** To all processes of a server that this test has started. */
    private static void signal(String signal, Path data) throws IOException {
        long id = Long.parseLong(
                Files.readAllLines(data.resolve("postmaster.pid")).get(0).strip());
        ProcessHandle postmaster = ProcessHandle.current()
                .children()
                .filter(child -> child.pid() == id)
                .findFirst()
                .orElseThrow();
        Signals.send("STOP", List.of(postmaster));
        Signals.send(
                signal,
                Stream.concat(postmaster.children(), Stream.of(postmaster)).toList());
    }
}
