package io.shardwright.sql.planner.analysis;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Column;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Gives values the types of the columns that they are assigned to, before the assignment itself. */
public final class Casts {
    private static final Set<String> TIMES = Set.of("date", "timestamp", "timestamptz");

    private Casts() {}

    /** The type's modifier is left to the assignment, which raises an error where a cast would cut the value short. */
    public static String to(Column column, String sql) {
        return "CAST(" + sql + " AS "
                + (column.typeModifier() < 0 ? column.type() : Quoting.identifier(column.baseType())) + ")";
    }

    /** The key that a value is stored as. */
    public static String toKey(Column column, String sql) {
        String stored = "CAST(" + sql + " AS " + column.type() + ")";
        String base = column.keyType().orElseThrow().sqlName();
        return KeyType.named(column.type()).isPresent() ? stored : "CAST(" + stored + " AS " + base + ")";
    }

    /** A value whose text form the column reads back unchanged, whatever {@code DateStyle} is. */
    public static String toPortable(Column column, String sql) {
        return TIMES.contains(column.baseType())
                ? "pg_catalog.to_json(" + to(column, sql) + ") OPERATOR(pg_catalog.#>>) '{}'"
                : to(column, sql);
    }

    /** The table's columns that an insertion lists, in its order. */
    public static List<Column> listed(Insertion insertion) {
        if (insertion.columns().items().stream().anyMatch(Dml.TargetColumn::partial)) {
            throw ShardwrightException.refusal(
                    "An INSERT of single elements or fields of a column cannot compute its rows on another node.",
                    "Insert the whole array or row value.");
        }
        return insertion.listed().stream()
                .map(name -> insertion.target().columnNamed(name).orElseThrow())
                .toList();
    }

    /** Types the bare strings and NULLs that an INSERT's query selects, so that it can become a subquery. */
    public static void typeLiterals(Insertion insertion, Block query, Edits edits) {
        List<Output> outputs = query.outputs();
        List<Column> columns = listed(insertion);
        for (int index = 0; index < outputs.size(); index++) {
            type(outputs.get(index).expression(), columns.get(index), query, edits);
        }
        // After a star of unknown width, positions count from the end.
        for (int back = 1; query.isOpen() && back <= query.items().size(); back++) {
            Expression item = query.items().get(query.items().size() - back).expression();
            if (Bindings.isStar(item)) {
                break;
            }
            type(item, columns.get(columns.size() - back), query, edits);
        }
    }

    private static void type(@Nullable Expression item, Column column, Block query, Edits edits) {
        if (item != null && Shipping.isUntyped(item)) {
            edits.replace(item.span(), to(column, item.span().of(query.text())));
        }
    }
}
