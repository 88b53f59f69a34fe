package io.shardwright.router.testing;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.TransactionId;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.Router;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Accounts on three nodes whose balances add up to zero, and the means to catch a transaction at any step. */
public final class Bank implements AutoCloseable {
    public static final int NODES = 3;
    public static final int ACCOUNTS = 60;
    public static final String TOTAL = "SELECT sum(balance) FROM accounts";

    /** While a transaction that has run this is open, no commit can enter the node's barrier, and no reader hold it. */
    public static final String SHUT_BARRIER = "SELECT pg_advisory_xact_lock(1398231640, 0)";

    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final String SCHEMA = """
            CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL DEFAULT 0, note text);
            CREATE TABLE entries (account int, transfer bigint, amount bigint NOT NULL, PRIMARY KEY (account, transfer));
            CREATE TABLE tickets (account int, code int, UNIQUE (account, code) DEFERRABLE INITIALLY DEFERRED);
            CREATE TABLE branches (id int PRIMARY KEY, till bigint NOT NULL DEFAULT 0, luck float8 DEFAULT random());
            CREATE TABLE vault (gold bigint NOT NULL);
            CREATE FUNCTION run_for(account int, command text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE command; END';
            INSERT INTO accounts (id) SELECT generate_series(0, %d);
            INSERT INTO branches (id) VALUES (0);
            INSERT INTO vault VALUES (0)""".formatted(ACCOUNTS - 1);
    private static final String DESIGN = """
            groups:
              account:
                tables:
                  accounts: {id: hashed}
                  entries: {account: hashed}
                  tickets: {account: hashed}
            reference: [branches]
            functions:
              run_for: {group: account, argument: account}
            """;

    private static Bank shared;
    private static List<Router> sharedRouters;

    private final TestCluster nodes;
    private final List<NodeLogin> superusers = new ArrayList<>();
    private final List<List<Integer>> accounts = new ArrayList<>();

    /** No router is left running. */
    public Bank() throws IOException, SQLException {
        nodes = TestCluster.start(NODES);
        try (Router router = startRouter(Router.Limits.DEFAULT)) {
            execute(nodes.user(router.port()), SCHEMA);
        }
        nodes.apply(DESIGN);
        for (int node = 0; node < NODES; node++) {
            superusers.add(nodes.superuser(node));
            accounts.add(rows(direct(node), "SELECT id FROM accounts ORDER BY id").stream()
                    .map(Integer::valueOf)
                    .toList());
        }
    }

    /** One for all the quick tests, with two routers. A test leaves the balances adding up to zero. */
    public static synchronized Bank shared() throws IOException, SQLException {
        if (shared == null) {
            shared = new Bank();
            sharedRouters =
                    List.of(shared.startRouter(Router.Limits.DEFAULT), shared.startRouter(Router.Limits.DEFAULT));
        }
        return shared;
    }

    /** The way in through one of the shared bank's two routers. */
    public NodeLogin routed(int router) {
        return nodes.user(sharedRouters.get(router).port());
    }

    public Router startRouter(Router.Limits limits) {
        return Router.start(nodes.cluster(), Loopback.address(0), limits);
    }

    public TestCluster nodes() {
        return nodes;
    }

    /** A superuser on a node; 0 is the home node. */
    public NodeLogin direct(int node) {
        return superusers.get(node);
    }

    public List<Integer> accountsOn(int node) {
        return accounts.get(node);
    }

    public int accountOn(int node) {
        return accountsOn(node).get(0);
    }

    /** A write to the first account of a node. */
    public String add(int node, long amount) {
        return "UPDATE accounts SET balance = balance + " + amount + " WHERE id = " + accountOn(node);
    }

    /** A read of the first account of a node. */
    public String balance(int node) {
        return "SELECT balance FROM accounts WHERE id = " + accountOn(node);
    }

    /** A call of a declared function that runs a command, which no router can foresee, on a node. */
    public String dynamically(int node, String command) {
        // In hexadecimal, so that the statement names nothing.
        return "SELECT run_for(" + accountOn(node) + ", convert_from('\\x"
                + HexFormat.of().formatHex(command.getBytes(UTF_8)) + "', 'UTF8'))";
    }

    /** A write that a commit checks, and waits with while another transaction has made the same. */
    public String ticket(int node, int code) {
        return "INSERT INTO tickets VALUES (" + accountOn(node) + ", " + code + ")";
    }

    /** Runs SQL directly on a node, and keeps its locks until the connection is closed. */
    public Connection hold(int node, String sql) throws SQLException {
        Connection holder = direct(node).connect();
        Jdbc.run(holder, "BEGIN; " + sql);
        return holder;
    }

    /**
     * Commits a transfer between the first accounts of two nodes on the first of them, and leaves it prepared on the second.
     * Recovery takes it for another program's, so it stays in doubt until it is closed.
     */
    public AutoCloseable halfCommit(int from, int to, long amount) throws SQLException {
        AccessSet row = AccessSet.of(TableName.of("accounts").sql(), List.of(KeyValue.of(accountOn(to))));
        TransactionId id = TransactionId.create("held", "node" + (from + 1));
        execute(
                direct(to),
                "BEGIN; SET LOCAL ROLE postgres; " + add(to, amount) + "; " + id.prepareSql("other", row, false));
        execute(direct(from), add(from, -amount));
        return () -> execute(direct(to), id.commitPreparedSql("other"));
    }

    /** Waits until a backend of a node meets a condition on pg_stat_activity. */
    public void awaitBackend(int node, String condition) throws Exception {
        await(node, "EXISTS (SELECT FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND " + condition + ")");
    }

    public void awaitBlocked(int node) throws Exception {
        awaitBackend(node, "wait_event_type = 'Lock'");
    }

    /** Waits until a statement that waits for a table has found that it blocks another. */
    public void awaitClaim() throws Exception {
        await(0, "EXISTS (SELECT FROM shardwright.lock_claim)");
    }

    public void awaitPrepared(int node) throws Exception {
        await(node, "EXISTS (SELECT FROM pg_prepared_xacts)");
    }

    public void awaitNothingInDoubt() throws Exception {
        for (int node = 0; node < NODES; node++) {
            await(node, "NOT EXISTS (SELECT FROM pg_prepared_xacts)");
        }
    }

    public void await(int node, String condition) throws Exception {
        try (Connection connection = direct(node).connect()) {
            Waiting.await(
                    condition,
                    () -> !Jdbc.column(connection, "SELECT 1 WHERE " + condition)
                            .isEmpty());
        }
    }

    /** Runs SQL in the background. The result is its SQLSTATE, or "done". */
    public static Future<String> start(Connection connection, String sql) {
        return Waiting.inBackground(() -> {
            try {
                Jdbc.run(connection, sql);
                return "done";
            } catch (SQLException e) {
                return e.getSQLState();
            }
        });
    }

    public static String outcome(Future<String> statement) throws Exception {
        return statement.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    public static long number(Connection connection, String sql) throws SQLException {
        return Long.parseLong(Jdbc.column(connection, sql).get(0));
    }

    @Override
    public void close() {
        nodes.close();
    }
}
