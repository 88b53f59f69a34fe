package io.shardwright.router.interleavings;

import java.util.List;

/** Clients finish tasks, while another copies the finished ones to an archive and deletes them in one statement. */
final class Archive extends Race {
    Archive(Run run) {
        super(run);
    }

    @Override
    public String setUp() {
        return Topic.QUEUE.setUp() + "; DELETE FROM archive";
    }

    @Override
    void work(Client client) {
        if (client.number() == 1) {
            besideTheFirst(
                    () -> anyhow(
                            client,
                            () -> client.run(
                                    client.dice()
                                            .pick(
                                                    "WITH kept AS (INSERT INTO archive SELECT id FROM tasks WHERE state = 'done') DELETE FROM tasks WHERE state = 'done'",
                                                    "WITH gone AS (DELETE FROM tasks WHERE state = 'done' RETURNING id) INSERT INTO archive SELECT id FROM gone"))));
            return;
        }
        for (int id : client.dice().draw(4, Testbed.SHOPS)) {
            attempt(client, () -> client.run("UPDATE tasks SET state = 'done' WHERE shop = ? AND state = 'ready'", id));
        }
    }

    @Override
    public void audit(Client auditor) {
        List<String> everywhere = auditor.run("SELECT id FROM tasks UNION ALL SELECT task FROM archive")
                .rows();
        Invariant.ONE_SNAPSHOT.requireEqual(
                Testbed.SHOPS.stream().map(String::valueOf).toList(),
                everywhere,
                "the list of open and archived tasks");
    }
}
