package io.shardwright.router.interleavings;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** A task goes from shop to shop, while other clients read, lock and update it by its id. */
final class KeyChanges extends Race {
    private static final String MAY_GIVE_UP = "40001";

    private final int id;
    private final AtomicInteger tries = new AtomicInteger();

    KeyChanges(Run run) {
        super(run);
        id = dice.pick(Testbed.SHOPS);
    }

    @Override
    public String setUp() {
        return Topic.QUEUE.setUp();
    }

    @Override
    void work(Client client) {
        if (client.number() % 3 == 0) {
            for (int shop : client.dice().draw(3, Testbed.SHOPS)) {
                findOnce(client, "UPDATE tasks SET shop = " + shop + " WHERE id = ?");
            }
            return;
        }
        besideTheFirst(() -> {
            if (client.dice().chance(50)) {
                findOnce(
                        client,
                        "SELECT shop FROM tasks WHERE id = ?"
                                + client.dice().pick("", " + 0", " FOR UPDATE", " FOR SHARE"));
            } else if (findOnce(client, "UPDATE tasks SET tries = tries + 1 WHERE id = ?")) {
                tries.incrementAndGet();
            }
        });
    }

    private boolean findOnce(Client client, String sql) {
        return anyhow(
                client,
                () -> Invariant.ROW_FOLLOWED.requireEqual(1, client.run(sql, id).count(), "the row count of " + sql),
                MAY_GIVE_UP);
    }

    @Override
    public void audit(Client auditor) {
        Invariant.NO_LOST_UPDATE.requireEqual(
                List.of(tries.toString()),
                auditor.run("SELECT tries FROM tasks WHERE id = ?", id).rows(),
                "the task's tries");
    }
}
