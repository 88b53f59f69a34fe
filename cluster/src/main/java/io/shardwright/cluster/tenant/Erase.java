package io.shardwright.cluster.tenant;

import com.google.common.collect.Lists;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.Tenant;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;

/** Deletes all of a tenant's rows in one transaction, and no other row. */
public final class Erase {
    /**
     * What went.
     *
     * @param warnings about caches and indexes that could not be reached
     */
    public record Outcome(List<TableRows> tables, List<String> warnings) {}

    private Erase() {}

    /** What would go now. */
    public static List<TableRows> count(Cluster cluster, Tenant tenant) {
        return GroupSnapshot.read(cluster, tenant, (snapshot, owners) -> count(tenant, snapshot.tables(), owners));
    }

    static List<TableRows> count(Tenant tenant, List<TenantTable> tables, List<NodeSession> owners) {
        return tables.stream()
                .map(table -> total(table, owners, table.rowsOf(tenant).count("true")))
                .toList();
    }

    /** Adds up the number of rows that a query gives on each node. */
    private static TableRows total(TenantTable table, List<NodeSession> nodes, String query) {
        return new TableRows(
                table.name().toString(),
                nodes.stream().mapToLong(node -> node.number(query)).sum());
    }

    public static Outcome run(Cluster cluster, Tenant tenant, Progress progress) {
        List<TableRows> erased = TenantTransaction.run(
                cluster, tenant, progress, transaction -> within(transaction, "erase " + tenant, progress));
        return new Outcome(erased, TenantTransaction.catchUpIndexesAndCaches(cluster, progress));
    }

    /** @param action completes "Cannot …" */
    static List<TableRows> within(TenantTransaction transaction, String action, Progress progress) {
        Tenant tenant = transaction.tenant();
        Obstacle.refuseIfAny(
                action,
                transaction.owners().stream()
                        .flatMap(node ->
                                new Integrity(node, tenant, transaction.tables()).referencesFromOthers().stream())
                        .toList());
        List<TableRows> tables = new ArrayList<>();
        transaction.updateIndexes(-1);
        // Children are found through their parents.
        for (TenantTable table : Lists.reverse(transaction.tables())) {
            progress.step("Erasing from " + table.name());
            tables.add(total(table, transaction.owners(), table.rowsOf(tenant).delete("true")));
        }
        return Lists.reverse(tables);
    }
}
