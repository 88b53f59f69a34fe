package io.shardwright.router.testing;

import static io.shardwright.router.testing.Bank.number;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Work on a unique global index while faults strike. Each positive handle always belongs to one account, though it
 * passes from node to node. Clients compete for a few negative ones.
 */
public final class Handles {
    private static final int HELD = 500;
    private static final int CONTESTED = 3;
    private static final int OWNERS = 30_000;

    public static final String SCHEMA = """
            CREATE TABLE handles (account int NOT NULL, handle int NOT NULL UNIQUE);
            INSERT INTO handles SELECT n, n FROM generate_series(1, %d) n""".formatted(HELD);

    /** The table's entry in a design. */
    public static final String KEY = "handles: {account: hashed}";

    private final AtomicLong passed = new AtomicLong();
    private final AtomicLong refused = new AtomicLong();

    public void write(Connection connection, Random choice) throws SQLException {
        int held = choice.nextInt(HELD) + 1;
        int contested = -choice.nextInt(CONTESTED) - 1;
        try {
            switch (choice.nextInt(4)) {
                case 0 -> pass(connection, held, choice);
                case 1 ->
                    assertThat(claim(connection, held, choice))
                            .as("a second handle %d", held)
                            .isFalse();
                case 2 -> claim(connection, contested, choice);
                default -> Jdbc.run(connection, "DELETE FROM handles WHERE handle = " + contested);
            }
        } catch (SQLException e) {
            // One client may hold a handle's entry, and another its place in a node's own index.
            if (!"40P01".equals(e.getSQLState())) {
                throw e;
            }
            Jdbc.run(connection, "ROLLBACK");
        }
    }

    private void pass(Connection connection, int handle, Random choice) throws SQLException {
        Jdbc.run(connection, "BEGIN");
        List<String> taken = Jdbc.column(connection, "DELETE FROM handles WHERE handle = ? RETURNING 1", handle);
        // As on one server, it finds no row if another client has just passed this handle on.
        assertThat(taken).hasSizeLessThan(2);
        if (!taken.isEmpty()) {
            assertThat(claim(connection, handle, choice))
                    .as("the freed handle %d", handle)
                    .isTrue();
        }
        Jdbc.run(connection, "COMMIT");
        passed.addAndGet(taken.size());
    }

    /** False if it is refused as a duplicate. */
    private boolean claim(Connection connection, int handle, Random choice) throws SQLException {
        try {
            Jdbc.run(connection, "INSERT INTO handles VALUES (%d, %d)".formatted(choice.nextInt(OWNERS) + 1, handle));
            return true;
        } catch (SQLException e) {
            if (!"23505".equals(e.getSQLState())) {
                throw e;
            }
            refused.incrementAndGet();
            return false;
        }
    }

    public void read(Connection connection, Random choice) throws SQLException {
        int handle = choice.nextInt(1, HELD);
        assertThat(Jdbc.column(connection, "SELECT handle FROM handles WHERE handle = ?", handle))
                .containsExactly(String.valueOf(handle));
        assertThat(Jdbc.column(connection, "SELECT count(*) FROM handles WHERE handle IN (?, ?)", handle, HELD))
                .containsExactly("2");
        assertThat(Jdbc.column(connection, "SELECT handle FROM handles WHERE handle < 0"))
                .doesNotHaveDuplicates();
    }

    /** Reads the rows without the index; {@code verify} holds the index to them. */
    public void audit(Connection connection) throws SQLException {
        assertThat(Jdbc.column(connection, "SELECT handle FROM handles")).doesNotHaveDuplicates();
        assertThat(number(connection, "SELECT count(*) FROM handles WHERE handle > 0"))
                .isEqualTo(HELD);
        assertThat(passed).as("handles passed on").hasPositiveValue();
        assertThat(refused).as("duplicates refused").hasPositiveValue();
    }

    @Override
    public String toString() {
        return passed + " handles passed on, " + refused + " duplicates refused";
    }
}
