package io.shardwright.cluster.catalog;

import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.testing.CatalogServer;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What every catalog must do, against a real server. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(180)
abstract class CatalogContract {
    private static final ClusterState FIRST = new ClusterState(
            "id",
            0,
            List.of(Node.numbered(0, new NodeAddress("db", 5432, "shop", "router"))),
            Map.of(),
            List.of(new LocalFunction(TableName.of("spend"), "g", List.of("id"))));

    private final CatalogServer kind;
    private int port;
    private AutoCloseable server;

    CatalogContract(CatalogServer kind) {
        this.kind = kind;
    }

    @BeforeAll
    void start(@TempDir Path directory) throws Exception {
        port = Loopback.freePort(0);
        server = kind.start(directory.resolve("first"), port);
    }

    @AfterAll
    void stop() throws Exception {
        server.close();
    }

    @Test
    void holdsAMapThatIsLargerThanAnEntry() {
        List<Token> boundaries =
                new Random(1).longs(99_999).sorted().mapToObj(Token::ofHash).toList();
        Group group = new Group(
                "g",
                List.of(new KeyField(KeyType.TIMESTAMPTZ, true)),
                Placement.of(Placement.Kind.FIXED, 100_000),
                ShardMap.of(boundaries, index -> "node" + index % 1000));
        try (Catalog catalog = connect("/large")) {
            ClusterState stored = catalog.replace(FIRST.withGroup(group));
            assertThat(catalog.read().equals(stored)).isTrue();
        }
    }

    @Test
    @SuppressWarnings("try")
    void refusesAChangeOfAnOldStateAndTellsWatchersOfANewOne() throws Exception {
        try (Catalog one = connect("/nested/path");
                Catalog other = connect("/nested/path")) {
            assertThatThrownBy(one::read).hasMessageContaining("There is no cluster");
            ClusterState first = one.replace(FIRST);
            assertThatThrownBy(() -> other.replace(FIRST)).hasMessageContaining("Another command");
            Semaphore told = new Semaphore(0);
            try (AutoCloseable unused = other.watch(told::release)) {
                assertThat(told.tryAcquire(30, TimeUnit.SECONDS)).isTrue();
                ClusterState second = one.replace(first.withFunctions(List.of()));
                assertThat(told.tryAcquire(30, TimeUnit.SECONDS)).isTrue();
                assertThatThrownBy(() -> other.replace(first)).hasMessageContaining("Another command");
                assertThat(other.read()).isEqualTo(second);
            }
        }
    }

    @Test
    void oneOfManyWritersWins() {
        try (Catalog catalog = connect("/race")) {
            ClusterState first = catalog.replace(FIRST);
            List<CompletableFuture<Boolean>> writers = IntStream.range(0, 8)
                    .mapToObj(writer -> CompletableFuture.supplyAsync(
                                    () -> catalog.replace(first), task -> new Thread(task).start())
                            .handle((stored, failure) -> failure == null))
                    .toList();
            assertThat(writers.stream().filter(CompletableFuture::join)).hasSize(1);
            assertThat(catalog.read().revision()).isEqualTo(2);
        }
    }

    @Test
    void listsRoutersInOrderUntilTheyLeaveAndPassesSignals() throws Exception {
        try (Catalog one = connect("/listed");
                Catalog neighbour = connect("/listed2")) {
            Semaphore told = new Semaphore(0);
            try (Catalog other = connect("/listed")) {
                other.register("1", "b:1");
                AutoCloseable entry = one.register("2", "a:1");
                assertThat(one.routers()).containsExactly("a:1", "b:1");
                assertThat(neighbour.routers()).isEmpty();
                entry.close();
                assertThat(one.routers()).containsExactly("b:1");
            }
            await(() -> one.routers().isEmpty());
            one.watch(told::release);
            told.acquire();
            one.signal();
            told.acquire();
        }
    }

    private Catalog connect(String path) {
        return Catalog.connect(kind.url(port, path));
    }
}
