package io.shardwright.router.index;

import static io.shardwright.cluster.testing.Jdbc.assertFails;
import static io.shardwright.cluster.testing.Jdbc.column;
import static io.shardwright.cluster.testing.Jdbc.run;
import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.router.testing.KeysCluster;
import java.io.IOException;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** Primary keys without the shard key, and foreign keys to them, hold across nodes. */
class KeysTest {
    private static final String OK = "00000";

    private static KeysCluster cluster;
    private static int home;
    private static int second;
    private static int neighbour;
    private static int third;

    @BeforeAll
    static void start() throws IOException, SQLException {
        cluster = new KeysCluster();
        home = cluster.shop(0, 0);
        second = cluster.shop(1, 0);
        neighbour = cluster.shop(1, 1);
        third = cluster.shop(2, 0);
    }

    @AfterAll
    static void stop() {
        try (KeysCluster stopping = cluster) {
            assertThat(stopping.nodes.problems()).isEmpty();
        }
    }

    @SuppressWarnings("AnnotateFormatMethod") // Some statements are put together at run time.
    private static void execute(String sql, Object... values) throws SQLException {
        cluster.execute(sql.formatted(values));
    }

    private static long insert(String table, int shop) throws SQLException {
        return Long.parseLong(cluster.value("INSERT INTO %s (shop) VALUES (%d) RETURNING id".formatted(table, shop)));
    }

    private static String state(Connection connection, String sql) {
        try {
            run(connection, sql);
            return OK;
        } catch (SQLException e) {
            return e.getSQLState();
        }
    }

    /** Starts a statement through the other router, and returns once it waits for a lock. It gives its SQLSTATE. */
    private static CompletableFuture<String> waiting(String sql) throws SQLException {
        Connection connection = cluster.routed(1).connect();
        CompletableFuture<String> result = CompletableFuture.supplyAsync(
                () -> {
                    try (connection) {
                        return state(connection, sql);
                    } catch (SQLException e) {
                        throw new IllegalStateException(e);
                    }
                },
                task -> new Thread(task).start());
        await(() -> result.isDone() || cluster.anyoneWaits());
        return result;
    }

    @Test
    void aGivenIdIsCheckedWhoeverGivesIt() throws SQLException {
        long id = insert("tasks", second);
        long other = insert("tasks", third);
        assertThatThrownBy(() -> execute("INSERT INTO tasks VALUES (%d, %d)", id, home))
                .hasMessageContaining("unique constraint \"tasks_pkey\"")
                .hasMessageContaining("Key (id)=(" + id + ") already exists.");
        assertFails("23505", () -> execute("UPDATE tasks SET id = %d WHERE id = %d", id, other));
        assertFails("23505", () -> execute("INSERT INTO tasks SELECT id, %d FROM tasks WHERE id = %d", third, id));
        assertFails("23505", () -> execute("INSERT INTO tasks VALUES (-5, %d), (-5, %d)", second, third));
        assertFails(
                "23505",
                () -> execute(
                        "MERGE INTO tasks t USING (VALUES (%d, %d)) v (id, shop) ON t.shop = v.shop AND t.id = v.id"
                                + " WHEN NOT MATCHED THEN INSERT VALUES (v.id, v.shop)",
                        id, third));
        try (Connection connection = cluster.routed(0).connect()) {
            assertFails(
                    "23505",
                    () -> connection
                            .unwrap(PGConnection.class)
                            .getCopyAPI()
                            .copyIn("COPY tasks FROM STDIN", new StringReader(id + "\t" + third + "\n")));
        }
        execute("SELECT receipt(%d, md5('a')::uuid)", second);
        assertFails("23505", () -> execute("SELECT receipt(%d, md5('a')::uuid)", third));
        execute("""
                CREATE FUNCTION fix() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := md5(''a''); RETURN NEW; END';
                CREATE TRIGGER fix BEFORE INSERT ON receipts FOR EACH ROW EXECUTE FUNCTION fix()""");
        assertFails("23505", () -> execute("INSERT INTO receipts (shop) VALUES (%d)", third));
        execute("DROP FUNCTION fix CASCADE");
    }

