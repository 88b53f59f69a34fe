package io.shardwright.cluster.rollout;

import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.move.LockWaits;
import io.shardwright.cluster.move.Progress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.ddl.Addition;
import java.util.List;

/** Makes or undoes a rollout's change on one node. Both go by what the node has, so both can be repeated. */
record NodeChange(NodeSession node, Rollout rollout, Progress progress) {
    /** The schemas in which the statement's names are looked up. */
    static final List<String> SEARCH_PATH = List.of(TableName.DEFAULT_SCHEMA);

    /** Whether something has the name, be it an index whose build failed. */
    boolean nameIsTaken() {
        return exists("true");
    }

    private boolean exists(String indexCondition) {
        Addition addition = rollout.addition();
        return switch (addition.kind()) {
            case COLUMN ->
                node.test(
                        "SELECT EXISTS (SELECT FROM pg_attribute WHERE attrelid = ?::regclass AND attname = ?::name)",
                        addition.table().sql(),
                        addition.name());
            case CONSTRAINT ->
                node.test(
                        "SELECT EXISTS (SELECT FROM pg_constraint WHERE conrelid = ?::regclass AND conname = ?::name)",
                        addition.table().sql(),
                        addition.name());
            case INDEX ->
                node.test(
                        "SELECT EXISTS (SELECT FROM pg_class c LEFT JOIN pg_index ON indexrelid = c.oid"
                                + " WHERE c.oid = to_regclass(?) AND " + indexCondition + ")",
                        new TableName(addition.table().schema(), addition.name()).sql());
        };
    }

    void make() {
        if (exists("indisvalid")) {
            return;
        }
        progress.step("Adding " + rollout.addition() + " on " + node.name());
        if (rollout.concurrent()) {
            undo();
            try {
                node.execute(asOwner(""));
                rollout.commands().forEach(node::execute);
            } finally {
                node.execute("RESET ROLE; RESET search_path; RESET TimeZone");
            }
        } else {
            locked(() -> {
                node.execute(asOwner("LOCAL"));
                rollout.commands().forEach(node::execute);
            });
        }
    }

    void undo() {
        if (nameIsTaken()) {
            progress.step("Dropping " + rollout.addition() + " on " + node.name());
            locked(() -> node.execute(rollout.addition().removal()));
        }
    }

    /** Clients hardly wait for a lock that is itself waiting. */
    private void locked(Runnable change) {
        LockWaits.withTables(node, List.of(rollout.addition().table()), progress, () -> {
            change.run();
            node.execute(NodeRules.REFRESH);
        });
    }

    /**
     * The statement's expressions are the user's code, and do not get the router's rights. Its times must mean the same
     * wherever the command for the next node is run.
     */
    private String asOwner(String scope) {
        String owner = node.text(
                "SELECT relowner::regrole FROM pg_class WHERE oid = ?::regclass",
                rollout.addition().table().sql());
        return "SET %1$s ROLE %2$s; SET %1$s search_path = %3$s; SET %1$s TimeZone = 'UTC'"
                .formatted(scope, owner, String.join(", ", SEARCH_PATH));
    }
}
