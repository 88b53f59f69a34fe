package io.shardwright.router.interleavings;

import io.shardwright.cluster.testing.Dice;
import java.util.concurrent.atomic.AtomicInteger;

/** Clients add notes to jobs that may not exist, while others add and delete those jobs, with given or generated ids. */
final class Adoptions extends Race {
    private static final String[] POSSIBLE = {"23505", "40001"};

    private final AtomicInteger added = new AtomicInteger();
    private final AtomicInteger lastDrawn = new AtomicInteger();
    private final boolean generated;

    Adoptions(Run run) {
        super(run);
        generated = dice.chance(40);
    }

    @Override
    public String setUp() {
        return Topic.FAMILIES.setUp();
    }

    @Override
    void work(Client client) {
        Dice own = client.dice();
        for (int round = 0; round < 5; round++) {
            int job = generated
                    ? lastDrawn.updateAndGet(last -> last > 0 ? last : draw(client)) + own.between(0, 2)
                    : own.between(3, 5);
            int project = own.between(1, 3);
            if (client.number() % 2 == 1) {
                if (anyhow(client, () -> client.run("INSERT INTO notes (job) VALUES (?)", job), POSSIBLE)) {
                    added.incrementAndGet();
                }
            } else if (own.chance(30)) {
                anyhow(client, () -> client.run("DELETE FROM jobs WHERE id = ?", job), POSSIBLE);
            } else if (generated) {
                String insert = "INSERT INTO jobs (project) VALUES (?) RETURNING id";
                anyhow(client, () -> lastDrawn.set(client.run(insert, project).number()), POSSIBLE);
            } else {
                anyhow(
                        client,
                        () -> client.run("INSERT INTO jobs (id, project) VALUES (?, ?)", job, project),
                        POSSIBLE);
            }
        }
    }

    private static int draw(Client client) {
        return client.run("SELECT nextval('jobs_id_seq')").number();
    }

    @Override
    public void audit(Client auditor) {
        Families.requireWithParents(auditor);
        // A note without a job is looked for only where such rows belong.
        int found = auditor.run("SELECT DISTINCT job FROM notes").rows().stream()
                .mapToInt(job -> auditor.run("SELECT FROM notes WHERE id > 10 AND job = " + job)
                        .count())
                .sum();
        Invariant.WITH_PARENT.requireEqual(added.get(), found, "the count of new notes, job by job,");
    }
}
