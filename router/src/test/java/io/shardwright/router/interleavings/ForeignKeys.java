package io.shardwright.router.interleavings;

import io.shardwright.cluster.testing.Dice;
import java.util.List;

/** Clients point lines at orders by id, also at those of other shops, while orders are deleted with their lines. */
final class ForeignKeys extends Race {
    private static final String NO_PARENT = "23503";
    private static final String ORPHANS =
            "SELECT order_id FROM lines l WHERE NOT EXISTS (SELECT FROM orders o WHERE o.id = l.order_id)";

    ForeignKeys(Run run) {
        super(run);
    }

    @Override
    public String setUp() {
        return "DELETE FROM lines; DELETE FROM orders; INSERT INTO orders SELECT g, g FROM generate_series(1, 6) g";
    }

    @Override
    void work(Client client) {
        Dice own = client.dice();
        for (int round = 0; round < 5; round++) {
            int order = own.pick(Testbed.SHOPS);
            int kind = own.below(10);
            if (kind < 8) {
                int shop = kind < 3 ? order : own.pick(Testbed.SHOPS);
                anyhow(
                        client,
                        () -> client.run("INSERT INTO lines (shop, order_id) VALUES (?, ?)", shop, order),
                        NO_PARENT);
            } else if (kind == 8) {
                anyhow(client, () -> client.run("DELETE FROM orders WHERE id = ?", order));
            } else {
                attempt(client, () -> requireNoOrphans(client));
            }
        }
    }

    private static void requireNoOrphans(Client client) {
        Invariant.NO_ORPHANS.requireEqual(List.of(), client.run(ORPHANS).rows(), "the list of missing orders");
    }

    @Override
    public void audit(Client auditor) {
        requireNoOrphans(auditor);
        auditor.run("DELETE FROM orders");
        requireNoOrphans(auditor);
    }
}
