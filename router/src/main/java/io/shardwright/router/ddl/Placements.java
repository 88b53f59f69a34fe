package io.shardwright.router.ddl;

import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.cluster.migration.PlacementCheck;
import io.shardwright.cluster.migration.PlacementChoice;
import io.shardwright.cluster.migration.PlacementRequest;
import io.shardwright.cluster.migration.RowTransfer;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.index.IndexWrites;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.ddl.TableChange;
import io.shardwright.sql.plan.PlanningContext;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Decides where the tables of a client's migration go, so that it needs no operator. A small table that gets a foreign key
 * to a sharded one joins its group, and a small table that a distributed one comes to refer to becomes a reference table.
 * A table that cannot go there stays as it is, which is slower but as right.
 */
public final class Placements {
    /** The errors by which a node says that it cannot have a table or one of its rows. */
    private static final Set<String> OBSTACLES = Set.of("0A000", "42501", "23514");

    private final Transaction transaction;
    private final SchemaView schema;
    private final Placer placer;
    private final Set<TableName> chosen;
    private final Set<TableName> inferred;

    public Placements(IndexWrites indexes, SharedSchema shared, Settings settings, SchemaChange change) {
        this.transaction = indexes.transaction();
        this.schema = indexes.schema();
        this.placer = new Placer(indexes, shared, settings, change);
        this.chosen = change.chosenPlacements;
        this.inferred = change.inferredPlacements;
    }

    /** Precedes the planning of a statement, and puts in place the rows that it will need. */
    public void before(TableChange change) {
        List<TableName> lookups = change.referenced().stream()
                .filter(table -> placer.placement(table).isEmpty())
                .toList();
        if (lookups.isEmpty()
                && change.unplaced().isEmpty()
                && change.attached().isEmpty()) {
            return;
        }
        placer.begin();
        lookups.forEach(this::makeLookup);
        change.unplaced().forEach(this::releaseIfSmall);
        change.attached().ifPresent(partition -> {
            requireNoChildren(partition.table());
            requireNoParents(partition);
            placer.prepareToAttach(partition.table(), partition.root());
        });
    }

    /**
     * Precedes a statement that may call a procedure of {@link PlacementRequest}.
     *
     * @param changesSchema whether the statement does so anyway
     */
    public void expectRequests(boolean changesSchema) {
        if (!changesSchema) {
            placer.begin();
        }
        home().run(PlacementRequest.OPEN);
    }

    /** Follows such a statement. */
    public void followRequests() {
        schema.refresh();
        for (PlacementRequest request : PlacementRequest.parse(home().selectValue(PlacementRequest.TAKE))) {
            if (request.kind() != PlacementRequest.Kind.NEW_COPIES) {
                follow(request);
            } else if (layout().referenceTables().contains(request.table())) {
                placer.renewCopies(request.table());
            }
        }
    }

    /** Follows a statement that has changed the schema. */
    public void after(TableChange change, PlanningContext before) {
        PlanningContext now = schema.refresh();
        if (!schema.snapshot().isBehindCatalog()) {
            PlacementCheck.requireLinks(before.layout(), now.schema(), now.layout());
        }
        if (!change.dropsTables() && change.detached().isEmpty()) {
            PlacementCheck.requirePartitions(before.schema(), now.schema(), now.layout());
        }
        change.attached().ifPresent(partition -> placer.attached(partition.table(), partition.root()));
        change.detached().ifPresent(partition -> {
            requireNoParents(partition);
            placer.detached(partition.table(), partition.root());
        });
        if (!change.mayAddForeignKeys()) {
            return;
        }
        for (Table table : now.schema().tables()) {
            List<ForeignKey> earlier =
                    before.schema().table(table.name()).map(Table::foreignKeys).orElse(List.of());
            List<ForeignKey> added = table.foreignKeys().stream()
                    .filter(key -> !earlier.contains(key))
                    .toList();
            if (added.stream().anyMatch(key -> layout().shardedTables().containsKey(key.target()))) {
                join(table.name());
            }
            if (placer.placement(table.name()).isPresent()) {
                added.stream()
                        .map(ForeignKey::target)
                        .filter(target -> !change.referenced().contains(target))
                        .forEach(this::makeLookup);
            }
        }
    }

    /** Makes a table a reference table if it is unsharded, small and can be one. The statement must change the schema. */
    public void makeLookup(TableName name) {
        if (placer.placement(name).isPresent()
                || !isFree(name)
                || targets(name).stream().anyMatch(layout().shardedTables()::containsKey)) {
            return;
        }
        if (tryTo(name, () -> {
            requireSmall(name, placer.measure(name, List.of()));
            placer.place(Placer.reference(name));
        })) {
            inferred.add(name);
            tell(name + " is now a reference table");
            targets(name).forEach(this::makeLookup);
        }
    }

    private void join(TableName name) {
        Optional<Placed> present = placer.placement(name);
        if (!isFree(name)
                || (present.isPresent()
                        && !(inferred.contains(name) && children(name).isEmpty()))) {
            return;
        }
        for (Placed choice : PlacementChoice.of(table(name), layout())) {
            if (isAlready(choice)) {
                return;
            }
            if (tryTo(name, () -> join(choice))) {
                inferred.add(name);
                tell(name + " is now sharded in group " + choice.group().orElseThrow()
                        + choice.parent()
                                .map(link -> ", with its parent " + link.parent())
                                .orElse(", by " + String.join(", ", choice.keyColumns())));
                targets(name).forEach(this::makeLookup);
                schema.context().schema().tables().stream()
                        .map(Table::name)
                        .filter(other -> !other.equals(name) && targets(other).contains(name))
                        .forEach(this::join);
                return;
            }
        }
    }

