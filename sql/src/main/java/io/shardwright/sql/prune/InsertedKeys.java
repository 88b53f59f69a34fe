package io.shardwright.sql.prune;

import io.shardwright.core.schema.Column;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds what a statement says of some columns of the rows that it inserts. */
public record InsertedKeys(Bindings bindings, Restrictions restrictions) {
    /** One condition for each row of VALUES, or one for all the rows of a query. */
    public List<ColumnCondition> rows(Insertion insertion, List<String> columns) {
        int count = insertion.query() == null ? insertion.rows().size() : 1;
        List<List<ColumnCondition>> terms = new ArrayList<>();
        for (int row = 0; row < count; row++) {
            terms.add(new ArrayList<>());
        }
        for (int field = 0; field < columns.size(); field++) {
            Column column =
                    insertion.target().table().column(columns.get(field)).orElse(null);
            if (column == null || column.keyType().isEmpty() || column.generated()) {
                continue;
            }
            int position = insertion.valuePosition(column);
            ColumnCondition byDefault = byDefault(insertion, column, field);
            Block query = insertion.query();
            for (int row = 0; row < count; row++) {
                Expression value =
                        query == null ? Insertion.value(insertion.rows().get(row), position) : null;
                if (value != null) {
                    terms.get(row).add(given(value, bindings.field(value), column, field));
                } else {
                    terms.get(row)
                            .add(query == null || position < 0 ? byDefault : selected(query, position, column, field));
                }
            }
        }
        return terms.stream().map(ColumnCondition::and).toList();
    }

    private static ColumnCondition byDefault(Insertion insertion, Column column, int field) {
        return Insertion.defaultOf(insertion.target(), column)
                .map(sql -> assigned(Parser.parseExpression(sql), column, field, true))
                .orElse(new ColumnCondition.IsNull(field));
    }

    private ColumnCondition selected(Block query, int position, Column column, int field) {
        if (position >= query.outputs().size() || query.hasGroupingSets()) {
            return ColumnCondition.ANY;
        }
        Output output = query.outputs().get(position);
        return given(output.expression(), output.field(), column, field);
    }

    private ColumnCondition given(@Nullable Expression value, @Nullable Field source, Column column, int field) {
        if (source != null) {
            return column.notNull() && isStoredUnchanged(source, column)
                    ? restrictions.unlessNull(source, field)
                    : ColumnCondition.ANY;
        }
        return value != null && bindings.referencesIn(value).isEmpty()
                ? assigned(value, column, field, false)
                : ColumnCondition.ANY;
    }

    /** Whether a field's values keep their key values when they are assigned to a column. */
    public static boolean isStoredUnchanged(Field field, Column column) {
        return field.keyType().isPresent()
                && column.keyType().filter(field.keyType().get()::agreesWith).isPresent()
                && (column.typeModifier() < 0
                        || column.typeModifier() == field.column().orElseThrow().typeModifier());
    }

    private static ColumnCondition assigned(Expression value, Column column, int field, boolean fixed) {
        return new ColumnCondition.Test(
                field, ColumnCondition.Comparison.EQUAL, new Operand(value, column, Operand.Use.ASSIGNED, fixed));
    }
}
