package io.shardwright.sql.route;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the unique keys by which an ON CONFLICT can meet a row on another node than that of the new row. */
public final class Arbiters {
    private Arbiters() {}

    /** Their names; none if the block has no ON CONFLICT. */
    public static Set<String> acrossNodes(Block write, PlanningContext context) {
        Dml.OnConflict conflict = write.core() instanceof Dml.Insert insert ? insert.onConflict() : null;
        WriteTarget target = WriteTarget.of(write).orElse(null);
        if (conflict == null
                || target == null
                || !(context.distribution(target.table()) instanceof Distribution.Sharded sharded)) {
            return Set.of();
        }
        Table table = target.table();
        Table root = context.schema().root(table);
        Insertion insertion = Insertion.of(write, target).get(0);
        // The errors name a partition's index as its root does.
        return root.uniqueIndexes().stream()
                .filter(index -> arbitrates(conflict, target, index))
                .filter(index -> isGlobal(root, index, context) || hasGivenId(insertion, index, sharded))
                .map(UniqueIndex::name)
                .collect(Collectors.toSet());
    }

    /** For a statement that has met such a row, and whose rows cannot be sent to nodes one by one. */
    public static ShardwrightException refusal() {
        return ShardwrightException.refusal(
                "a row conflicts with one on another node, which ON CONFLICT cannot act on inside WITH, under a BEFORE trigger or policy that uses"
                        + " sharded tables, or while it changes the conflicting column of several rows",
                "Update that row by a statement of its own, and insert the others.");
    }

    private static boolean arbitrates(Dml.OnConflict conflict, WriteTarget target, UniqueIndex index) {
        if (conflict.constraint() != null) {
            return target.table().uniqueIndexes().stream()
                    .anyMatch(own -> own.name().equals(conflict.constraint())
                            && own.columns().equals(index.columns()));
        }
        List<Expression> elements = conflict.target().items();
        Set<String> columns = elements.stream()
                .flatMap(element -> element instanceof Expression.ColumnRef column
                        ? target.columnNamed(column.name().simple()).stream()
                        : Stream.empty())
                .map(Column::name)
                .collect(Collectors.toSet());
        boolean hasExpressions = !elements.stream().allMatch(Expression.ColumnRef.class::isInstance);
        return elements.isEmpty()
                || (columns.equals(Set.copyOf(index.columns()))
                        && hasExpressions != index.expressions().isEmpty());
    }

    private static boolean isGlobal(Table root, UniqueIndex index, PlanningContext context) {
        return context.layout().indexesOf(root.name()).stream()
                .anyMatch(global ->
                        global.unique() && global.source().localIndex().equals(index.name()));
    }

    private static boolean hasGivenId(Insertion insertion, UniqueIndex index, Distribution.Sharded sharded) {
        List<String> key = sharded.decidingColumns();
        return !index.columns().containsAll(key)
                && index.columns().stream()
                        .flatMap(name -> insertion.target().table().column(name).stream())
                        .anyMatch(column -> column.isGeneratedId() && insertion.valuePosition(column) >= 0);
    }
}
