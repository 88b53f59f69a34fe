package io.shardwright.router.testing;

import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Sets;
import io.shardwright.cluster.testing.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Makes transfers between nodes, remembers what their clients were told, and holds the nodes to that. */
public final class Ledger {
    private static final AtomicLong TRANSFERS = new AtomicLong();

    private final Bank bank;
    private final Map<Long, Integer> sizes = new ConcurrentHashMap<>();
    private final Set<Long> acknowledged = ConcurrentHashMap.newKeySet();
    private final Set<Long> refused = ConcurrentHashMap.newKeySet();

    public Ledger(Bank bank) {
        this.bank = bank;
    }

    /** One transfer among two or three nodes. */
    public void transfer(Connection connection, Random random) throws SQLException {
        int skipped = random.nextInt(Bank.NODES + 1);
        transfer(
                connection,
                random,
                List.of(0, 1, 2).stream().filter(node -> node != skipped).toList());
    }

    /** @param nodes in ascending order, which rules out deadlocks */
    void transfer(Connection connection, Random random, List<Integer> nodes) throws SQLException {
        long transfer = open(connection, random, nodes);
        try {
            Jdbc.run(connection, "COMMIT");
            acknowledged.add(transfer);
        } catch (SQLException e) {
            if (!connection.isClosed() && !e.getSQLState().equals("08007")) {
                refused.add(transfer);
            }
            throw e;
        }
    }

    /** Does all of a transfer but its commit, and gives its number. */
    public long open(Connection connection, Random random, List<Integer> nodes) throws SQLException {
        long transfer = TRANSFERS.incrementAndGet();
        sizes.put(transfer, nodes.size());
        long share = random.nextLong(1, 1000);
        StringBuilder sql = new StringBuilder("BEGIN");
        for (int node : nodes) {
            List<Integer> accounts = bank.accountsOn(node);
            int account = accounts.get(random.nextInt(accounts.size()));
            long amount = node == nodes.get(0) ? -share * (nodes.size() - 1) : share;
            sql.append("; UPDATE accounts SET balance = balance + %d WHERE id = %d".formatted(amount, account));
            sql.append("; INSERT INTO entries VALUES (%d, %d, %d)".formatted(account, transfer, amount));
        }
        Jdbc.run(connection, sql.toString());
        return transfer;
    }

    public int acknowledged() {
        return acknowledged.size();
    }

    /** Checks on the nodes themselves that each transfer is whole or absent, as reported, and gives those present. */
    public Set<Long> audit() throws Exception {
        bank.awaitNothingInDoubt();
        Multiset<Long> entries = HashMultiset.create();
        long total = 0;
        for (int node = 0; node < Bank.NODES; node++) {
            rows(bank.direct(node), "SELECT transfer FROM entries").stream()
                    .map(Long::valueOf)
                    .filter(sizes::containsKey)
                    .forEach(entries::add);
            total += Long.parseLong(rows(bank.direct(node), Bank.TOTAL).get(0));
        }
        Set<Long> present = entries.elementSet();
        assertThat(present).as("whole").allMatch(transfer -> entries.count(transfer) == sizes.get(transfer));
        assertThat(Sets.difference(acknowledged, present)).as("lost").isEmpty();
        assertThat(Sets.intersection(refused, present))
                .as("committed, but reported as failed")
                .isEmpty();
        assertThat(total).isZero();
        return present;
    }
}
