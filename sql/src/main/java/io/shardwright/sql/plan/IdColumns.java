package io.shardwright.sql.plan;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Columns whose values name one row of a sharded table, among those of all nodes.
 *
 * @param table a partitioned table is named by its root
 * @param types for each column, the widest type that agrees with its own
 */
public record IdColumns(TableName table, List<String> names, List<KeyType> types) {
    public IdColumns {
        names = List.copyOf(names);
        types = List.copyOf(types);
    }

    /** Empty if only PostgreSQL can compare values of these columns. */
    public static Optional<IdColumns> of(Table table, List<String> names) {
        List<KeyType> types = new ArrayList<>();
        for (String name : names) {
            table.column(name)
                    .filter(column ->
                            column.collation().map(Collation::deterministic).orElse(true))
                    .flatMap(Column::keyType)
                    .ifPresent(type -> types.add(type.widest()));
        }
        return types.size() == names.size() ? Optional.of(new IdColumns(table.name(), names, types)) : Optional.empty();
    }

    /** The same as {@link #referredTo}, where new rows cannot be placed without them. */
    public static IdColumns parentIn(Link link, PlanningContext context) {
        return referredTo(link, context)
                .orElseThrow(() -> ShardwrightException.refusal(
                        "The parents of new rows of %s cannot be found, since %s and their own %s differ in type."
                                .formatted(
                                        link.child(),
                                        String.join(", ", link.columns()),
                                        String.join(", ", link.parentColumns())),
                        "Give the columns of both tables the same type."));
    }

    /** The columns that a link refers to. Empty unless the child's values are values of their types. */
    public static Optional<IdColumns> referredTo(Link link, PlanningContext context) {
        Optional<List<KeyType>> given = context.schema()
                .table(link.child())
                .flatMap(child -> of(child, link.columns()))
                .map(IdColumns::types);
        return context.schema()
                .table(link.parent())
                .flatMap(parent -> of(parent, link.parentColumns()))
                .filter(id -> given.equals(Optional.of(id.types)));
    }
}
