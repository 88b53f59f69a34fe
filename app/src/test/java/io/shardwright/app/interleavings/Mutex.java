package io.shardwright.app.interleavings;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Clients take one lock, and under it read a counter that lies elsewhere and write it back one higher. */
final class Mutex extends Race {
    private static final String SESSION_LOCK = "SELECT pg_advisory_lock(1)";

    private final String lock;
    private final int counter;
    private final int bystander;
    private final AtomicInteger increments = new AtomicInteger();

    Mutex(Run run) {
        super(run);
        List<Integer> shops = dice.draw(3, Testbed.SHOPS);
        counter = shops.get(0);
        bystander = shops.get(1);
        lock = dice.pick(
                "SELECT FROM accounts WHERE shop = " + shops.get(2) + " FOR UPDATE",
                "UPDATE accounts SET balance = balance WHERE shop = " + shops.get(2),
                "SELECT FROM options FOR UPDATE",
                "UPDATE options SET value = value + 1",
                "SELECT FROM rates FOR UPDATE",
                "SELECT pg_advisory_xact_lock(1)",
                SESSION_LOCK,
                "LOCK options");
    }

    @Override
    public String setUp() {
        return Topic.ACCOUNTS.setUp();
    }

    @Override
    void work(Client client) {
        for (int round = 0; round < 2; round++) {
            String begin = client.dice().chance(85) ? READ_COMMITTED : REPEATABLE_READ;
            if (transaction(client, begin, () -> increment(client))) {
                increments.incrementAndGet();
            }
            if (lock.equals(SESSION_LOCK)) {
                client.run("SELECT pg_advisory_unlock_all()");
            }
        }
    }

    private void increment(Client client) {
        client.run(lock);
        String read = client.dice().chance(70)
                ? "SELECT balance FROM accounts WHERE shop = ?"
                : "SELECT max(balance) FROM accounts WHERE shop + 0 = ?";
        int seen = client.run(read, counter).number();
        client.run("UPDATE accounts SET balance = ? WHERE shop = ?", seen + 1, counter);
        if (client.dice().chance(30)) {
            client.run("UPDATE accounts SET balance = balance + 1 WHERE shop = ?", bystander);
        }
    }

    @Override
    public void audit(Client auditor) {
        Invariant.NO_LOST_UPDATE.requireEqual(
                Topic.BALANCE + increments.get(),
                auditor.run("SELECT balance FROM accounts WHERE shop = ?", counter)
                        .number(),
                "the counter");
    }
}
