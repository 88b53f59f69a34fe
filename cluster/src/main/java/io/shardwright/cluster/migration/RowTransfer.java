package io.shardwright.cluster.migration;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.node.Base64Json;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Carries a whole table's rows between nodes within a client's transaction, a megabyte at a time. No trigger or foreign
 * key fires. The transaction must have the table locked on every node.
 *
 * @param nodes the home node first
 * @param calls takes a node and a payload, and calls {@link #FUNCTION} there with its signature
 */
public record RowTransfer(List<String> nodes, BinaryOperator<String> calls) {
    public static final String FUNCTION = "shardwright.call_for_placement";

    private static final int SMALL_ROWS = 10_000;
    private static final long SMALL_BYTES = 32 << 20;

    /**
     * How much a table holds.
     *
     * @param rows counted only as far as it takes to tell a small table
     * @param nulls how many of those have a NULL in the columns that were asked about
     */
    public record Size(long rows, long bytes, long nulls) {
        /** Whether a migration will hardly notice if the rows travel. */
        public boolean isSmall() {
            return rows <= SMALL_ROWS && bytes <= SMALL_BYTES;
        }

        public Size plus(Size other) {
            return new Size(rows + other.rows, bytes + other.bytes, nulls + other.nulls);
        }
    }

    /** A table or partition that may have rows. It is read {@code step} pages at a time. */
    private record Part(TableName table, long pages, long step) {}

    /** It needs no lock. */
    public Size measure(String node, TableName table, List<String> columns) {
        return call(
                node,
                Map.of("do", "measure", "table", table.sql(), "columns", columns, "most", SMALL_ROWS + 1),
                new TypeReference<>() {});
    }

    /** Whether a table may have rows on any node. It refuses if the transaction might not see them all. */
    public boolean mayHaveRows(TableName table) {
        return nodes.stream().anyMatch(node -> !parts(node, table).isEmpty());
    }

    /** Sends the home node's rows to where they would be in the model, a sharded table with such columns. */
    public void spread(TableName table, TableName model) {
        take(home(), table, model, true, (part, rows) -> {
            List<String> left = rows;
            for (String node : others()) {
                left = offer(node, part, left, model);
            }
            if (!left.isEmpty()) {
                throw ShardwrightException.refusal(
                        "Some rows of " + table + " refer to a parent that does not exist.",
                        "Delete them or set their references to NULL, or place the table with shardwright apply.");
            }
        });
    }

    /** Brings all rows to the home node. */
    public void gather(TableName table) {
        others().forEach(node -> take(node, table, null, true, (part, rows) -> offer(home(), part, rows, null)));
    }

    /** Gives the home node a copy of the other nodes' rows, which the caller must roll back. */
    public void lend(TableName table) {
        others().forEach(node -> take(node, table, null, false, (part, rows) -> offer(home(), part, rows, null)));
    }

    /** Gives the other nodes the home node's rows, in place of their own. */
    public void copy(TableName table) {
        dropCopies(table);
        take(home(), table, null, false, (part, rows) -> others().forEach(node -> offer(node, part, rows, null)));
    }

    /** Leaves only the home node's rows. */
    public void dropCopies(TableName table) {
        others().forEach(node -> take(node, table, null, true, (part, rows) -> {}));
    }

    /** Statements for every node, by which a former copy gets back the triggers that are enabled on the home node. */
    public String enablingSql(TableName table) {
        return call(home(), request("triggers", table, null), new TypeReference<>() {});
    }

    private void take(
            String node,
            TableName table,
            @Nullable TableName model,
            boolean removes,
            BiConsumer<TableName, List<String>> receiver) {
        for (Part part : parts(node, table)) {
            for (long page = 0; page < part.pages; page += part.step) {
                Map<String, Object> request = request("take", part.table, model);
                request.putAll(Map.of("from", page, "to", page + part.step, "removes", removes));
                receiver.accept(part.table, call(node, request, new TypeReference<>() {}));
            }
        }
    }

    /** Returns the rows that the node has not stored. */
    private List<String> offer(String node, TableName part, List<String> rows, @Nullable TableName model) {
        Map<String, Object> request = request("offer", part, model);
        request.put("rows", rows);
        return rows.isEmpty() ? rows : call(node, request, new TypeReference<>() {});
    }

    private List<Part> parts(String node, TableName table) {
        return call(node, request("parts", table, null), new TypeReference<>() {});
    }

    private static Map<String, Object> request(String action, TableName table, @Nullable TableName model) {
        Map<String, Object> request = new HashMap<>(Map.of("do", action, "table", table.sql()));
        if (model != null) {
            request.put("model", model.sql());
        }
        return request;
    }

    private <T> T call(String node, Map<String, Object> request, TypeReference<T> answer) {
        return Base64Json.decode(calls.apply(node, Base64Json.encode(request)), answer);
    }

    private String home() {
        return nodes.get(0);
    }

    private List<String> others() {
        return nodes.subList(1, nodes.size());
    }
}
