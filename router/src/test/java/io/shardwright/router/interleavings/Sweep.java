package io.shardwright.router.interleavings;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Clients add a parent and its child in one transaction, while another deletes the parents that have no child. */
final class Sweep extends Race {
    /** The statements take the parent's id, and then a shop if they have a place for it. */
    private record Family(Topic topic, String parents, String addParent, String addChild, List<String> sweeps) {}

    private static final List<Family> FAMILIES = List.of(
            new Family(
                    Topic.FILES,
                    "SELECT count(*) FROM files WHERE file >= 100",
                    "INSERT INTO files VALUES (%d)",
                    "INSERT INTO uses (file, shop) VALUES (%d, %d)",
                    Topic.FILE_SWEEPS),
            new Family(
                    Topic.ORDERS,
                    "SELECT count(*) FROM orders WHERE id >= 100",
                    "INSERT INTO orders VALUES (%d, %d)",
                    "INSERT INTO lines (order_id, shop) VALUES (%d, %d)",
                    Topic.ORDER_SWEEPS));

    private final Family family;
    private final AtomicInteger added = new AtomicInteger();

    Sweep(Run run) {
        super(run);
        family = dice.pick(FAMILIES);
    }

    @Override
    public String setUp() {
        return family.topic.setUp();
    }

    @Override
    void work(Client client) {
        if (client.number() == 1) {
            besideTheFirst(() -> anyhow(client, () -> client.run(client.dice().pick(family.sweeps))));
            return;
        }
        for (int round = 0; round < 3; round++) {
            int id = 100 + 10 * client.number() + round;
            // Equal keys lie on one node in both groups, and the schema makes the commit of such a use slow.
            int shop = client.dice().chance(60) ? id : client.dice().pick(Testbed.SHOPS);
            if (transaction(client, READ_COMMITTED, () -> {
                client.run(family.addParent.formatted(id, shop));
                client.run(family.addChild.formatted(id, shop));
            })) {
                added.incrementAndGet();
            }
        }
    }

    @Override
    public void audit(Client auditor) {
        Invariant.ONE_SNAPSHOT.requireEqual(
                added.get(), auditor.run(family.parents).number(), "the count of parents that never lacked a child");
    }
}
