package io.shardwright.cluster.metadata;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterators;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Some values of the columns at one end of a link, read on one node so that another can look for the other end.
 *
 * @param types of the columns, as SQL
 */
public record LinkValues(List<String> types, List<List<String>> rows) {
    private static final int BATCH = 5_000;

    private static final String TYPES = """
            SELECT format_type(shardwright.base_type(atttypid), -1)
            FROM unnest(?::text[]) WITH ORDINALITY wanted (name, place)
            JOIN pg_attribute ON attrelid = ?::regclass AND attname = name ORDER BY place""";

    /** What a node's rows of a child table refer to, if that node has no such parent. It works within an open transaction. */
    public static void dangling(NodeSession node, Link link, Consumer<LinkValues> batches) {
        read(
                node,
                List.of(link.child().sql(), link.parent().sql()),
                link.child(),
                link.columns(),
                lacksParent(link),
                batches);
    }

    /** A condition for the rows of a child table whose parent is not on their node. */
    public static String lacksParent(Link link) {
        return "NOT " + new Ancestry(link.child(), List.of(link)).descendsFrom("true");
    }

    /** The distinct values, but for NULLs, of the rows that meet a condition. It works within an open transaction. */
    public static void read(
            NodeSession node,
            List<String> tablesRead,
            TableName table,
            List<String> columns,
            String condition,
            Consumer<LinkValues> batches) {
        List<String> types = node.texts(TYPES, columns.toArray(String[]::new), table.sql());
        node.execute("DECLARE link_values NO SCROLL CURSOR FOR " + query(tablesRead, table, columns, condition));
        Iterators.partition(node.fetch("link_values", BATCH, NodeSession::columns), BATCH)
                .forEachRemaining(rows -> batches.accept(new LinkValues(types, List.copyOf(rows))));
        node.execute("CLOSE link_values");
    }

    private static String query(List<String> tablesRead, TableName table, List<String> columns, String condition) {
        return AsOwner.select(
                tablesRead,
                "SELECT DISTINCT %1$s FROM %2$s WHERE ROW(%1$s) IS NOT NULL AND %3$s"
                        .formatted(Quoting.identifiers(columns), table.sql(), condition),
                Collections.nCopies(columns.size(), "text").toArray(String[]::new));
    }

    /** Those of them that some columns of a table have on a node. */
    public LinkValues foundIn(NodeSession node, TableName table, List<String> columns) {
        return new LinkValues(
                types, node.query(query(List.of(table.sql()), table, columns, heldBy(columns)), NodeSession::columns));
    }

    /** A condition for the rows that have one of them in some columns. */
    public String heldBy(List<String> columns) {
        String arrays = IntStream.range(0, types.size())
                .mapToObj(column -> rows.stream()
                        .map(row -> Quoting.literal(row.get(column)))
                        .collect(joining(", ", "ARRAY[", "]::" + types.get(column) + "[]")))
                .collect(joining(", "));
        return "(%s) IN (SELECT * FROM unnest(%s))".formatted(Quoting.identifiers(columns), arrays);
    }

    public boolean isEmpty() {
        return rows.isEmpty();
    }

    /** The first, as in {@code (7)}. */
    public String example() {
        return "(" + String.join(", ", rows.get(0)) + ")";
    }
}
