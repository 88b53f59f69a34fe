package io.shardwright.app.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardwright.app.Launcher;
import io.shardwright.cluster.cache.RedisStore;
import io.shardwright.cluster.catalog.Catalog;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.tls.Credentials;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** ZooKeeper, etcd and Redis, each with TLS, a client's certificate and a login. */
@Timeout(240)
class SecuredServicesSuite {
    private static final ClusterState STATE = new ClusterState(
            "id", 0, List.of(Node.numbered(0, new NodeAddress("db", 5432, "shop", "router"))), Map.of(), List.of());

    @TempDir
    static Path directory;

    private static Authority authority;
    private static Authority.Issued server;
    private static Credentials right;
    private static Credentials distrusting;

    private final Launcher shell = new Launcher(directory);
    private final int port;

    SecuredServicesSuite() throws IOException {
        port = Loopback.freePort(0);
    }

    @BeforeAll
    static void issue() throws Exception {
        authority = Authority.create(directory, "authority");
        server = authority.issue("server", "IP:127.0.0.1");
        Optional<Path> client = Optional.of(
                authority.issue("shop", "DNS:localhost,IP:127.0.0.1").both());
        right = new Credentials(Optional.of("secret"), Optional.of(authority.certificate()), client);
        distrusting = new Credentials(
                right.password(),
                Optional.of(Authority.create(directory, "stranger").certificate()),
                client);
    }

    @AfterEach
    void stop() {
        shell.close();
    }

    /** Its client checks the name that an address resolves to, so this one is reached by name. */
    @Test
    void zooKeeper() throws Exception {
        startZooKeeper(port, authority.issue("named", "DNS:localhost"));
        int other = Loopback.freePort(0);
        startZooKeeper(other, server);

        checkCatalog("zk+tls", "localhost:" + port, "localhost:" + other);
    }

    private void startZooKeeper(int its, Authority.Issued certificate) throws IOException {
        Path settings =
                shell.file(its + ".cfg", """
                dataDir=%1$s/%2$d
                secureClientPort=%2$d
                secureClientPortAddress=127.0.0.1
                admin.enableServer=false
                serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
                ssl.keyStore.location=%3$s
                ssl.trustStore.type=PEM
                ssl.trustStore.location=%4$s
                """.formatted(directory, its, certificate.both(), authority.certificate()));
        shell.program(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                "org.apache.zookeeper.server.ZooKeeperServerMain",
                settings);
        awaitPort(its);
    }

    @Test
    void etcd() throws Exception {
        String clients = "https://127.0.0.1:" + port;
        String peers = "http://127.0.0.1:" + Loopback.freePort(0);
        shell.program(
                "etcd",
                "--data-dir=etcd",
                "--listen-client-urls=" + clients,
                "--advertise-client-urls=" + clients,
                "--listen-peer-urls=" + peers,
                "--initial-advertise-peer-urls=" + peers,
                "--initial-cluster=default=" + peers,
                "--bcrypt-cost=4",
                "--cert-file=" + server.certificate(),
                "--key-file=" + server.key(),
                "--trusted-ca-file=" + authority.certificate());
        awaitPort(port);
        for (String command : List.of(
                "user add root:root",
                "user grant-role root root",
                "user add app:secret",
                "role add shop",
                "role grant-permission shop --prefix readwrite /shop/",
                "user grant-role app shop",
                "auth enable")) {
            shell.program(
                            "etcdctl",
                            Stream.concat(
                                            Stream.of(
                                                    "--endpoints=" + clients,
                                                    "--cacert=" + authority.certificate(),
                                                    "--cert=" + server.certificate(),
                                                    "--key=" + server.key()),
                                            Stream.of(command.split(" ")))
                                    .toArray())
                    .succeeds();
        }

        checkCatalog("etcd+tls", "127.0.0.1:" + port, "localhost:" + port);
    }

    /** The wrong ways in are tried side by side, since each may take the whole patience of a connection. */
    private void checkCatalog(String scheme, String named, String misnamed) throws Exception {
        CatalogUrl url = CatalogUrl.parse(scheme + "://app@" + named + "/shop").with(right);
        try (Catalog catalog = Catalog.connect(url)) {
            Semaphore told = new Semaphore(0);
            catalog.watch(told::release);
            told.acquire();
            ClusterState stored = catalog.replace(STATE);
            catalog.register("1", "a:1");
            told.acquire();
            assertThat(catalog.read()).isEqualTo(stored);
            assertThat(catalog.routers()).containsExactly("a:1");
        }
        List<CompletableFuture<String>> refusals = Stream.of(
                        url.with(new Credentials(
                                Optional.of("wrong"),
                                right.authority(),
                                Optional.of(authority
                                        .issue("neighbour", "DNS:localhost,IP:127.0.0.1")
                                        .both()))),
                        url.with(distrusting),
                        CatalogUrl.parse(scheme + "://app@" + misnamed + "/shop")
                                .with(right))
                .map(wrong -> CompletableFuture.supplyAsync(() -> refusal(wrong), task -> new Thread(task).start()))
                .toList();
        assertThat(refusals.get(0).get()).contains("does not let this login in").doesNotContain("wrong");
        assertThat(refusals.get(1).get()).contains("SHARDWRIGHT_CATALOG_CA");
        assertThat(refusals.get(2).get()).contains("a certificate for that host");
    }

    private static String refusal(CatalogUrl url) {
        try (Catalog catalog = Catalog.connect(url)) {
            return "It gave " + catalog.read();
        } catch (ShardwrightException e) {
            return e.withRemedy();
        }
    }

    @Test
    void redis() throws Exception {
        shell.program("redis-server", shell.file("redis.conf", """
                bind 127.0.0.1
                port 0
                tls-port %d
                tls-cert-file %s
                tls-key-file %s
                tls-ca-cert-file %s
                requirepass secret
                save ""
                """.formatted(
                        port, server.certificate(), server.key(), authority.certificate())));
        awaitPort(port);

        // The first handshake of a JVM may outlast the half second that Redis is given.
        await().atMost(Duration.ofMinutes(1)).ignoreExceptions().untilAsserted(() -> checkRedis("127.0.0.1", right));
        assertThatThrownBy(() -> checkRedis("127.0.0.1", right.withPassword("wrong")))
                .hasMessageContaining("WRONGPASS");
        assertThatThrownBy(() -> checkRedis("127.0.0.1", distrusting)).hasMessageContaining("certification path");
        assertThatThrownBy(() -> checkRedis("localhost", right)).hasMessageContaining("localhost found");
    }

    private void checkRedis(String host, Credentials credentials) {
        try (RedisStore store = new RedisStore(RedisUrl.parse("rediss://" + host + ":" + port), "shop", credentials)) {
            store.check();
        }
    }

    private static void awaitPort(int port) {
        await().atMost(Duration.ofSeconds(60))
                .ignoreExceptions()
                .untilAsserted(() -> new Socket(InetAddress.getLoopbackAddress(), port).close());
    }
}
