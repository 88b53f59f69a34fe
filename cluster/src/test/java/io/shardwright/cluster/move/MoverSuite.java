package io.shardwright.cluster.move;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static io.shardwright.cluster.testing.Waiting.inBackground;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Futures;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.OwnershipList;
import io.shardwright.cluster.node.AdvisoryLocks;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.setup.Leave;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Reshapes;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The mover alone: clients work on the nodes directly, and take the guard's locks as a router would. */
class MoverSuite {
    private static final int ROWS = 12_000;
    private static final String INDEXES = "SELECT indexname FROM pg_indexes WHERE indexname ~ '^shardwright_token'";

    private static TestCluster test;
    private static Reshapes reshapes;

    @BeforeAll
    static void start() throws Exception {
        test = TestCluster.start(2);
        reshapes = new Reshapes(test, "g");
    }

    @AfterAll
    static void stop() {
        test.close();
    }

    @BeforeEach
    void putAllRowsAtHome() throws SQLException {
        test.onEveryNode("""
                DROP SCHEMA public CASCADE; CREATE SCHEMA public;
                CREATE TABLE items (id int, part int) PARTITION BY LIST (part);
                CREATE TABLE items_0 PARTITION OF items FOR VALUES IN (0);
                CREATE TABLE items_1 PARTITION OF items DEFAULT""");
        test.apply("groups: {g: {tables: {items: {id: hashed}}}}");
        reshapes.to(ShardMap.single("node1"));
        execute(test.node(0), "INSERT INTO items SELECT i, i % 2 FROM generate_series(1, " + ROWS + ") i");
    }

    @AfterEach
    void nothingIsLostOrLeftBehind() throws SQLException {
        assertThat(test.problems()).isEmpty();
        assertThat(everywhere("SELECT id FROM items")).hasSize(ROWS).doesNotHaveDuplicates();
        assertThat(everywhere(INDEXES)).isEmpty();
        assertThat(everywhere("SELECT quiet FROM shardwright.guard")).containsOnly("t");
    }

    @Test
    void reachesAnyMapFromAnyOtherAndTheListsAreAValidMapAtEveryStep() {
        Random random = new Random(5);
        for (int round = 0; round < 3; round++) {
            List<Token> boundaries = random.longs(round == 1 ? 150 : 5)
                    .sorted()
                    .mapToObj(Token::ofHash)
                    .toList();
            ShardMap target = ShardMap.of(boundaries, index -> random.nextBoolean() ? "node1" : "node2");

            reshapes.to(target, (rows, bytes) -> {
                assertThat(new ShardMap(lists(), Integer.MAX_VALUE).shards()).hasSizeLessThan(200);
                return true;
            });

            assertThat(lists())
                    .isEqualTo(target.shards())
                    .isEqualTo(reshapes.map().shards());
            assertThat(reshapes.to(target).rows()).isZero();
        }
    }

    @Test
    void stopsWhenToldWithTheCatalogTrueAndGoesOnFromThere() {
        Reshaper.Result first = reshapes.to(ShardMap.single("node2"), (rows, bytes) -> rows < ROWS / 10);

        assertThat(first.finished()).isFalse();
        assertThat(reshapes.map().shards()).hasSize(2).isEqualTo(lists());
        assertThat(test.problems()).isEmpty();
        assertThat(reshapes.to(ShardMap.single("node2")).rows()).isEqualTo(ROWS - first.rows());
    }

    @Test
    void betweenSlicesVerifyPassesEachPartitionIsIndexedAndANodeAcceptsJustWhatItOwns() {
        AtomicBoolean checked = new AtomicBoolean();
        reshapes.to(ShardMap.single("node2"), (rows, bytes) -> {
            if (rows > 0 && !checked.getAndSet(true)) {
                Futures.getUnchecked(inBackground(() -> {
                    assertThat(test.problems()).isEmpty();
                    assertThat(rows(test.node(0), INDEXES)).hasSize(2);
                    for (int node = 0; node < 2; node++) {
                        String insert = "BEGIN; INSERT INTO items VALUES (%s, 0); ROLLBACK"
                                .formatted(rows(test.node(node), "SELECT min(id) FROM items")
                                        .get(0));
                        int other = 1 - node;
                        execute(test.node(node), insert);
                        assertFails("0A000", () -> execute(test.node(other), insert));
                    }
                    return true;
                }));
            }
            return true;
        });
        assertThat(checked).isTrue();
    }

