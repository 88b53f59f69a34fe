package io.shardwright.sql.bind;

import io.shardwright.core.schema.Column;
import io.shardwright.sql.syntax.Expression;
import org.jspecify.annotations.Nullable;

/**
 * One column of a block's result.
 *
 * @param expression null if it comes from a star, VALUES or a set operation
 * @param field the field whose values it has, if it is a plain column
 * @param column a table's column that has its type and collation, if they are known
 */
public record Output(
        String name,
        @Nullable Expression expression,
        @Nullable Field field,
        @Nullable Column column) {
    static Output of(String name, @Nullable Expression expression, @Nullable Field field) {
        Column column = field == null ? null : field.column().orElse(null);
        if (column != null && expression instanceof Expression.Cast cast) {
            Column recast = Column.of(name, cast.type().name().simple());
            column = column.collation().map(recast::withCollation).orElse(recast);
        }
        return new Output(name, expression, field, column);
    }
}