    @Test
    void givenIdsWorkWhereOneServerTakesThem() throws SQLException {
        long id = Long.parseLong(cluster.value("SELECT nextval('tasks_id_seq')"));
        execute("INSERT INTO tasks VALUES (%d, %d)", id, second);
        execute("BEGIN; DELETE FROM tasks WHERE id = %1$d; INSERT INTO tasks VALUES (%1$d, %2$d); COMMIT", id, third);
        execute("UPDATE tasks SET id = -id, shop = %d WHERE id = %d", home, id);
        assertThat(cluster.value("SELECT shop FROM tasks WHERE id = -" + id)).isEqualTo(String.valueOf(home));
        execute("INSERT INTO events VALUES (7, '2026-01-02', %d), (7, '2026-02-01', %d)", second, third);
        assertFails("23505", () -> execute("INSERT INTO events VALUES (7, '2026-01-02', %d)", home));
        String many = "INSERT INTO payments SELECT md5(n::text)::uuid, %d FROM generate_series(%d, %d) n";
        execute(many, second, 1, 2500);
        assertFails("23505", () -> execute(many, third, 2500, 5000));
    }

    @Test
    void aBatchIsChecked() throws SQLException {
        try (Connection connection = cluster.routed(0).connect();
                PreparedStatement insert = connection.prepareStatement("INSERT INTO tasks VALUES (?, ?)")) {
            for (int shop : List.of(second, third)) {
                insert.setLong(1, -900);
                insert.setInt(2, shop);
                insert.addBatch();
            }
            assertFails("23505", insert::executeBatch);
        }
        assertThat(cluster.value("SELECT count(*) FROM tasks WHERE id = -900")).isEqualTo("0");
    }

    @Test
    void theSequenceMeetsAnIdThatWasGivenAheadOfIt() throws SQLException {
        long last = insert("tasks", second);
        execute("INSERT INTO tasks VALUES (%d, %d), (%d, %2$d)", last + 2, third, last + 3);
        assertThat(insert("tasks", second)).isEqualTo(last + 1);
        assertFails("23505", () -> insert("tasks", second));
        assertFails("23505", () -> insert("tasks", home));
        assertThat(insert("tasks", home)).isEqualTo(last + 4);
    }

    @Test
    void aSequenceThatWasSetBackMeetsItsRows() throws SQLException {
        for (String reset : List.of(
                "BEGIN; SELECT setval('tasks_id_seq', %d, false); ROLLBACK",
                "DO 'BEGIN PERFORM setval(''tasks_id_seq'', %d, false); END'",
                "ALTER SEQUENCE tasks_id_seq RESTART %d",
                "ALTER TABLE tasks ALTER id RESTART WITH %d")) {
            execute(reset, insert("tasks", third));
            assertFails("23505", () -> insert("tasks", second));
        }
    }

    @Test
    void theKeyOutlastsItsDefault() throws SQLException {
        long id = insert("lines", second);
        for (String change : List.of(
                "ALTER TABLE lines ALTER id DROP DEFAULT",
                "DROP SEQUENCE lines_id_seq CASCADE",
                "ALTER TABLE lines ALTER id TYPE bigint",
                "ALTER TABLE lines RENAME id TO number",
                "CREATE SEQUENCE anew START " + id + "; ALTER TABLE lines ALTER id SET DEFAULT nextval('anew')")) {
            try (Connection connection = cluster.begin(0)) {
                run(connection, change);
                String value = change.contains("anew") ? "DEFAULT" : String.valueOf(id);
                assertThat(state(connection, "INSERT INTO lines VALUES (%s, %d)".formatted(value, third)))
                        .as(change)
                        .isEqualTo("23505");
            }
        }
    }

    @Test
    void aGeneratedIdNeedsNoOtherNodeAndAGivenOneNoPreparedCommit() throws SQLException {
        execute("INSERT INTO tasks VALUES (900000000, %d)", third);
        try (Connection connection = cluster.begin(0)) {
            run(
                    connection,
                    "INSERT INTO tasks (shop) VALUES (%1$d); INSERT INTO payments (shop) VALUES (%1$d)"
                            .formatted(second));
            assertThat(Jdbc.rows(
                            cluster.nodes.node(2),
                            "SELECT 1 FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND state ^@ 'idle'"))
                    .isEmpty();
            run(connection, "INSERT INTO tasks VALUES (-77, %d)".formatted(second));
            String transaction =
                    "SELECT backend_xid FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND state ^@ 'idle'";
            String xid = Jdbc.rows(cluster.nodes.node(1), transaction).get(0);
            connection.commit();
            assertThat(Jdbc.rows(
                            cluster.nodes.superuser(1),
                            "SELECT 1 FROM shardwright.decision WHERE decided_in::text = '" + xid + "'"))
                    .isEmpty();
        }
    }

