package io.shardwright.sql.route;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.syntax.Statement;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Why a statement needs several nodes, as far as its text tells. The components' names are stored as JSON.
 *
 * @param key the first column of the table's shard key
 * @param column the one that the cause speaks of, or else empty
 */
public record Scatter(Cause cause, String table, String key, String column) {
    /** Of several, the earliest is the one to mend first. */
    public enum Cause {
        /** The table is joined by the column to rows that may be on another node. */
        JOIN,
        /** Its rows are picked by the column, which has no global index. */
        OTHER_COLUMN,
        /** Nothing picks its rows by an equality. */
        NO_KEY,
        /** A global index on the column finds its rows, and they are on several nodes. */
        INDEXED,
        /** Its rows are picked or inserted by key, and by more than one. */
        SEVERAL_KEYS
    }

    /** Empty if the statement itself names no sharded table. */
    public static Optional<Scatter> of(Statement statement, PlanningContext context) {
        Footprint footprint = Footprint.of(statement, context.schema(), context.searchPath());
        return IntStream.range(0, footprint.accesses().size())
                .mapToObj(access -> ofAccess(footprint, access, context))
                .flatMap(Optional::stream)
                .min(Comparator.comparing(Scatter::cause));
    }

    private static Optional<Scatter> ofAccess(Footprint footprint, int index, PlanningContext context) {
        Footprint.Access access = footprint.accesses().get(index);
        if (!(context.layout().distribution(access.table()) instanceof Distribution.Sharded sharded)) {
            return Optional.empty();
        }
        String name = access.table().toString();
        String key = sharded.decidingColumns().get(0);
        if (access.kind() == Footprint.Kind.INSERT || picks(access, key)) {
            return Optional.of(new Scatter(Cause.SEVERAL_KEYS, name, key, ""));
        }
        Table table = context.schema().table(access.table()).orElseThrow();
        List<String> picking = table.columnNames().stream()
                .filter(column -> picks(access, column))
                .sorted(Comparator.comparing(column -> !isUnique(table, column)))
                .toList();
        Optional<String> indexed = context.layout().indexesOf(access.table()).stream()
                .map(found -> found.source().terms().get(0))
                .map(GlobalIndex.Term::text)
                .filter(picking::contains)
                .findFirst();
        return indexed.map(column -> new Scatter(Cause.INDEXED, name, key, column))
                .or(() ->
                        picking.stream().findFirst().map(column -> new Scatter(Cause.OTHER_COLUMN, name, key, column)))
                .or(() -> joinedApart(footprint, index, key, context)
                        .map(column -> new Scatter(Cause.JOIN, name, key, column)))
                .or(() -> Optional.of(new Scatter(Cause.NO_KEY, name, key, "")));
    }

    /** A column other than its key and those of its links, by which an access is joined to another sharded table. */
    private static Optional<String> joinedApart(Footprint footprint, int index, String key, PlanningContext context) {
        List<String> columns = footprint.joins().stream()
                .filter(join -> join.leftAccess() == index || join.rightAccess() == index)
                .filter(join -> IntStream.of(join.leftAccess(), join.rightAccess())
                        .mapToObj(side -> footprint.accesses().get(side).table())
                        .allMatch(context.layout().shardedTables()::containsKey))
                .map(join -> join.leftAccess() == index ? join.leftColumn() : join.rightColumn())
                .toList();
        Table table =
                context.schema().table(footprint.accesses().get(index).table()).orElseThrow();
        boolean linked = context.layout().links().stream()
                .anyMatch(link -> (link.child().equals(table.name()) && columns.containsAll(link.columns()))
                        || (link.parent().equals(table.name()) && columns.containsAll(link.parentColumns())));
        return columns.contains(key) || linked
                ? Optional.empty()
                : columns.stream().findFirst();
    }

    private static boolean isUnique(Table table, String column) {
        return table.uniqueIndexes().stream().anyMatch(index -> index.columns().equals(List.of(column)));
    }

    private static boolean picks(Footprint.Access access, String column) {
        return listsValues(access.condition(List.of(column)));
    }

    private static boolean listsValues(ColumnCondition condition) {
        if (condition instanceof ColumnCondition.And and) {
            return and.terms().stream().anyMatch(Scatter::listsValues);
        } else if (condition instanceof ColumnCondition.Or or) {
            return or.terms().stream().allMatch(Scatter::listsValues);
        }
        return condition instanceof ColumnCondition.Test test
                && (test.comparison() == ColumnCondition.Comparison.EQUAL
                        || test.comparison() == ColumnCondition.Comparison.IN_ARRAY);
    }
}
