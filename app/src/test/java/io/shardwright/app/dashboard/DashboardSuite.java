package io.shardwright.app.dashboard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.app.Launcher;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Signals;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.text.Json;
import io.shardwright.router.Router;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** The API and the page, on a cluster whose hot tenant is named in markup. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DashboardSuite {
    private static final String HOST = "127.0.0.1";
    private static final String MARKUP = "<img src=x><b>shop</b>";
    private static final HttpClient HTTP = HttpClient.newHttpClient();
    private static final List<String> READINGS =
            List.of("nodes", "traffic", "shards", "heat", "hot", "tenants", "indexes", "plans");

    private static TestCluster nodes;
    private static Router router;
    private static NodeLogin owner;

    @TempDir
    private Path directory;

    private Dashboard dashboard;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(2);
        router = Router.start(nodes.cluster(), new InetSocketAddress(HOST, 0));
        owner = nodes.user(router.port());
        Jdbc.execute(owner, """
                CREATE TABLE orders (shop text, id int, code int, buyer text, PRIMARY KEY (shop, id));
                INSERT INTO orders SELECT 'shop ' || i %% 500, i, i, 'b' || i FROM generate_series(1, 10000) i;
                INSERT INTO orders SELECT '%s', i, -i, '' FROM generate_series(1, 100) i;
                CREATE ROLE clerk LOGIN PASSWORD 'pässword'""".formatted(MARKUP));
        nodes.apply("""
                groups: {shops: {tables: {orders: {shop: hashed}}}}
                indexes: {orders_by_code: {table: orders, columns: [code], mode: async}}""");
    }

    @AfterAll
    static void stop() {
        router.close();
        nodes.close();
    }

    @BeforeEach
    void serve() {
        dashboard = new Dashboard(nodes.cluster(), router, HOST, 0, Optional.empty());
    }

    @AfterEach
    void close() {
        dashboard.close();
    }

    private String url() {
        return "http://" + HOST + ":" + dashboard.port() + "/";
    }

    private HttpResponse<String> send(String method, String path, String... headers) throws Exception {
        HttpRequest.Builder request =
                HttpRequest.newBuilder(URI.create(url() + path)).method(method, HttpRequest.BodyPublishers.noBody());
        return HTTP.send(
                (headers.length == 0 ? request : request.headers(headers)).build(),
                HttpResponse.BodyHandlers.ofString());
    }

    private HttpResponse<String> sendAs(String credentials, String method, String path) throws Exception {
        return send(method, path, "Authorization", basic(credentials), "X-Shardwright", "1");
    }

    private static String basic(String credentials) {
        return "Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8));
    }

    private static String operator() {
        return "postgres:" + owner.password();
    }

    private JsonNode read(String route) throws Exception {
        HttpResponse<String> response = sendAs(operator(), "GET", "api/" + route);
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return Json.tree(response.body());
    }

    @Test
    @Order(1)
    void onlyAnOperatorGetsIn() throws Exception {
        for (String route : READINGS) {
            assertThat(send("GET", "api/" + route).statusCode()).isEqualTo(401);
            assertThat(read(route).toString()).doesNotContain(owner.password());
        }
        assertThat(send("POST", "api/plans/1/approve", "X-Shardwright", "1").statusCode())
                .isEqualTo(401);
        assertThat(sendAs("clerk:pässword", "GET", "api/nodes").statusCode()).isEqualTo(403);
        for (String wrong : List.of("postgres:wrong", "postgres:", ":", "postgres", "nobody:x", "post\0gres:x")) {
            assertThat(sendAs(wrong, "GET", "api/nodes").statusCode()).as(wrong).isEqualTo(401);
        }
        assertThat(send("GET", "api/nodes", "Authorization", "Basic ?").statusCode())
                .isEqualTo(401);
        assertThat(send("POST", "api/plans", "Authorization", basic(operator())).body())
                .contains("X-Shardwright");
    }

    @Test
    @Order(2)
    void aSessionOutlastsALockOutAndEndsWithItsLogOut() throws Exception {
        String granted = sendAs(operator(), "POST", "api/session")
                .headers()
                .firstValue("Set-Cookie")
                .orElseThrow();
        assertThat(granted).contains("HttpOnly", "SameSite=Strict");
        String[] session = {"Cookie", granted.split(";")[0], "X-Shardwright", "1"};
        assertThat(send("POST", "api/session", session).statusCode()).isEqualTo(401);

        for (int guess = 0; guess < 10; guess++) {
            sendAs("postgres:" + guess, "GET", "api/nodes");
        }
        assertThat(sendAs(operator(), "GET", "api/nodes").statusCode()).isEqualTo(429);
        assertThat(send("GET", "api/nodes", session).statusCode()).isEqualTo(200);

        send("DELETE", "api/session", session);
        assertThat(send("GET", "api/nodes", session).statusCode()).isEqualTo(401);
    }

    @Test
    @Order(3)
    void badRequestsAndATakenPortNameTheirCause() throws Exception {
        assertThat(sendAs(operator(), "POST", "api/plans?by=colour").body()).contains("by=size");
        assertThat(sendAs(operator(), "POST", "api/plans/99/approve").body()).contains("There is no plan 99.");
        assertThat(sendAs(operator(), "POST", "api/plans/x/approve").statusCode())
                .isEqualTo(404);
        assertThatThrownBy(() -> new Dashboard(nodes.cluster(), router, HOST, dashboard.port(), Optional.empty()))
                .hasMessageContaining("cannot listen");
    }

    @Test
    @Order(4)
    void thePageShowsABusyClusterAndRunsAPlan() throws Exception {
        try (Launcher launcher = new Launcher(directory);
                Browser page = new Browser(directory.resolve("profile"), url())) {
            launcher.environment().put("PGPASSWORD", owner.password());
            Path script = launcher.file("load.sql", """
                    \\set n random(1, 10000)
                    SELECT count(*) FROM orders WHERE shop = '%s';
                    SELECT id AS "<u>id</u>" FROM orders WHERE buyer = 'secret:n';
                    SELECT id FROM orders WHERE code = :n;
                    """.formatted(MARKUP));
            launcher.program(
                    "pgbench",
                    "-n",
                    "-R",
                    100,
                    "-T",
                    600,
                    "-f",
                    script,
                    owner.address().url());

            page.type("[name=role]", "postgres");
            page.type("[name=password]", "wrong\n");
            page.shows("#login .error", "The role or its password is wrong.");
            page.type("[name=password]", owner.password() + "\n");

            page.shows("#verdict", "2 nodes and 1 router up");
            page.shows("#shards", "shops", "node2", "kB");
            page.shows("#heat", "darkest is");
            page.shows("#hot", MARKUP, "shardwright hot cache orders");
            page.shows("#tenants", MARKUP);
            page.shows("#indexes", "orders_by_code", "async", "10,100");
            page.shows(
                    "#scattered", "\"<u>id</u>\" FROM orders WHERE buyer = ?", "create orders_by_buyer orders buyer");
            assertThat(read("traffic").get("scattered").toString()).doesNotContain("secret", "code =");
            assertThat(page.count("main img, main b, main u")).isZero();
            page.click("[value=load]");
            page.shows("#shards", "/s");

            launcher.shardwright("node", "add", "--dir", nodes.folder()).succeeds();
            page.click("[data-path='plans?by=size']");
            page.shows("#plans", "proposed", "node3", "0 B →");
            assertThat(send("GET", "metrics").body()).doesNotContain("shardwright_plan_rows_left{");
            page.click("#plans .primary");
            page.shows("#plans table", "done");
            assertThat(read("shards").get("shards").findValuesAsText("node")).contains("node3");
            assertThat(page.complaints()).allMatch(line -> line.contains("401"));

            page.click("#log-out");
            page.shows("#login", "Log in");
        }
        assertThat(nodes.problems()).isEmpty();
    }

    @Test
    @Order(5)
    void metricsCountStatementsAndErrors() throws Exception {
        assertThatThrownBy(() -> Jdbc.execute(owner, "SELECT 1 / 0")).hasMessageContaining("zero");

        assertThat(send("GET", "metrics").body())
                .contains(
                        "shardwright_node_up{node=\"node2\"} 1.0",
                        "shardwright_catalog_up 1.0",
                        "shardwright_errors_total{class=\"22\"} 1.0",
                        "shardwright_index_lag_seconds{index=\"orders_by_code\"} 0.0",
                        "jvm_memory_used_bytes")
                .containsPattern("shardwright_statements_total\\{reach=\"one_node\"} [1-9]");
    }

    @Test
    @Order(6)
    void itTellsOfNodesThatAreDown() throws Exception {
        List<String> names = nodes.cluster().refresh().nodeNames();
        stopNode(0);
        await().atMost(Duration.ofSeconds(30))
                .until(() -> read("nodes").at("/nodes/0").has("error"));

        JsonNode health = read("nodes").get("nodes");
        assertThat(health.get(0).get("error").asText()).contains("node1");
        assertThat(health.get(1).get("up").asBoolean()).isTrue();
        assertThat(read("shards").get("unmeasured").toString()).contains("shops");
        assertThat(sendAs(operator(), "GET", "api/plans").statusCode()).isEqualTo(503);
        assertThat(send("GET", "metrics").body()).contains("shardwright_node_up{node=\"node1\"} 0.0");
        assertThat(send("GET", "readyz").statusCode()).isEqualTo(200);

        for (int number = 1; number < names.size(); number++) {
            stopNode(number);
        }
        await().atMost(Duration.ofSeconds(30)).until(() -> send("GET", "readyz").statusCode() == 503);
        assertThat(send("GET", "healthz").statusCode()).isEqualTo(200);
    }

    private static void stopNode(int number) throws Exception {
        Path data = Path.of(
                Jdbc.rows(nodes.superuser(number), "SHOW data_directory").get(0));
        long server = Long.parseLong(
                Files.readAllLines(data.resolve("postmaster.pid")).get(0));
        Signals.send("INT", List.of(ProcessHandle.of(server).orElseThrow()));
        await().atMost(Duration.ofSeconds(30)).until(() -> !Files.exists(data.resolve("postmaster.pid")));
    }
}
