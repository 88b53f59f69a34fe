package io.shardwright.router.interleavings;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Workers claim jobs with SKIP LOCKED. There are just enough for all their claims, so none may come back short. */
final class JobQueue extends Race {
    private static final int CLAIMS = 2;

    private final int limit;
    private final int stride;
    private final Set<String> claimed = ConcurrentHashMap.newKeySet();

    JobQueue(Run run) {
        super(run);
        limit = dice.between(1, 2);
        stride = dice.between(1, 5);
    }

    @Override
    public String setUp() {
        return "DELETE FROM tasks; INSERT INTO tasks (id, shop) SELECT g, g * %d %% 6 + 1 FROM generate_series(1, %d) g"
                .formatted(stride, run.clients().size() * CLAIMS * limit);
    }

    @Override
    void work(Client client) {
        for (int round = 0; round < CLAIMS; round++) {
            String free = "SELECT id FROM tasks WHERE state = 'ready'"
                    + client.dice().pick(" ORDER BY id", " ORDER BY id DESC", "") + " LIMIT " + limit
                    + " FOR UPDATE SKIP LOCKED";
            List<String> jobs = new ArrayList<>();
            boolean committed = switch (client.dice().below(3)) {
                case 0 ->
                    attempt(
                            client,
                            () -> jobs.addAll(client.run(
                                            "WITH free AS (" + free
                                                    + ") UPDATE tasks SET state = 'done' FROM free WHERE tasks.id = free.id RETURNING tasks.id")
                                    .rows()));
                case 1 ->
                    attempt(
                            client,
                            () -> jobs.addAll(client.run("UPDATE tasks SET state = 'done' WHERE id = ANY (ARRAY(" + free
                                            + ")) RETURNING id")
                                    .rows()));
                default ->
                    transaction(client, READ_COMMITTED, () -> {
                        jobs.addAll(client.run(free).rows());
                        jobs.forEach(
                                id -> client.run("UPDATE tasks SET state = 'done' WHERE id = ?", Long.valueOf(id)));
                    });
            };
            if (committed) {
                Invariant.FULL_CLAIMS.requireEqual(limit, jobs.size(), "the size of a claim");
                jobs.forEach(id -> Invariant.CLAIMED_ONCE.require(claimed.add(id), "job " + id + " was claimed twice"));
            }
        }
    }

    @Override
    public void audit(Client auditor) {
        Invariant.NO_LOST_UPDATE.requireEqual(
                claimed,
                Set.copyOf(
                        auditor.run("SELECT id FROM tasks WHERE state = 'done'").rows()),
                "the set of finished jobs");
    }
}
