package io.shardwright.router.interleavings;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Two clients each update every account once, and the others read. On one server the two cannot deadlock: they scan the
 * same rows in the same order, or else one has committed before the other begins.
 */
final class WideUpdates extends Race {
    private final String update;
    private final AtomicInteger updates = new AtomicInteger();

    WideUpdates(Run run) {
        super(run);
        update = dice.pick(
                "UPDATE accounts SET balance = balance + 1",
                "UPDATE accounts SET balance = balance + (SELECT count(*) FROM options)");
    }

    @Override
    public String setUp() {
        return Topic.RESET_BALANCES;
    }

    @Override
    void work(Client client) {
        if (client.number() > 1) {
            besideTheFirst(() -> attempt(
                    client,
                    () -> Invariant.WHOLE_COMMITS.requireEqual(
                            1,
                            client.run("SELECT count(DISTINCT balance) FROM accounts")
                                    .number(),
                            "the count of different balances")));
        } else if (anyhow(client, () -> client.run(update))) {
            updates.incrementAndGet();
        }
    }

    @Override
    public void audit(Client auditor) {
        Invariant.NO_LOST_UPDATE.requireEqual(
                List.of(String.valueOf(Topic.BALANCE + updates.get())),
                auditor.run("SELECT DISTINCT balance FROM accounts").rows(),
                "every balance");
    }
}