    @Test
    void anInsertWaitsForTheOpenTransactionThatHasItsId() throws SQLException {
        try (Connection first = cluster.begin(0)) {
            for (boolean commits : List.of(true, false)) {
                String id = column(first, "INSERT INTO tasks (shop) VALUES (?) RETURNING id", second)
                        .get(0);
                CompletableFuture<String> later = waiting("INSERT INTO tasks VALUES (%s, %d)".formatted(id, third));
                run(first, commits ? "COMMIT" : "ROLLBACK");
                assertThat(later.join()).isEqualTo(commits ? "23505" : OK);
            }
            long id = insert("tasks", second);
            run(first, "DELETE FROM tasks WHERE id = " + id);
            CompletableFuture<String> later = waiting("INSERT INTO tasks VALUES (%d, %d)".formatted(id, third));
            first.commit();
            assertThat(later.join()).isEqualTo(OK);

            run(first, "UPDATE tasks SET shop = %d WHERE id = %d".formatted(home, id));
            later = waiting("INSERT INTO tasks VALUES (%d, %d)".formatted(id, second));
            first.commit();
            assertThat(later.join()).isEqualTo("23505");
        }
    }

    @Test
    void onConflictIsNotAnsweredWithADuplicate() throws SQLException {
        execute("SELECT setval('tasks_id_seq', %d, false)", insert("tasks", third));
        assertFails("0A000", () -> execute("INSERT INTO tasks (shop) VALUES (%d) ON CONFLICT (id) DO NOTHING", home));
    }

    @Test
    void anInsertBesideADeleteAndInsertOfItsIdIsNoDeadlock() throws SQLException {
        long id = insert("tasks", second);
        String insert = "INSERT INTO tasks VALUES (%d, %d)".formatted(id, third);
        try (Connection first = cluster.begin(0)) {
            run(first, "DELETE FROM tasks WHERE id = " + id);
            CompletableFuture<String> rival = waiting(insert);
            String own = state(first, insert);
            run(first, "COMMIT");
            assertThat(List.of(own, rival.join()))
                    .containsOnlyOnce(own.equals(OK) ? OK : "40001")
                    .doesNotContain("40P01");
        }
    }

    @Test
    void anOldSnapshotHidesNoDuplicate() throws SQLException {
        for (int level : List.of(Connection.TRANSACTION_REPEATABLE_READ, Connection.TRANSACTION_SERIALIZABLE)) {
            try (Connection old = cluster.begin(0)) {
                old.setTransactionIsolation(level);
                run(old, "SELECT FROM tasks WHERE shop = " + home);
                long id = insert("tasks", third);
                assertFails("23505", () -> run(old, "INSERT INTO tasks VALUES (%d, %d)".formatted(id, home)));
                old.rollback();

                run(old, "SELECT FROM tasks WHERE shop = " + home);
                execute("INSERT INTO tasks VALUES (%d, %d)", id + 1, third);
                assertFails("23505", () -> run(old, "INSERT INTO tasks (shop) VALUES (%d)".formatted(home)));
                old.rollback();

                run(old, "INSERT INTO tasks VALUES (%d, %d)".formatted(-id - 1000, home));
                old.commit();
            }
        }
    }

    @Test
    void ofRacingClientsOneGetsEachId() throws SQLException {
        int rounds = 25;
        long last = insert("orders", home);
        List<Integer> shops = List.of(second, third, home);
        CyclicBarrier together = new CyclicBarrier(shops.size());
        List<CompletableFuture<List<String>>> clients = new ArrayList<>();
        for (int shop : shops) {
            Connection connection = cluster.routed(clients.size()).connect();
            clients.add(CompletableFuture.supplyAsync(
                    () -> {
                        List<String> states = new ArrayList<>();
                        try (connection) {
                            for (int round = 1; round <= rounds; round++) {
                                together.await();
                                Object id = shop == second ? "DEFAULT" : last + round;
                                states.add(state(connection, "INSERT INTO orders VALUES (%s, %d)".formatted(id, shop)));
                            }
                        } catch (Exception e) {
                            throw new IllegalStateException(e);
                        }
                        return states;
                    },
                    task -> new Thread(task).start()));
        }
        assertThat(clients.stream().flatMap(client -> client.join().stream())).containsOnly(OK, "23505");
        assertThat(cluster.value("SELECT count(*), count(DISTINCT id) FROM orders WHERE id > " + last))
                .isEqualTo(rounds + "|" + rounds);
    }

