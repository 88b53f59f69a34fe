package io.shardwright.cluster.move;

import static java.util.Objects.requireNonNull;

import io.shardwright.cluster.feed.WriteGuards;
import io.shardwright.cluster.index.IndexChanges;
import io.shardwright.cluster.index.IndexSql;
import io.shardwright.cluster.index.IndexUpkeep;
import io.shardwright.cluster.maintenance.IndexGroups;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.LinkValues;
import io.shardwright.cluster.metadata.PlacedTables;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.node.LockWaits;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.ownership.OwnershipLocks;
import io.shardwright.cluster.topology.NodesTransaction;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Makes unsharded tables the children of tables that are already spread.
 *
 * <p>Routers could not serve a table of which only some rows had reached their parents. So this is one transaction on all
 * nodes, for which all clients wait, and the tables must be {@linkplain #isSmall small}.
 */
public final class ChildJoining {
    public static final int MOST_ROWS = 20_000;

    private static final String CLIENTS = LockWaits.holders("relation = 'shardwright.guard'::regclass");

    /** A parentless row may refer to an id that the parent's sequence has yet to give. The next check finds such ids. */
    private static final String DISTRUST_IDS = """
            UPDATE shardwright.suspect_id SET complete = false
            WHERE token IN (SELECT token FROM shardwright.id_key WHERE relation = ?::regclass)""";

    private final Maintenance maintenance;
    private final List<NodeSession> nodes;
    private final NodeSession home;
    private long rowsMoved;

    private ChildJoining(Maintenance maintenance, List<NodeSession> nodes) {
        this.maintenance = maintenance;
        this.nodes = nodes;
        this.home = nodes.get(0);
    }

    /** Whether some unsharded tables have at most {@link #MOST_ROWS} in all. */
    public static boolean isSmall(NodeSession home, List<Placed> tables) {
        String count = "SELECT count(*) FROM (SELECT FROM %s LIMIT %d) counted";
        return tables.stream()
                        .map(Placed::table)
                        .mapToLong(table -> home.number(
                                AsOwner.select(table, count.formatted(table.sql(), MOST_ROWS + 1), "bigint")))
                        .sum()
                <= MOST_ROWS;
    }

    public static void requireSmall(NodeSession home, List<Placed> tables) {
        if (!isSmall(home, tables)) {
            Obstacle.refuseIfAny(
                    "apply the design",
                    List.of(new Obstacle(
                            "New child tables (%s) have over %d rows, and all clients would wait while those went to parents that are spread."
                                    .formatted(
                                            tables.stream()
                                                    .map(child -> child.table().toString())
                                                    .collect(Collectors.joining(", ")),
                                            MOST_ROWS),
                            "Use apply --rekey, which moves the group through the home node while clients go on.")));
        }
    }

    /**
     * Returns how many rows moved. No move of their groups may be unfinished.
     *
     * @param children each after its parent, if that is among them
     */
    public static long run(Maintenance maintenance, List<Placed> children, Progress progress) {
        maintenance.requireOwnershipChecks();
        progress.step("Bringing the rows of child tables to their parents");
        List<Long> moved = new ArrayList<>();
        LockWaits.retry(maintenance.home(), CLIENTS, LockWaits.waitingFor(maintenance.home(), progress), timeout -> {
            String keepClientsOut = "SET LOCAL lock_timeout = %d; LOCK TABLE shardwright.all_shards, shardwright.guard"
                    .formatted(timeout);
            try (NodesTransaction transaction = new NodesTransaction(maintenance.cluster(), keepClientsOut)) {
                ChildJoining joining = new ChildJoining(maintenance, transaction.joinAll());
                joining.place(children, transaction);
                transaction.commit();
                moved.add(joining.rowsMoved);
            }
        });
        maintenance.publish(maintenance.state());
        IndexGroups.settle(maintenance.cluster(), maintenance::node);
        return moved.get(0);
    }

    private void place(List<Placed> children, NodesTransaction transaction) {
        maintenance.requireHeld();
        for (NodeSession node : nodes) {
            node.execute(RowStream.SETTINGS + "; SET LOCAL idle_in_transaction_session_timeout = '30s'");
            children.forEach(child -> node.execute("LOCK TABLE " + child.table().sql()));
            if (node.test("SELECT quiet FROM shardwright.guard")) {
                throw OwnershipLocks.leasesAllowed(node);
            }
        }
        IndexChanges.Facts before = indexFacts();
        ClusterSchema current = ClusterSchema.read(home);
        for (Placed child : children) {
            Group group = maintenance.state().groups().get(child.group().orElseThrow());
            spread(current.table(child.table()), child.parent().orElseThrow(), requireNonNull(group));
        }
        for (Placed child : children) {
            PlacedTables.put(home, child);
            nodes.forEach(node -> WriteGuards.enlist(node, child, child.tokenColumns()));
            nodes.forEach(node -> node.execute(
                    DISTRUST_IDS, child.parent().orElseThrow().parent().sql()));
        }
        IndexChanges indexes = IndexChanges.between(before, indexFacts(), ClusterSchema.read(home), false);
        if (indexes.builds()) {
            nodes.forEach(node ->
                    node.execute(IndexSql.SETTINGS + ";" + indexes.sql() + "SELECT shardwright.refresh_keys()"));
            IndexUpkeep.carry(maintenance.cluster(), nodes, transaction::join);
        }
        long version = home.number("UPDATE shardwright.version SET number = number + 1 RETURNING number");
        nodes.forEach(node -> OwnershipLocks.requireLayout(node, version));
    }

    private IndexChanges.Facts indexFacts() {
        return IndexChanges.Facts.parse(home.row(IndexChanges.QUERY, NodeSession::columns));
    }

    private void spread(Table child, Link link, Group group) {
        List<NodeSession> others = nodes.subList(1, nodes.size());
        LinkValues.dangling(
                home,
                link,
                values -> others.forEach(node -> {
                    LinkValues found = values.foundIn(node, link.parent(), link.parentColumns());
                    if (!found.isEmpty()) {
                        move(child, node, found.heldBy(link.columns()), List.of(child.name()));
                    }
                }));
        String ofNullKey = group.nodeFor(
                Collections.nCopies((group.salted() ? group.tokenFields() : group.fields()).size(), KeyValue.NULL));
        others.stream()
                .filter(node -> node.name().equals(ofNullKey))
                .forEach(node -> move(child, node, LinkValues.lacksParent(link), List.of(child.name(), link.parent())));
    }

    private void move(Table child, NodeSession target, String condition, List<TableName> tablesRead) {
        boolean hasCode = !AsOwner.neededFor(home, tablesRead).isEmpty() || AsOwner.isNeeded(target, child.name());
        rowsMoved += new RowStream(home, target, child)
                .move(condition, tablesRead.stream().map(TableName::sql).toList(), hasCode)
                .rows();
    }
}
