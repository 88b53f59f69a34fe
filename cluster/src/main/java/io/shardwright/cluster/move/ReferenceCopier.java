package io.shardwright.cluster.move;

import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.AlwaysEnabledCode;
import io.shardwright.cluster.owner.TableCode;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Gives each node the reference tables that it lacks. Reads go on meanwhile, and writes to those tables wait.
 *
 * <p>By then routers read a new reference table on the home node only, but are ready to feed its changes to all nodes;
 * and a new node ignores what it is fed. So one transaction can lock the tables on the home node, copy them, and turn
 * the feed on, and no write falls between the copy and the feed.
 */
public final class ReferenceCopier {
    /** A target idles while the others get their rows. */
    private static final String TARGET_SETTINGS =
            RowStream.SETTINGS + "; SET LOCAL idle_in_transaction_session_timeout = 0";

    private final Maintenance maintenance;
    private final Progress progress;
    private final Map<NodeSession, List<TableName>> lacking = new LinkedHashMap<>();
    private long copied;

    private ReferenceCopier(Maintenance maintenance, Progress progress) {
        this.maintenance = maintenance;
        this.progress = progress;
    }

    /** Returns how many rows were written, on all nodes together. */
    public static long complete(Maintenance maintenance, Progress progress) {
        return new ReferenceCopier(maintenance, progress).complete();
    }

    private long complete() {
        NodeSession home = maintenance.home();
        List<Placed> references =
                maintenance.placed().stream().filter(Placed::isReference).toList();
        for (NodeSession node : maintenance.nodes()) {
            List<TableName> missing = references.stream()
                    .map(Placed::table)
                    .filter(table -> !WriteGuards.isMember(node, table))
                    .toList();
            if (!missing.isEmpty()) {
                lacking.put(node, missing);
            } else {
                NodeRules.awaitCopies(node, false);
            }
        }
        if (!lacking.isEmpty()) {
            maintenance.requireCurrentLayout();
            List<TableName> tables =
                    lacking.values().stream().flatMap(List::stream).distinct().toList();
            lacking.forEach((node, missing) -> {
                if (!node.equals(home)) {
                    AlwaysEnabledCode.refuse(node, missing);
                }
            });
            ClusterSchema current = ClusterSchema.read(home);
            LockWaits.retry(
                    home,
                    LockWaits.holdersOf(tables) + " AND mode <> 'AccessShareLock'",
                    LockWaits.waitingFor(home, progress),
                    timeout -> copy(current, tables, timeout));
        }
        List<Placed> pending = references.stream().filter(Placed::pending).toList();
        if (!pending.isEmpty()) {
            // No snapshot from before the copy may be left when routers begin to read it.
            maintenance.requireCurrentLayout();
            maintenance.publish(
                    maintenance.state(),
                    () -> pending.forEach(placed -> PlacedTables.setPending(home, placed.table(), false)));
        }
        return copied;
    }

    private void copy(ClusterSchema current, List<TableName> tables, int lockTimeout) {
        NodeSession home = maintenance.home();
        String patience = "; SET LOCAL lock_timeout = " + lockTimeout;
        Set<NodeSession> transactions = new LinkedHashSet<>(List.of(home));
        copied = 0;
        try {
            home.begin();
            home.execute(RowStream.SETTINGS + patience + lock(tables) + " IN SHARE ROW EXCLUSIVE MODE");
            maintenance.requireHeld();
            lacking.forEach((node, missing) -> {
                if (!node.equals(home)) {
                    node.begin();
                    transactions.add(node);
                    // A writer that finds no copy waits for this lock, and looks again.
                    node.execute(TARGET_SETTINGS + patience + lock(missing));
                    missing.forEach(table -> copy(home, node, current.table(table)));
                }
                for (TableName table : missing) {
                    node.run(connection -> NodeRules.reference(connection, table));
                    home.execute("SELECT 1 /* not frozen */");
                }
                NodeRules.awaitCopies(node, false);
            });
            maintenance.cluster().commit(transactions, AccessSet.EVERYTHING);
        } finally {
            home.end();
            lacking.keySet().forEach(NodeSession::end);
        }
    }

    private void copy(NodeSession home, NodeSession target, Table described) {
        TableName table = described.name();
        progress.step("Copying " + table + " to " + target.name());
        copied += new RowStream(home, target, described).copy().rows();
        TableCode.execute(target, table, "ANALYZE " + table.sql());
    }

    private static String lock(List<TableName> tables) {
        return tables.stream().map(TableName::sql).collect(joining(", ", "; LOCK TABLE ", ""));
    }
}
