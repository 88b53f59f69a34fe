package io.shardwright.router.testing;

import static io.shardwright.router.testing.Bank.number;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.testing.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The work of clients while faults strike, with what each of its reads must see and what must be left at the end. */
public final class Accounts {
    private static final int ACCOUNTS = 30_000;

    /** The journal is unsharded, and the branches are a reference table. */
    public static final String SCHEMA = """
            CREATE TABLE branches (id int PRIMARY KEY, visits bigint NOT NULL DEFAULT 0);
            CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL DEFAULT 0);
            CREATE TABLE entries (account int REFERENCES accounts, transfer bigint, amount bigint NOT NULL);
            CREATE INDEX ON entries (account);
            CREATE TABLE journal (line bigserial PRIMARY KEY, transfer bigint NOT NULL);
            INSERT INTO branches (id) SELECT generate_series(0, 99);
            INSERT INTO accounts (id) SELECT generate_series(1, %d)""".formatted(ACCOUNTS);

    public static final String DESIGN = designWith("");

    /** One transfer in this many also writes the journal and a branch. */
    private static final int NOTED = 8;

    private final AtomicLong transfers = new AtomicLong();
    private final Set<String> acknowledged = ConcurrentHashMap.newKeySet();

    /** @param more further tables of the group, with their keys */
    public static String designWith(String more) {
        return """
                groups: {account: {tables: {accounts: {id: hashed}, entries: {account: hashed}, %s}}}
                reference: [branches]""".formatted(more);
    }

    /** A lost connection, a server that is going or coming, or a wait that a frozen process has made too long. */
    public static boolean isOutage(SQLException error) {
        return String.valueOf(error.getSQLState()).matches("08...|57P0.|25P03|40001|55P03");
    }

    public void transfer(Connection connection, Random choice) throws SQLException {
        long transfer = transfers.incrementAndGet();
        int[] accounts =
                choice.ints(1, ACCOUNTS + 1).distinct().limit(2).sorted().toArray();
        int amount = choice.nextInt(1, 1000);
        Jdbc.run(connection, "BEGIN");
        for (int account : accounts) {
            amount = -amount;
            one(connection, "UPDATE accounts SET balance = balance + ? WHERE id = ? RETURNING id", amount, account);
            Jdbc.run(connection, "INSERT INTO entries VALUES (%d, %d, %d)".formatted(account, transfer, amount));
        }
        if (transfer % NOTED == 0) {
            one(connection, "INSERT INTO journal (transfer) VALUES (?) RETURNING line", transfer);
            one(connection, "UPDATE branches SET visits = visits + 1 WHERE id = ? RETURNING id", choice.nextInt(100));
        }
        Jdbc.run(connection, "COMMIT");
        acknowledged.add(String.valueOf(transfer));
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(choice.nextInt(20)));
    }

    public void read(Connection connection, Random choice) throws SQLException {
        for (int i = 0; i < 30; i++) {
            one(connection, "SELECT id FROM accounts WHERE id = ?", choice.nextInt(ACCOUNTS) + 1);
        }
        assertThat(Jdbc.column(connection, "SELECT count(*) || ' ' || sum(balance) FROM accounts"))
                .containsExactly(ACCOUNTS + " 0");
        assertThat(number(connection, "SELECT (SELECT count(*) FROM journal) - (SELECT sum(visits) FROM branches)"))
                .isZero();
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(choice.nextInt(200)));
    }

    private static void one(Connection connection, String sql, Object... parameters) throws SQLException {
        assertThat(Jdbc.column(connection, sql, parameters)).as(sql).hasSize(1);
    }

    public int acknowledged() {
        return acknowledged.size();
    }

    public void audit(Connection connection) throws SQLException {
        assertThat(Jdbc.column(connection, "SELECT transfer FROM entries GROUP BY 1 HAVING count(*) <> 2"))
                .as("half done or doubled")
                .isEmpty();
        assertThat(number(connection, """
                        SELECT count(*) FROM accounts a
                        WHERE balance <> (SELECT coalesce(sum(amount), 0) FROM entries WHERE account = a.id)""")).isZero();
        Set<String> present = Set.copyOf(Jdbc.column(connection, "SELECT DISTINCT transfer FROM entries"));
        assertThat(Sets.difference(acknowledged, present)).as("lost").isEmpty();
        assertThat(Jdbc.column(connection, "SELECT transfer FROM journal ORDER BY 1"))
                .isEqualTo(Jdbc.column(
                        connection, "SELECT DISTINCT transfer FROM entries WHERE transfer % ? = 0 ORDER BY 1", NOTED));
    }
}
