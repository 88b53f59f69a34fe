package io.shardwright.app.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardwright.app.Launcher;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.tls.Credentials;
import io.shardwright.jdbc.testing.Drivers;
import io.shardwright.router.backend.Endpoint;
import io.shardwright.router.backend.Login;
import io.shardwright.router.backend.NodePool;
import java.io.IOException;
import java.io.StringReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;

/** TLS from clients and to nodes, and a router's orderly end, through the launcher and psql. */
@Timeout(240)
class TlsSuite {
    private static final String HOST = "IP:127.0.0.1";

    @TempDir
    static Path directory;

    private static Authority authority;
    private static Authority stranger;
    private static Authority.Issued server;
    private static TestCluster nodes;
    private static String catalog;

    private Launcher user;

    @BeforeAll
    static void start() throws Exception {
        authority = Authority.create(directory, "authority");
        stranger = Authority.create(directory, "stranger");
        server = authority.issue("server", HOST);
        nodes = TestCluster.start(2);
        catalog = nodes.cluster().catalog().url().toString();
        nodes.onEveryNode("CREATE TABLE items (id int PRIMARY KEY, note text)");
        nodes.apply("groups: {g: {tables: {items: {id: hashed}}}}");
    }

    @AfterAll
    static void stop() {
        nodes.close();
    }

    @BeforeEach
    void logIn() {
        user = new Launcher(directory);
        user.environment().put("PGPASSWORD", nodes.cluster().login("node1").password());
        user.environment()
                .put(
                        "SHARDWRIGHT_CATALOG_PASSWORD",
                        nodes.cluster().catalog().url().credentials().password().orElseThrow());
    }

    @AfterEach
    void logOut() {
        user.close();
    }

    @Test
    void clientsMustUseTlsAndSigtermLetsTheirTransactionsFinish() throws Exception {
        user.program("openssl", "ec", "-in", server.key(), "-out", "traditional.key")
                .succeeds();
        Programs.Run router =
                router("--tls-cert", server.certificate(), "--tls-key", "traditional.key", "--dashboard-port", 0);
        String url = router.url();
        String dashboard =
                router.await(router.errFile(), "dashboard: (https://\\S+)").group(1);
        String checked = url + "?sslmode=verify-full&channel_binding=require&sslrootcert=";

        assertThat(user.psql(checked + authority.certificate(), "SELECT length(repeat('x', 100000) || '')"))
                .isEqualTo("100000");
        assertThat(refusal(checked + stranger.certificate())).contains("certificate verify failed");
        assertThat(refusal(url + "?sslmode=disable")).contains("only encrypted connections");
        assertThat(get(dashboard + "readyz").statusCode()).isEqualTo(200);

        NodeLogin login = nodes.user(URI.create(url).getPort());
        try (Connection busy = login.connect();
                Connection idle = login.connect();
                Statement slow = busy.createStatement()) {
            slow.setQueryTimeout(1);
            Jdbc.assertFails("57014", () -> slow.execute("SELECT pg_sleep(60)"));
            assertThatThrownBy(() -> idle.unwrap(PGConnection.class)
                            .getCopyAPI()
                            .copyIn("COPY items FROM STDIN", new StringReader("no number\t\n".repeat(50_000))))
                    .hasMessageContaining("no number");
            busy.setAutoCommit(false);
            Jdbc.run(busy, "INSERT INTO items SELECT generate_series(1, 10)");

            router.process().destroy();

            await().atMost(Duration.ofMinutes(1))
                    .until(() -> get(dashboard + "readyz").statusCode() == 503);
            Jdbc.assertFails("57P03", login::connect);
            Jdbc.assertFails("57P01", () -> Jdbc.run(idle, "SELECT 1"));
            Jdbc.run(busy, "INSERT INTO items SELECT generate_series(11, 20)");
            busy.commit();
            router.succeeds();
        }
        assertThat(Stream.of(0, 1).mapToInt(TlsSuite::firstItemsOn).sum()).isEqualTo(20);
        assertThat(router.err())
                .contains("was refused: this router takes only encrypted")
                .doesNotContain("\tat ", "cut off");
    }

    @Test
    void aClientsCertificateCanBeDemandedAndASlowTransactionIsCutOff() throws Exception {
        Programs.Run router = router(
                "--tls-cert",
                server.both(),
                "--tls-client-ca",
                authority.certificate(),
                "--no-dashboard",
                "--shutdown-timeout",
                1);
        String url = router.url() + "?sslmode=require";
        Authority.Issued known = authority.issue("known", HOST);
        Authority.Issued unknown = stranger.issue("unknown", HOST);

        assertThat(refusal(url)).contains("SSL");
        assertThat(refusal(url + "&sslcert=" + unknown.certificate() + "&sslkey=" + unknown.key()))
                .contains("SSL");
        Programs.Run slow = user.program(
                "psql",
                "-X",
                "-c",
                "BEGIN",
                "-c",
                "\\warn begun",
                "-c",
                "SELECT pg_sleep(600)",
                url + "&sslcert=" + known.certificate() + "&sslkey=" + known.key());
        slow.await(slow.errFile(), "begun");
        router.process().destroy();
        router.succeeds();
        assertThat(router.err()).contains("are cut off");
        assertThat(slow.status()).isNotZero();
    }

