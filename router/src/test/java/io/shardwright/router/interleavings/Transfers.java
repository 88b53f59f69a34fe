package io.shardwright.router.interleavings;

import io.shardwright.cluster.testing.Dice;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Clients move money, always locking accounts in the order of their keys, beside totals, copies and a migration. */
final class Transfers extends Race {
    private static final int TOTAL = Topic.BALANCE * Testbed.SHOPS.size();

    private final List<Integer> shops;
    private final boolean migrates;
    private final Map<Integer, Integer> gains = new ConcurrentHashMap<>();

    Transfers(Run run) {
        super(run);
        shops = dice.draw(dice.between(2, 4), Testbed.SHOPS);
        // DDL may be turned away during a move.
        migrates = dice.chance(12) && !run.hasMove();
    }

    @Override
    public String setUp() {
        return Topic.RESET_BALANCES + "; DELETE FROM copies";
    }

    @Override
    void work(Client client) {
        if (client.number() != 1) {
            for (int round = 0; round < 3; round++) {
                transfer(client);
            }
        } else if (migrates) {
            attempt(client, () -> {
                client.run("BEGIN");
                client.run("ALTER TABLE accounts ADD COLUMN note text");
                client.run("ROLLBACK");
            });
        } else {
            besideTheFirst(() -> anyhow(client, () -> total(client)));
        }
    }

    private void transfer(Client client) {
        Dice own = client.dice();
        List<Integer> pair = own.draw(2, shops).stream().sorted().toList();
        int amount = own.between(-9, 9);
        if (transaction(client, own.chance(80) ? READ_COMMITTED : REPEATABLE_READ, () -> {
            if (own.chance(40)) {
                client.run("SELECT FROM accounts WHERE shop IN (?, ?) ORDER BY shop FOR UPDATE", pair.toArray());
            }
            client.run("UPDATE accounts SET balance = balance + ? WHERE shop = ?", amount, pair.get(0));
            client.run("UPDATE accounts SET balance = balance - ? WHERE shop = ?", amount, pair.get(1));
        })) {
            gains.merge(pair.get(0), amount, Integer::sum);
            gains.merge(pair.get(1), -amount, Integer::sum);
        }
    }

    private static void total(Client client) {
        String sql = client.dice()
                .pick(
                        "SELECT sum(balance) FROM accounts",
                        "SELECT balance FROM accounts",
                        "SELECT balance FROM accounts ORDER BY shop FOR SHARE",
                        "INSERT INTO copies SELECT shop, balance FROM accounts RETURNING tx",
                        "INSERT INTO copies SELECT 7 - shop, balance FROM accounts RETURNING tx");
        int total = client.run(sql).rows().stream().mapToInt(Integer::parseInt).sum();
        Invariant.WHOLE_COMMITS.requireEqual(TOTAL, total, "the total of " + sql);
    }

    @Override
    public void audit(Client auditor) {
        Invariant.NO_LOST_UPDATE.requireEqual(
                Testbed.SHOPS.stream()
                        .map(shop -> String.valueOf(Topic.BALANCE + gains.getOrDefault(shop, 0)))
                        .toList(),
                auditor.run("SELECT balance FROM accounts ORDER BY shop").rows(),
                "the list of balances");
    }
}
