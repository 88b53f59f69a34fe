package io.shardwright.router.ddl;

import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.index.PartitionEntries;
import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.migration.PlacementCheck;
import io.shardwright.cluster.migration.PlacementSql;
import io.shardwright.cluster.migration.RowTransfer;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.index.IndexWrites;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.plan.PlanningContext;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Changes where a table's rows are, within a client's transaction. The table is locked on every node until the commit,
 * which makes the change known to the routers as it does any other change of the schema.
 */
final class Placer {
    /** To the indexes and links, a new placement is like a statement that defines all of a table's keys anew. */
    private static final ClientStatement CHANGES_ALL_KEYS = ClientStatement.of("UNIQUE REFERENCES");

    private final Transaction transaction;
    private final SchemaView schema;
    private final OwnershipCheck ownership;
    private final IndexWrites indexes;
    private final SharedSchema shared;
    private final Settings settings;
    private final SchemaChange change;

    Placer(IndexWrites indexes, SharedSchema shared, Settings settings, SchemaChange change) {
        this.transaction = indexes.transaction();
        this.schema = indexes.schema();
        this.ownership = indexes.ownership();
        this.indexes = indexes;
        this.shared = shared;
        this.settings = settings;
        this.change = change;
    }

    /** Precedes all else, unless the statement has changed the schema already. It may have the statement start again. */
    void begin() {
        NodeConnection home = transaction.joinForSchema(transaction.home(), true);
        change.note();
        change.takeNextVersion(home);
        ownership.verify(schema.context().layout().nodes());
        schema.refresh();
    }

    /** Empty for an unsharded table, and for a partition. */
    Optional<Placed> placement(TableName table) {
        Layout layout = schema.context().layout();
        ShardedTable sharded = layout.shardedTables().get(table);
        return sharded != null
                ? Optional.of(new Placed(
                        table,
                        Optional.of(sharded.group()),
                        sharded.keyColumns(),
                        sharded.saltColumns(),
                        false,
                        sharded.parent()))
                : Optional.of(reference(table))
                        .filter(any -> layout.referenceTables().contains(table));
    }

    static Placed reference(TableName table) {
        return new Placed(table, Optional.empty(), List.of(), false);
    }

    /** The size of all of a table's rows together. */
    RowTransfer.Size measure(TableName table, List<String> columns) {
        Layout layout = schema.context().layout();
        return (layout.shardedTables().containsKey(table) ? layout.nodes() : List.of(layout.home()))
                .stream()
                        .map(node -> rows().measure(node, table, columns))
                        .reduce(RowTransfer.Size::plus)
                        .orElseThrow();
    }

    /** Places an unsharded table, and sends its rows to their nodes. */
    void place(Placed wanted) {
        PlanningContext context = schema.context();
        Placed approved = PlacementCheck.approve(wanted, context.schema(), context.layout());
        redefine(PlacementSql.place(approved), () -> send(wanted.table(), wanted.table()));
    }

    /** Makes a table without child tables an unsharded one, and brings its rows to the home node. */
    void release(TableName table) {
        boolean sharded = schema.context().layout().shardedTables().containsKey(table);
        redefine(PlacementSql.release(table), () -> {
            if (sharded) {
                rows().gather(table);
            } else {
                rows().dropCopies(table);
                indexes.define(rows().enablingSql(table));
            }
        });
    }

    void renewCopies(TableName table) {
        lockFor(PlacementSql.lock(table));
        rows().copy(table);
    }

    /**
     * Leaves a table unsharded, but with its rows where they belong once it is a partition of the root. Nothing but the
     * ATTACH may follow.
     */
    void prepareToAttach(TableName table, TableName root) {
        Optional<Placed> present = placement(table);
        if (present.isPresent() && present.equals(placement(root).map(model -> like(model, table)))) {
            redefine(PlacementSql.release(table), () -> {});
            return;
        } else if (present.isPresent()) {
            release(table);
        }
        lockFor(PlacementSql.lock(table));
        send(table, root);
    }

    /** Enters a new partition's rows into its root's global indexes, and checks their ids. */
    void attached(TableName partition, TableName root) {
        noteRows(partition, root, global -> PartitionEntries.added(global, root, partition));
    }

    /** Gives a former partition the placement of its root. Its rows are in place. */
    void detached(TableName partition, TableName root) {
        noteRows(partition, root, global -> PartitionEntries.removed(global, partition));
        redefine(PlacementSql.place(like(placement(root).orElseThrow(), partition)), () -> {});
    }

    boolean mayHaveRows(TableName table) {
        return rows().mayHaveRows(table);
    }

    private void noteRows(TableName partition, TableName root, Function<List<GlobalIndex>, String> sql) {
        Layout layout = schema.context().layout();
        if (layout.shardedTables().containsKey(root) && mayHaveRows(partition)) {
            indexes.define(sql.apply(layout.indexesOf(root)));
            indexes.drain();
        }
    }

    private static Placed like(Placed model, TableName table) {
        return new Placed(
                table,
                model.group(),
                model.keyColumns(),
                model.saltColumns(),
                false,
                model.parent().map(link -> new Link(table, link.columns(), link.parent(), link.parentColumns())));
    }

    /** Sends the home node's rows of a table to where the model has its own. */
    private void send(TableName table, TableName model) {
        Distribution distribution = schema.context().layout().distribution(model);
        if (distribution instanceof Distribution.Sharded) {
            rows().spread(table, model);
        } else if (distribution instanceof Distribution.Reference) {
            rows().copy(table);
        }
    }

    private void redefine(String sql, Runnable moveRows) {
        IndexDdl following =
                new IndexDdl(indexes, CHANGES_ALL_KEYS, transaction.joinForSchema(transaction.home(), true));
        lockFor(sql);
        schema.changedEverywhere();
        schema.refresh();
        moveRows.run();
        following.follow();
        transaction.joinForSchema(transaction.home(), true).run(NodeRules.REFRESH);
    }

    private void lockFor(String sql) {
        List<NodeConnection> nodes = schema.context().layout().nodes().stream()
                .map(node -> transaction.joinForSchema(node, true))
                .toList();
        LockRetry retry = new LockRetry(
                shared, indexes.connections(), nodes, settings.timeLimits().lock());
        retry.run(
                () -> {
                    retry.lockAhead();
                    indexes.define(sql);
                    return sql;
                },
                ownership::forget);
    }

    private RowTransfer rows() {
        return new RowTransfer(
                schema.context().layout().nodes(),
                (node, payload) -> indexes.call(node, RowTransfer.FUNCTION, payload));
    }
}
