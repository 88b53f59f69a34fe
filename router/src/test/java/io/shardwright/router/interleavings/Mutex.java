package io.shardwright.router.interleavings;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Clients take one lock, and under it read a counter that lies elsewhere and raise it by one. The counter is a balance, or
 * the highest number among a shop's tickets, whose unique index lies on other nodes again.
 */
final class Mutex extends Race {
    private static final String SESSION_LOCK = "SELECT pg_advisory_lock(1)";

    private final String lock;
    private final int counter;
    private final int bystander;
    private final boolean countsTickets;
    private final AtomicInteger increments = new AtomicInteger();

    Mutex(Run run) {
        super(run);
        List<Integer> shops = dice.draw(3, Testbed.SHOPS);
        counter = shops.get(0);
        bystander = shops.get(1);
        countsTickets = dice.chance(30);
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
        return Topic.RESET_BALANCES + "; DELETE FROM tickets";
    }

    @Override
    void work(Client client) {
        for (int round = 0; round < 2; round++) {
            // An old snapshot would miss the latest ticket on one server too.
            String begin = countsTickets || client.dice().chance(85) ? READ_COMMITTED : REPEATABLE_READ;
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
        int next = read(client) + 1;
        if (countsTickets) {
            client.run("INSERT INTO tickets (shop, code) VALUES (?, ?)", counter, next + " for " + client.number());
        } else {
            client.run("UPDATE accounts SET balance = ? WHERE shop = ?", Topic.BALANCE + next, counter);
        }
        if (client.dice().chance(30)) {
            client.run("UPDATE accounts SET balance = balance + 1 WHERE shop = ?", bystander);
        }
    }

    private int read(Client client) {
        String value = countsTickets
                ? "coalesce(max(split_part(code, ' ', 1)::int), 0) FROM tickets"
                : "max(balance) - " + Topic.BALANCE + " FROM accounts";
        return client.run(
                        "SELECT " + value + " WHERE " + client.dice().pick("shop", "shop", "shop + 0") + " = ?",
                        counter)
                .number();
    }

    @Override
    public void audit(Client auditor) {
        Invariant.NO_LOST_UPDATE.requireEqual(increments.get(), read(auditor), "the counter");
    }
}
