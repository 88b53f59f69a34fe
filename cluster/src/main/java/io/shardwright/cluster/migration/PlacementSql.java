package io.shardwright.cluster.migration;

import static io.shardwright.core.text.Quoting.literal;
import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.util.List;

/** The statements by which every node, as the router's role, gives a table a placement or takes it away. They move no row. */
public final class PlacementSql {
    private PlacementSql() {}

    public static String lock(TableName table) {
        return "LOCK TABLE " + table.sql() + ";";
    }

    /** For an unsharded table. */
    public static String place(Placed placed) {
        String table = relation(placed.table());
        String group = placed.group().map(Quoting::literal).orElse("NULL");
        String columns = array(placed.tokenColumns());
        String parent = placed.parent()
                .map(link -> "SELECT shardwright.set_parent(%s, %s, %s, %s);"
                        .formatted(table, array(link.columns()), relation(link.parent()), array(link.parentColumns())))
                .orElse("");
        String entry = """
                INSERT INTO shardwright.placed_table
                SELECT %1$s, %1$s, %2$s, shardwright.column_numbers(%1$s, %3$s), %3$s, false, %4$d WHERE shardwright.is_home();
                """.formatted(table, group, columns, placed.saltColumns().size());
        String rules = placed.isReference()
                ? "SELECT shardwright.replicate(%s);".formatted(table)
                : "SELECT shardwright.shard(%s, %s, %s);".formatted(table, group, columns);
        return lock(placed.table()) + forget(placed.table()) + parent + entry + rules;
    }

    public static String release(TableName table) {
        return lock(table) + forget(table) + "SELECT shardwright.release(%s);".formatted(relation(table));
    }

    private static String forget(TableName table) {
        return """
                DELETE FROM shardwright.placed_table WHERE relation = %1$s;
                DELETE FROM shardwright.placing_link WHERE child = %1$s;
                """.formatted(relation(table));
    }

    private static String relation(TableName table) {
        return literal(table.sql()) + "::regclass";
    }

    private static String array(List<String> names) {
        return names.stream().map(Quoting::literal).collect(joining(", ", "ARRAY[", "]::text[]"));
    }
}