    @Test
    void nodesAreReachedByTlsWithTheirCertificatesChecked() throws Exception {
        Authority.Issued client = authority.issue("router", HOST);
        String trusting = "?sslrootcert=" + authority.certificate();
        String own = "&sslcert=" + client.certificate() + "&sslkey=" + client.key();
        assertThat(setUrl(1, trusting).fails()).contains("SSL");
        serveTls(0, server, false);
        serveTls(1, server, true);

        assertThat(setUrl(0, "?sslrootcert=" + stranger.certificate()).fails()).contains("sslrootcert");
        assertThat(setUrl(1, trusting).fails()).contains("certificate");
        assertThat(user.shardwright(
                                "node",
                                "url",
                                "node2",
                                nodes.cluster().state().home().address(),
                                "--catalog",
                                catalog)
                        .fails())
                .contains("is not this node");
        setUrl(0, trusting).succeeds();
        setUrl(1, trusting + own).succeeds();
        assertThat(user.shardwright(
                                "node",
                                "add",
                                nodes.plain().address().withUser("shardwright_router"),
                                "--catalog",
                                catalog)
                        .fails())
                .as("the home node's settings can be compared")
                .contains("another SCRAM verifier");
        String url = router("--no-dashboard").url();

        user.psql(url, "INSERT INTO items SELECT n, repeat('x', 200) FROM generate_series(1001, 5000) n");
        user.psql(url, "\\copy (SELECT id + 5000, note FROM items WHERE id > 1000) TO 'items.tsv'");
        user.psql(url, "\\copy items FROM 'items.tsv'");
        assertThat(user.psql(url, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
                .isEqualTo("t");
        try (Connection driver = Drivers.connect(nodes, new Properties())) {
            assertThat(Jdbc.column(driver, "SELECT count(*) FROM items WHERE id > 1000"))
                    .containsExactly("8000");
        }

        serveTls(0, authority.issue("elsewhere", "DNS:elsewhere.invalid"), false);
        NodeAddress home = nodes.cluster().refresh().home().address();
        NodePool pool =
                new NodePool(new Endpoint("node1", home.host(), home.port(), home.database(), home.tls(), true), 1);
        Login login = new Login(
                home.user(), new Login.Password(nodes.cluster().login("node1").password()), Map.of(), "");
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThatThrownBy(
                                () -> nodes.cluster().login("node1").connect().close())
                        .hasMessageContaining("could not be verified"));
        assertThatThrownBy(() -> pool.acquire(login, null, false, () -> {})).hasMessageContaining("not for the host");
        pool.close();
        serveTls(0, server, false);
        await().atMost(Duration.ofMinutes(1))
                .ignoreExceptions()
                .until(() -> nodes.problems().isEmpty());
    }

    /** From then on the node takes nothing but TLS. */
    private static void serveTls(int node, Authority.Issued issued, boolean demandsCertificate) throws Exception {
        Path data = nodes.folder().resolve("node" + (node + 1));
        for (Map.Entry<String, Path> file : Map.of("server.crt", issued.certificate(), "server.key", issued.key())
                .entrySet()) {
            Path copy = Files.copy(
                    file.getValue(),
                    data.resolve(file.getKey()),
                    StandardCopyOption.REPLACE_EXISTING,
                    StandardCopyOption.COPY_ATTRIBUTES);
            Files.setOwner(copy, Files.getOwner(data));
        }
        Files.writeString(
                data.resolve("postgresql.conf"),
                "ssl = on\nssl_ca_file = '" + authority.certificate() + "'\n",
                StandardOpenOption.APPEND);
        Files.writeString(
                data.resolve("pg_hba.conf"),
                "hostssl all shardwright_router 127.0.0.1/32 scram-sha-256 %s\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
                        .formatted(demandsCertificate ? "clientcert=verify-ca" : ""));
        Jdbc.execute(nodes.superuser(node), "SELECT pg_reload_conf()");
        await().atMost(Duration.ofMinutes(1))
                .until(() -> Jdbc.rows(
                                nodes.superuser(node), "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
                        .contains("t"));
    }

    private Programs.Run setUrl(int node, String query) throws IOException {
        Node known = nodes.cluster().state().nodes().get(node);
        return user.shardwright(
                "node",
                "url",
                known.name(),
                "postgresql://shardwright_router@" + known.address().location() + query,
                "--catalog",
                catalog);
    }

    private Programs.Run router(Object... options) throws IOException {
        return user.shardwright(
                Stream.concat(Stream.of("router", "--dir", nodes.folder(), "--port", 0), Stream.of(options))
                        .toArray());
    }

    private String refusal(String url) throws Exception {
        Programs.Run psql = user.program("psql", "-X", "-c", "SELECT 1", url);
        assertThat(psql.status()).isEqualTo(2);
        return psql.err();
    }

    private static int firstItemsOn(int node) {
        try {
            return Jdbc.rows(nodes.node(node), "SELECT FROM items WHERE id <= 20")
                    .size();
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private static HttpResponse<String> get(String url) throws Exception {
        return HttpClient.newBuilder()
                .sslContext(new Credentials(Optional.empty(), Optional.of(authority.certificate()), Optional.empty())
                        .context())
                .build()
                .send(HttpRequest.newBuilder(URI.create(url)).build(), HttpResponse.BodyHandlers.ofString());
    }
}
