package io.shardwright.router.interleavings;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Clients change prices, whose triggers stamp the row and add a line to a log with a serial id. */
final class Triggers extends Race {
    private final AtomicInteger changes = new AtomicInteger();

    Triggers(Run run) {
        super(run);
    }

    @Override
    public String setUp() {
        return "DELETE FROM price_log";
    }

    @Override
    void work(Client client) {
        for (int round = 0; round < 2; round++) {
            List<Integer> shops = client.dice().draw(client.dice().between(1, 2), Testbed.SHOPS).stream()
                    .sorted()
                    .toList();
            if (transaction(
                    client,
                    client.dice().pick(READ_COMMITTED, READ_COMMITTED, REPEATABLE_READ),
                    () -> shops.forEach(shop -> change(client, shop)))) {
                changes.addAndGet(shops.size());
            }
        }
    }

    private static void change(Client client, int shop) {
        Invariant.ONE_CLOCK.requireEqual(
                1,
                client.run(
                                "UPDATE prices SET cents = cents + 1 WHERE shop = ? RETURNING (updated_at = now())::int",
                                shop)
                        .number(),
                "the count of rows stamped with now()");
    }

    @Override
    public void audit(Client auditor) {
        Invariant.NO_LOST_UPDATE.requireEqual(
                changes.get(),
                auditor.run("SELECT count(DISTINCT (shop, cents)) FROM price_log")
                        .number(),
                "the count of logged prices");
        Invariant.UNIQUE_KEYS.requireEqual(
                changes.get(),
                auditor.run("SELECT count(DISTINCT id + 0) FROM price_log").number(),
                "the count of the log's ids");
    }
}
