package io.shardwright.sql.bind;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.QueryBody;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The rows that an INSERT, or one INSERT action of a MERGE, adds.
 *
 * @param listed the names of the columns that it gives, which it need not spell out
 * @param rows the rows of a plain VALUES, or one empty row for DEFAULT VALUES; none if there is a query
 */
public record Insertion(
        WriteTarget target,
        Clause<Dml.TargetColumn> columns,
        List<String> listed,
        Dml.Overriding overriding,
        List<List<Expression>> rows,
        @Nullable Block query) {

    public static List<Insertion> of(Block write, WriteTarget target) {
        List<Insertion> insertions = new ArrayList<>();
        if (write.core() instanceof Dml.Insert insert) {
            Block source = write.branches().isEmpty() ? null : write.branches().get(0);
            List<List<Expression>> rows = source == null ? List.of(List.of()) : plainRows(source);
            insertions.add(of(target, insert.columns(), insert.overriding(), rows, rows.isEmpty() ? source : null));
        } else if (write.core() instanceof Dml.Merge merge) {
            for (Dml.MergeWhen when : merge.whens()) {
                if (when.action() == Dml.MergeAction.INSERT) {
                    List<Expression> row =
                            when.values() == null ? List.of() : when.values().values();
                    insertions.add(of(target, when.columns(), when.overriding(), List.of(row), null));
                }
            }
        }
        return insertions;
    }

    private static Insertion of(
            WriteTarget target,
            Clause<Dml.TargetColumn> columns,
            Dml.Overriding overriding,
            List<List<Expression>> rows,
            @Nullable Block query) {
        long width = query == null
                ? rows.get(0).size()
                : query.isOpen() ? Long.MAX_VALUE : query.outputs().size();
        List<String> listed = columns.isPresent()
                ? columns.items().stream().map(Dml.TargetColumn::name).toList()
                : target.named().table().columnNames().stream().limit(width).toList();
        return new Insertion(target, columns, listed, overriding, rows, query);
    }

    private static List<List<Expression>> plainRows(Block source) {
        if (!(source.core() instanceof QueryBody.Values values)
                || source.isOpen()
                || source.with().isPresent()
                || source.isLimited()
                || !source.orderBy().isEmpty()) {
            return List.of();
        }
        return values.rows().stream().map(QueryBody.ValuesRow::values).toList();
    }

    /** Where a column of the table is among those listed, or -1 if it is not. */
    public int position(Column column) {
        return target.nameOf(column.name()).map(listed::indexOf).orElse(-1);
    }

    /** Where the values that a column gets are in each row, or -1 if it always gets its default. */
    public int valuePosition(Column column) {
        boolean ignored = overriding == Dml.Overriding.USER_VALUE && column.identity() != Column.Identity.NONE;
        return ignored ? -1 : position(column);
    }

    /** The value at a position of a row, or null for the default. */
    public static @Nullable Expression value(List<Expression> row, int position) {
        return position < 0 || position >= row.size() || isDefault(row.get(position)) ? null : row.get(position);
    }

    /** The table's columns that decide a new row's node. */
    public List<Column> placingColumns(Distribution.Sharded sharded) {
        return sharded.decidingColumns().stream()
                .map(name -> target.table().column(name).orElseThrow())
                .toList();
    }

    public static boolean isDefault(Expression value) {
        return value.isSpecial("default");
    }

    /** The table's columns that get their default in at least one row. */
    public List<Column> defaulted() {
        return target.table().columns().stream()
                .filter(column -> {
                    int position = valuePosition(column);
                    return !column.generated()
                            && (position < 0 || rows.stream().anyMatch(row -> value(row, position) == null));
                })
                .toList();
    }

    /** The expression that gives a column of the target's table its default, unless that is NULL. */
    public static Optional<String> defaultOf(WriteTarget target, Column column) {
        return target.defaultHolder(column.name()).defaultSql();
    }
}
