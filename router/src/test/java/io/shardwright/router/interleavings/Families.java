package io.shardwright.router.interleavings;

import io.shardwright.cluster.testing.Dice;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Projects go from shop to shop and jobs from project to project, while other clients read, update and add their rows. */
final class Families extends Race {
    private static final String MAY_GIVE_UP = "40001";
    private static final List<Integer> IDS = List.of(1, 2, 3);

    private final AtomicInteger tries = new AtomicInteger();
    private final AtomicInteger added = new AtomicInteger();

    Families(Run run) {
        super(run);
    }

    @Override
    public String setUp() {
        return Topic.FAMILIES.setUp();
    }

    @Override
    void work(Client client) {
        Dice own = client.dice();
        if (client.number() % 3 != 0) {
            besideTheFirst(() -> use(client, own.pick(IDS)));
            return;
        }
        for (int round = 0; round < 4; round++) {
            if (own.chance(65)) {
                expect(
                        client,
                        1,
                        "UPDATE projects SET shop = " + own.pick(Testbed.SHOPS) + " WHERE id = ?",
                        own.pick(IDS));
            } else {
                expect(client, 1, "UPDATE jobs SET project = " + own.pick(IDS) + " WHERE id = ?", own.pick(IDS));
            }
        }
    }

    private void use(Client client, int id) {
        Dice own = client.dice();
        switch (own.below(6)) {
            case 0 -> expect(client, 1, "SELECT FROM jobs WHERE id = ?" + own.pick("", " + 0", " FOR UPDATE"), id);
            case 1 -> expect(client, 1, "SELECT FROM notes WHERE job = ? AND id < 10" + own.pick("", " FOR SHARE"), id);
            case 2 ->
                expect(
                        client,
                        IDS.size(),
                        own.pick(
                                "SELECT FROM notes WHERE id < ?",
                                "SELECT FROM notes n JOIN jobs j ON j.id = n.job JOIN projects p ON p.id = j.project WHERE n.id < ?"),
                        10);
            case 3 -> {
                if (expect(client, 1, "INSERT INTO notes (job) VALUES (?)", id)) {
                    added.incrementAndGet();
                }
            }
            default -> {
                String update = own.pick(
                        "UPDATE jobs SET tries = tries + 1 WHERE id = ?",
                        "UPDATE notes SET tries = tries + 1 WHERE job = ? AND id < 10");
                if (expect(client, 1, update, id)) {
                    tries.incrementAndGet();
                }
            }
        }
    }

    private boolean expect(Client client, int rows, String sql, int parameter) {
        return anyhow(
                client,
                () -> Invariant.ROW_FOLLOWED.requireEqual(
                        rows, client.run(sql, parameter).count(), "the row count of " + sql),
                MAY_GIVE_UP);
    }

    @Override
    public void audit(Client auditor) {
        requireWithParents(auditor);
        Invariant.NO_LOST_UPDATE.requireEqual(
                List.of(tries + "|" + (IDS.size() + added.get())),
                auditor.run("SELECT sum(tries) + (SELECT sum(tries) FROM jobs), count(*) FROM notes")
                        .rows(),
                "the sum of tries, and the count of notes,");
    }

    /** A join on a link runs on each node, and one on an expression does not. */
    static void requireWithParents(Client auditor) {
        for (String join : List.of(
                "jobs c JOIN projects p ON p.id = c.project",
                "cards c JOIN projects p ON p.id = c.project",
                "notes c JOIN jobs p ON p.id = c.job")) {
            Invariant.WITH_PARENT.requireEqual(
                    auditor.run("SELECT c.id FROM " + join + " + 0").rows(),
                    auditor.run("SELECT c.id FROM " + join).rows(),
                    "the rows of " + join);
        }
    }
}
