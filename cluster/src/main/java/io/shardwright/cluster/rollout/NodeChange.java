package io.shardwright.cluster.rollout;

import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.metadata.Rollout;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.AsOwner;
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
                // PostgreSQL builds an index as the table's owner, and lets its code change no role.
                node.execute("SET ROLE " + owner() + "; " + settings(""));
                rollout.commands().forEach(node::execute);
            } finally {
                node.execute("RESET ROLE; RESET search_path; RESET TimeZone");
            }
        } else {
            locked(settings("LOCAL") + ";" + String.join("\n;", rollout.commands()));
        }
    }

    void undo() {
        if (nameIsTaken()) {
            progress.step("Dropping " + rollout.addition() + " on " + node.name());
            locked(rollout.addition().removal());
        }
    }

    /** Clients hardly wait for a lock that is itself waiting. */
    private void locked(String statements) {
        LockWaits.withTables(node, List.of(rollout.addition().table()), progress, () -> {
            node.execute(AsOwner.alter(rollout.addition().table(), statements));
            node.execute(NodeRules.REFRESH);
        });
    }

    private String owner() {
        return node.text(
                "SELECT relowner::regrole FROM pg_class WHERE oid = ?::regclass",
                rollout.addition().table().sql());
    }

    /** The statement's times must mean the same wherever the command for the next node is run. */
    private static String settings(String scope) {
        return "SET %1$s search_path = %2$s; SET %1$s TimeZone = 'UTC'"
                .formatted(scope, String.join(", ", SEARCH_PATH));
    }
}