    private void join(Placed choice) {
        TableName name = choice.table();
        RowTransfer.Size size = placer.measure(name, choice.decidingColumns());
        requireSmall(name, size);
        if (size.nulls() > 0) {
            throw ShardwrightException.refusal(
                    "Some of its rows have no " + String.join(" or ", choice.decidingColumns()) + ".",
                    "To shard it all the same, call shardwright.shard_by_key or shardwright.shard_with_parent.");
        }
        replace(name, Optional.of(choice));
    }

    private void follow(PlacementRequest request) {
        TableName name = request.table();
        if (!isPlaceable(name)) {
            throw ShardwrightException.badInput(
                    name + " is a partition, is temporary or is no table.", "Name a table. Its partitions follow it.");
        }
        chosen.add(name);
        Optional<Placed> wanted = request.placement(schema.context().schema(), layout());
        if (!wanted.map(this::isAlready).orElse(placer.placement(name).isEmpty())) {
            requireNoChildren(name);
            replace(name, wanted);
            wanted.ifPresent(any -> targets(name).forEach(this::makeLookup));
        }
    }

    private void replace(TableName name, Optional<Placed> wanted) {
        if (placer.placement(name).isPresent()) {
            placer.release(name);
        }
        wanted.ifPresent(placer::place);
    }

    /** If the table stays, the statement that takes its placement away is refused. */
    private void releaseIfSmall(TableName name) {
        children(name).forEach(this::releaseIfSmall);
        if (layout().shardedTables().containsKey(name) && children(name).isEmpty()) {
            RowTransfer.Size size = placer.measure(name, List.of());
            if (layout().ancestry(name).isChild() ? size.isSmall() : size.rows() == 0) {
                placer.release(name);
                tell(name + " is now unsharded");
            }
        }
    }

    /** Undoes the work and tells the client why, if it meets an obstacle. Says whether it is done. */
    private boolean tryTo(TableName table, Runnable work) {
        String obstacle;
        try {
            return transaction.attempt(() -> {
                work.run();
                return true;
            });
        } catch (ShardwrightException e) {
            if (e.state() != SqlState.FEATURE_NOT_SUPPORTED) {
                throw e;
            }
            obstacle = e.withRemedy();
        } catch (SqlError e) {
            if (!OBSTACLES.contains(e.state())) {
                throw e;
            }
            obstacle = e.field(SqlError.MESSAGE) + " " + e.field(SqlError.HINT);
        }
        schema.refresh();
        tell(table + " stays where it is. " + obstacle);
        return false;
    }

    private static void requireSmall(TableName name, RowTransfer.Size size) {
        if (!size.isSmall()) {
            throw ShardwrightException.refusal(
                    "It is too large to be placed in passing.",
                    "Name %s in the design, and run shardwright apply.".formatted(name));
        }
    }

    private void requireNoChildren(TableName name) {
        children(name).stream().findFirst().ifPresent(child -> {
            throw ShardwrightException.refusal(
                    "%s cannot be placed in another way while it is the parent of %s.".formatted(name, child),
                    "First call shardwright.make_unsharded for its child tables, and place them again afterwards.");
        });
    }

    /** Rows that come or go with a partition would not take their children along. */
    private void requireNoParents(TableChange.Partition partition) {
        for (TableName child : children(partition.root())) {
            if (placer.mayHaveRows(partition.table()) && placer.mayHaveRows(child)) {
                throw ShardwrightException.refusal(
                        "Rows of %s may be the parents of rows of %s.".formatted(partition.table(), child),
                        "Move them with INSERT and DELETE, and attach or detach the partition when it has been truncated.");
            }
        }
    }

    private boolean isAlready(Placed wanted) {
        return placer.placement(wanted.table())
                .filter(present -> present.withSalt(List.of()).equals(wanted))
                .isPresent();
    }

    private boolean isFree(TableName name) {
        return !chosen.contains(name) && isPlaceable(name);
    }

    private boolean isPlaceable(TableName name) {
        return schema.context()
                .schema()
                .table(name)
                .filter(table -> table.isTable() && !table.partition() && !table.temporary())
                .isPresent();
    }

    private List<TableName> targets(TableName name) {
        return table(name).foreignKeys().stream().map(ForeignKey::target).toList();
    }

    private List<TableName> children(TableName parent) {
        return layout().shardedTables().values().stream()
                .flatMap(table -> table.parent().stream())
                .filter(link -> link.parent().equals(parent))
                .map(Link::child)
                .toList();
    }

    private Table table(TableName name) {
        return schema.context().schema().table(name).orElseThrow();
    }

    private Layout layout() {
        return schema.context().layout();
    }

    private void tell(String notice) {
        home().run("DO " + Quoting.literal("BEGIN RAISE NOTICE USING MESSAGE = " + Quoting.literal(notice) + "; END"));
    }

    private NodeConnection home() {
        return transaction.joinForSchema(transaction.home(), true);
    }
}
