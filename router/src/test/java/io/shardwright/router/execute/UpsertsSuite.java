package io.shardwright.router.execute;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import io.shardwright.router.testing.Comparison;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** ON CONFLICT on unique keys that lack the shard key. */
class UpsertsSuite {
    private static TestCluster nodes;
    private static List<Router> routers;

    @BeforeAll
    static void start() throws Exception {
        nodes = TestCluster.start(3);
        routers = List.of(
                Router.start(nodes.cluster(), Loopback.address(0)), Router.start(nodes.cluster(), Loopback.address(0)));
        execute(nodes.plain(), file("schema.sql"));
        execute(routed(0), file("schema.sql"));
        nodes.apply(file("design.yaml"));
    }

    private static String file(String name) {
        return Resource.text(UpsertsSuite.class, "/upserts/" + name);
    }

    private static NodeLogin routed(int client) {
        return nodes.user(routers.get(client % 2).port());
    }

    @AfterEach
    void verifyFindsNothing() {
        assertThat(nodes.problems()).isEmpty();
    }

    @AfterAll
    static void stop() {
        routers.forEach(Router::close);
        nodes.close();
    }

    @ParameterizedTest
    @EnumSource(Protocol.class)
    void oneClientGetsWhatOnePostgresGives(Protocol protocol) throws Exception {
        Comparison comparison = Comparison.of(nodes.plain(), routed(0)::connect, protocol, file("cases.sql"));

        assertThat(comparison.wrong()).isEmpty();
        assertThat(comparison.refused()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "WITH a AS (INSERT INTO members (shop, email) VALUES (2, 'm4') ON CONFLICT DO NOTHING RETURNING 1) TABLE a",
                "INSERT INTO members (shop, email) VALUES (1, 'm4'), (2, 'm4') ON CONFLICT (email) DO UPDATE SET email = members.email || '!'",
                "INSERT INTO badges VALUES (2, 'gold') ON CONFLICT (name) DO UPDATE SET holders = excluded.holders"
            })
    void aConflictOnAnotherNodeIsRefusedWhereItsOutcomeCouldDiffer(String sql) {
        assertFails("0A000", () -> execute(routed(0), sql));
    }

    @ParameterizedTest
    @CsvSource(
            quoteCharacter = '"',
            value = {"members, email, 'race' || ?, visits", "tokens, id, md5('race' || ?)::uuid, uses"})
    void racingClientsLoseNoUpdateBesideDeletes(String table, String key, String value, String counter)
            throws Exception {
        String upsert =
                "INSERT INTO %1$s AS t (shop, %2$s, %4$s) VALUES (?, %3$s, 1) ON CONFLICT (%2$s) DO UPDATE SET %4$s = t.%4$s + 1 RETURNING 1"
                        .formatted(table, key, value, counter);
        String delete = "DELETE FROM %s WHERE %s > 0 RETURNING %2$s".formatted(table, counter);
        AtomicLong done = new AtomicLong();
        AtomicLong deleted = new AtomicLong();
        List<AtomicLong> rounds = new ArrayList<>();
        try (Traffic traffic = new Traffic(error -> "40001".equals(error.getSQLState()))) {
            for (int client = 0; client < 3; client++) {
                NodeLogin login = routed(client);
                rounds.add(traffic.add(() -> login, (connection, random) -> {
                    assertThat(column(connection, upsert, 1 + random.nextInt(6), random.nextInt(2)))
                            .hasSize(1);
                    if (done.incrementAndGet() % 7 == 0) {
                        try {
                            column(connection, delete).forEach(count -> deleted.addAndGet(Long.parseLong(count)));
                        } catch (SQLException e) {
                            // It locks several rows in no set order, which can deadlock on one server too.
                            assertThat(e.getSQLState()).as(e.getMessage()).isIn("40P01", "40001");
                        }
                    }
                }));
            }
            traffic.awaitMore(50, rounds);
        }
        rows(routed(0), delete).forEach(count -> deleted.addAndGet(Long.parseLong(count)));

        assertThat(deleted).hasValue(done.get());
    }
}