    @Test
    void aChildMayHaveAnyShardKeyButMustHaveAParent() throws SQLException {
        long order = insert("orders", second);
        for (String child : List.of("lines", "parcels")) {
            String insert = "INSERT INTO " + child + " (shop, order_id) VALUES (%d, %d)";
            String checked = "BEGIN; " + insert + "; SET CONSTRAINTS ALL IMMEDIATE; ROLLBACK";
            execute(insert, second, order);
            execute(checked, neighbour, order);
            execute(checked, third, order);
            assertFails("23503", () -> execute(insert, third, -1));
            long gone = insert("orders", third);
            String delete = "BEGIN; DELETE FROM orders WHERE shop = %d AND id = %d; ";
            assertFails(
                    "23503",
                    () -> execute(
                            delete + "INSERT INTO " + child + (child.equals("lines") ? " VALUES (-2, " : " VALUES (")
                                    + "%1$d, %2$d); COMMIT",
                            third,
                            gone));
            assertFails(
                    "23503",
                    () -> execute(
                            "BEGIN; INSERT INTO orders (shop) VALUES (%d); " + insert + "; COMMIT", third, third, -3));
        }
        assertFails("23503", () -> execute("DELETE FROM orders WHERE id = %d", order));
        execute("""
                WITH o AS (UPDATE orders SET shop = %2$d WHERE shop = %1$d AND id = %3$d)
                UPDATE lines SET shop = %2$d WHERE shop = %1$d AND order_id = %3$d;
                UPDATE parcels SET shop = %2$d WHERE order_id = %3$d""", second, neighbour, order);
    }

    @Test
    void aDeferredForeignKeyIsHeldToItAtTheCommit() throws SQLException {
        execute("BEGIN; INSERT INTO parcels VALUES (%d, -10); INSERT INTO orders VALUES (-10, %1$d); COMMIT", second);
        execute("BEGIN; DELETE FROM orders WHERE id = -10; INSERT INTO orders VALUES (-10, %d); COMMIT", neighbour);
        assertThat(cluster.value(
                        "SELECT o.shop FROM parcels p JOIN orders o ON o.id = p.order_id WHERE p.order_id = -10 AND p.shop = "
                                + second))
                .isEqualTo(String.valueOf(neighbour));
        assertFails("23503", () -> execute("DELETE FROM orders WHERE id = -10"));
    }

    @Test
    void aParentsKeyThatChangesBesideANewChildHidesNoStray() throws SQLException {
        long order = insert("orders", second);
        String change = "UPDATE orders SET shop = %d WHERE id = %d".formatted(neighbour, order);
        String child = "INSERT INTO lines (shop, order_id) VALUES (%d, %d)".formatted(second, order);
        try (Connection first = cluster.begin(0);
                Connection old = cluster.begin(1)) {
            old.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            run(old, "SELECT FROM orders");
            run(first, change);
            CompletableFuture<String> later = waiting(child);
            first.commit();
            assertThat(later.join()).isEqualTo(OK);
            assertFails("40001", () -> run(old, child));
        }
        assertThat(cluster.value(
                        "SELECT count(*) FROM lines l JOIN orders o ON o.id = l.order_id WHERE o.id = %d AND l.shop = %d"
                                .formatted(order, second)))
                .isEqualTo("1");
    }

    @Test
    void aNewForeignKeyIsCheckedAgainstTheRows() throws SQLException {
        long order = insert("orders", second);
        String add =
                "BEGIN; ALTER TABLE receipts ADD order_id bigint; INSERT INTO receipts (shop, order_id) VALUES (%d, %d);"
                        + " ALTER TABLE receipts ADD FOREIGN KEY (order_id) REFERENCES orders; ROLLBACK";
        execute(add, second, order);
        execute(add, neighbour, order);
        execute(add, third, order);
        assertFails("23503", () -> execute(add, third, -1));
    }
}