    @Test
    void aSplitWaitsForAWriterThatHoldsTheOldShardAndLetsOthersPassMeanwhile() throws Exception {
        String guard = "BEGIN; SET LOCAL lock_timeout = '1s';"
                + " SELECT pg_advisory_xact_lock_shared(shardwright.shard_lock('g', 1))";
        AtomicInteger asked = new AtomicInteger();
        ShardMap halves = reshapes.map().split(Token.ofHash(0));
        try (Connection writer = test.superuser(0).connect()) {
            Jdbc.run(writer, guard);
            Future<Reshaper.Result> split =
                    inBackground(() -> reshapes.to(halves, (rows, bytes) -> asked.incrementAndGet() > 0));
            Waiting.await("the mover's wait", () -> asked.get() > 5);

            assertThat(lists()).hasSize(1);
            assertThat(rows(test.superuser(0), "SELECT 1 FROM pg_locks WHERE NOT granted"))
                    .isEmpty();
            execute(test.superuser(0), guard);

            Jdbc.run(writer, "COMMIT");
            assertThat(split.get(60, SECONDS).finished()).isTrue();
        }
        assertThat(lists()).isEqualTo(halves.shards());
    }

    @Test
    void aSliceThatMeetsALockedRowOrTableIsUndoneAndTriedAgain() throws Exception {
        try (Connection source = test.superuser(0).connect();
                Connection target = test.superuser(1).connect()) {
            List<Connection> inTheWay = new ArrayList<>();
            AtomicInteger asked = new AtomicInteger();
            reshapes.to(
                    ShardMap.single("node2"),
                    (rows, bytes) -> Futures.getUnchecked(inBackground(() -> {
                        if (rows > 0 && asked.getAndIncrement() == 0) {
                            Jdbc.run(source, "BEGIN; SELECT FROM items FOR SHARE");
                            Jdbc.run(target, "BEGIN; LOCK items IN SHARE MODE");
                            inTheWay.addAll(List.of(source, target));
                        } else if (!inTheWay.isEmpty() && asked.get() % 3 == 0) {
                            Jdbc.run(inTheWay.remove(0), "COMMIT");
                        }
                        return true;
                    })));
            assertThat(inTheWay).isEmpty();
        }
        assertThat(rows(test.node(0), "TABLE items")).isEmpty();
    }

    @Test
    void schemaChangesGetThroughBetweenSlices() throws Exception {
        String change = "ALTER TABLE items ADD note text DEFAULT 'old'; ALTER TABLE items ALTER note SET DEFAULT 'new'";
        List<Future<Boolean>> changes = new ArrayList<>();
        Progress changeOnce = (task, done, total) -> {
            if (done > 0 && changes.isEmpty()) {
                changes.add(inBackground(() -> {
                    try (Connection home = test.node(0).connect()) {
                        Jdbc.run(home, "BEGIN; " + ClusterSchema.CHANGE + "; " + change);
                        execute(test.node(1), change);
                        Jdbc.run(home, "COMMIT");
                    }
                    return true;
                }));
                Futures.getUnchecked(inBackground(() -> {
                    Waiting.await(
                            "the change's wait",
                            () -> !rows(test.superuser(0), "SELECT 1 FROM pg_locks WHERE NOT granted")
                                    .isEmpty());
                    return true;
                }));
            }
        };
        try (Maintenance maintenance = Maintenance.begin(test.cluster());
                Reshaper reshaper = Reshaper.open(maintenance, changeOnce)) {
            reshaper.reshape("g", ShardMap.single("node2"), Pace.FULL);
        }
        changes.get(0).get(60, SECONDS);
        assertThat(rows(test.node(1), "SELECT note, count(*) FROM items GROUP BY 1"))
                .containsExactly("old|" + ROWS);
    }

    @Test
    void commitsWaitForStandbysWhateverTheDefault() throws SQLException {
        test.onEveryNode("ALTER TABLE items ADD CHECK (current_setting('synchronous_commit') = 'on') NOT VALID");
        execute(test.superuser(1), "ALTER DATABASE postgres SET synchronous_commit = off");
        try {
            assertThat(reshapes.to(ShardMap.single("node2")).rows()).isEqualTo(ROWS);
        } finally {
            execute(test.superuser(1), "ALTER DATABASE postgres RESET synchronous_commit");
        }
    }

