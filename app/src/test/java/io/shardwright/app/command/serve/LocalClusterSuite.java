package io.shardwright.app.command.serve;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Launcher;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.testing.Programs.Run;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.text.Json;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The life of a local cluster, with real processes that are stopped and killed. */
class LocalClusterSuite {
    private static final String TOTAL = "SELECT count(*), sum(id) FROM items";

    private Path folder;
    private Launcher user;

    @BeforeEach
    void prepare(@TempDir Path directory) {
        folder = directory.resolve("my clüster");
        user = new Launcher(directory);
    }

    @AfterEach
    void stop() {
        user.close();
    }

    @Test
    void comesBackAfterEveryKindOfEnd() throws Exception {
        Run up = user.shardwright("up", "--nodes", 2, "--dir", folder);
        String url = up.url();
        assertThat(user.shardwright("up", "--dir", folder).fails()).contains("already running");
        user.psql(url, "CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items SELECT generate_series(1, 1000)");
        apply().succeeds();
        user.shardwright("node", "add", "--dir", folder).succeeds();
        apply().succeeds();
        JsonNode status = user.shardwright("status", "--json", "--dir", folder).json();
        List<String> nodeUrls = status.path("nodes").findValuesAsText("url");
        assertThat(nodeUrls).hasSize(3);
        assertThat(Integer.parseInt(user.psql(nodeUrls.get(2), "SELECT count(*) FROM items")))
                .isBetween(250, 420);

        List<ProcessHandle> orphans = up.process().children().toList();
        up.process().destroyForcibly().waitFor();
        assertThat(user.shardwright("status", "--dir", folder).fails()).contains("is not running");
        up = user.shardwright("up", "--nodes", 2, "--dir", folder);
        assertThat(up.url()).isEqualTo(url);
        assertThat(orphans)
                .hasSize(3)
                .noneMatch(orphan -> orphan.info().command().isPresent());
        user.psql(url, "INSERT INTO items VALUES (1001), (1002), (1003), (1004)");

        List<ProcessHandle> everything = up.process().descendants().toList();
        up.process().destroyForcibly().waitFor();
        everything.forEach(ProcessHandle::destroyForcibly);
        Waiting.await(
                "all have ended",
                () -> everything.stream()
                        .allMatch(ended -> ended.info().command().isEmpty()));

        List<ServerSocket> squatters = new ArrayList<>();
        int catalogPort = Json.MAPPER
                .readTree(folder.resolve("cluster.json").toFile())
                .path("catalogPort")
                .asInt();
        for (int port : List.of(
                catalogPort,
                URI.create(url).getPort(),
                URI.create(nodeUrls.get(0)).getPort())) {
            Waiting.await("port " + port + " is free", () -> Loopback.freePort(port) == port);
            squatters.add(new ServerSocket(port, 1, InetAddress.getLoopbackAddress()));
        }
        up = user.shardwright("up", "--dir", folder);
        assertThat(user.psql(up.url(), TOTAL)).isEqualTo("1004|504510");
        user.shardwright("verify", "--dir", folder).succeeds();
        for (ServerSocket squatter : squatters) {
            squatter.close();
        }

        user.shardwright("node", "drain", "node3", "--dir", folder).succeeds();
        orphans = up.process().children().toList();
        up.process().destroyForcibly().waitFor();
        up = user.shardwright("up", "--dir", folder);
        assertThat(user.psql(up.url(), TOTAL)).isEqualTo("1004|504510");
        assertThat(up.out().lines()).singleElement().asString().startsWith("ready: ");
        assertThat(orphans).noneMatch(orphan -> orphan.info().command().isPresent());

        List<ProcessHandle> servers = up.process().children().toList();
        up.process().destroy();
        up.succeeds();
        assertThat(servers).hasSize(2).noneMatch(ProcessHandle::isAlive);
    }

    @Test
    void anApplyThatIsKilledIsFinishedByTheNext() throws Exception {
        String url = user.shardwright("up", "--nodes", 3, "--dir", folder).url();
        user.psql(url, "CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items SELECT generate_series(1, 600000)");
        String total = user.psql(url, TOTAL);

        for (int delayMillis : new int[] {0, 130, 270}) {
            Run killed = apply();
            killed.await(killed.errFile(), "Moving rows of group");
            Thread.sleep(delayMillis);
            killed.process().destroyForcibly().waitFor();
            assertThat(user.psql(url, TOTAL)).isEqualTo(total);
        }
        apply().succeeds();

        assertThat(user.psql(url, TOTAL)).isEqualTo(total);
        assertThat(user.shardwright("verify", "--json", "--dir", folder)
                        .json()
                        .path("ok")
                        .asBoolean())
                .isTrue();
        assertThat(apply().succeeds()).contains("already follows");
    }

    @Test
    void theDemoEndsWellAndCanGoOnServing() throws Exception {
        user.environment().put("JAVA_OPTS", "-Djava.io.tmpdir=" + folder.getParent());
        Run demo = user.shardwright("demo", "--keep");
        assertThat(user.psql(demo.url(), "SELECT count(*) FROM payments")).isEqualTo("150000");
        assertThat(demo.out())
                .contains("{customer_id: hashed}", "to node1", "to node3", "node1, node2, node3", "OK: every row")
                .doesNotContain("FAILED");
    }

    private Run apply() throws Exception {
        Path design = user.file("design.yaml", "groups: {g: {tables: {items: {id: hashed}}}}");
        return user.shardwright("apply", design, "--dir", folder);
    }
}