    @Test
    void aSliceThatHangsLosesItsLocksAndLeavesItsRowsWhereTheyWere() throws Exception {
        test.onEveryNode("ALTER TABLE items ADD CONSTRAINT hangs CHECK (pg_sleep(600) IS NOT NULL) NOT VALID");
        Future<Reshaper.Result> move = inBackground(() -> reshapes.to(ShardMap.single("node2"), Pace.FULL));
        String asleep = "SELECT %s FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        Waiting.await(
                "the slice",
                () -> !rows(test.superuser(1), asleep.formatted("pid")).isEmpty());

        execute(test.superuser(0), "BEGIN; SET LOCAL lock_timeout = '60s'; LOCK shardwright.all_shards; COMMIT");

        execute(test.superuser(1), asleep.formatted("pg_terminate_backend(pid)"));
        assertThatThrownBy(() -> move.get(60, SECONDS)).hasMessageContaining("node2");
        assertThat(lists()).extracting(Shard::node).containsExactly("node1");
    }

    @Test
    void aKeyWithMoreRowsThanAnySliceMovesWhole() throws SQLException {
        execute(test.node(0), "INSERT INTO items SELECT 0, 0 FROM generate_series(1, 40000)");

        assertThat(reshapes.to(ShardMap.single("node2")).rows()).isEqualTo(ROWS + 40_000);

        execute(test.node(1), "DELETE FROM items WHERE id = 0");
    }

    @Test
    void aMoverThatHasLostItsLockDoesNoMoreAndTheNextCleansUp() {
        Pace loseTheLock = (rows, bytes) -> rows == 0
                || Futures.getUnchecked(inBackground(() -> {
                    execute(
                            test.superuser(0),
                            "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE (classid, objid) = ("
                                    + AdvisoryLocks.COMMAND + ")");
                    return true;
                }));
        assertThatThrownBy(() -> reshapes.to(ShardMap.single("node2"), loseTheLock))
                .hasMessageContaining("lost its lock");
        assertThat(test.problems()).isNotEmpty().allMatch(problem -> problem.contains("catalog's map"));

        try (Maintenance maintenance = Maintenance.begin(test.cluster());
                Reshaper reshaper = Reshaper.open(maintenance, Progress.NONE)) {
            assertThat(reshaper.settle("g").nodes()).containsExactly("node2", "node1");
        }
    }

    @Test
    void aSliceThatBeginsAfterTheLockWasLostMovesNothing() throws SQLException {
        // A slice's first step is to redefine the ownership test.
        execute(test.superuser(0), """
                CREATE FUNCTION lose_lock() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
                    PERFORM pg_terminate_backend(pid, 2000) FROM pg_locks WHERE (classid, objid) = (%s);
                END $$;
                CREATE EVENT TRIGGER lose_lock ON ddl_command_end EXECUTE FUNCTION lose_lock();
                ALTER EVENT TRIGGER lose_lock ENABLE REPLICA""".formatted(AdvisoryLocks.COMMAND));
        try {
            assertThatThrownBy(() -> reshapes.to(ShardMap.single("node2"))).hasMessageContaining("lost its lock");
            assertThat(rows(test.node(1), "TABLE items")).isEmpty();
        } finally {
            execute(test.superuser(0), "DROP FUNCTION lose_lock CASCADE");
            reshapes.to(ShardMap.single("node1"));
        }
    }

    @Test
    void neitherHomeNorANodeWithShardsCanLeave() {
        reshapes.to(ShardMap.single("node2"));
        try (Maintenance maintenance = Maintenance.begin(test.cluster())) {
            assertThatThrownBy(() -> Leave.run(maintenance, "node1", Progress.NONE))
                    .hasMessageContaining("home node");
            assertThatThrownBy(() -> Leave.run(maintenance, "node2", Progress.NONE))
                    .hasMessageContaining("still owns");
            assertThatThrownBy(() -> Leave.run(maintenance, "node9", Progress.NONE))
                    .hasMessageContaining("no node node9");
        }
    }

    private static List<Shard> lists() {
        List<Shard> all = new ArrayList<>();
        for (String node : test.cluster().state().nodeNames()) {
            try (NodeSession session = test.cluster().session(node)) {
                all.addAll(new OwnershipList(session, "g").read());
            }
        }
        all.sort(Comparator.comparing(Shard::lower));
        return all;
    }

    private static List<String> everywhere(String query) throws SQLException {
        List<String> all = new ArrayList<>(rows(test.superuser(0), query));
        all.addAll(rows(test.superuser(1), query));
        return all;
    }
}
