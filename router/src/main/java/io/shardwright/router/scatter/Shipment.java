package io.shardwright.router.scatter;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one step on their way to another. Each column is kept as the binary form of an array, to be bound as one
 * parameter, so a value is never decoded and arrives exactly as it left.
 */
final class Shipment {
    private static final int ARRAY_HEADER = 20;
    private static final int TEXT = 25;

    private final List<ShippedColumn> columns;
    private final ByteBuffer[] arrays;
    private int rows;
    private @Nullable String cursor;

    Shipment(List<ShippedColumn> columns) {
        this.columns = columns;
        this.arrays = new ByteBuffer[columns.size()];
        Arrays.setAll(arrays, i -> ByteBuffer.allocate(256).position(ARRAY_HEADER));
    }

    List<ShippedColumn> columns() {
        return columns;
    }

    int rows() {
        return rows;
    }

    /** Adds the values that start at this column of a row, and gives their size. */
    int add(Row row, int firstColumn) {
        int start = row.position(firstColumn);
        int position = start;
        for (int column = 0; column < arrays.length; column++) {
            int next = row.after(position);
            append(column, row.array(), position, next - position);
            position = next;
        }
        rows++;
        return position - start;
    }

    private void append(int column, byte[] bytes, int offset, int length) {
        ByteBuffer array = arrays[column];
        if (array.remaining() < length) {
            array = ByteBuffer.allocate(Math.max(2 * array.capacity(), array.position() + length))
                    .put(array.flip());
            arrays[column] = array;
        }
        array.put(bytes, offset, length);
    }

    /** Stands for rows with these columns that a node has in a cursor, as {@link #packing} selects them. */
    Shipment inCursor(String name) {
        Shipment elsewhere = new Shipment(columns);
        elsewhere.cursor = name;
        return elsewhere;
    }

    /** The start of a query, up to its FROM, for a relation with the {@link #aliases}. A first column is always true. */
    String packing() {
        return "SELECT true" + each(i -> ", " + columns.get(i).pack("c" + i), "") + " FROM ";
    }

    String aliases() {
        return columns.isEmpty() ? "" : " (" + each(i -> "c" + i, ", ") + ")";
    }

    private String each(IntFunction<String> item, String separator) {
        return IntStream.range(0, columns.size()).mapToObj(item).collect(joining(separator));
    }

    /** Binds the rows to a statement, and gives the subquery that yields them in their order. */
    @SuppressWarnings("ByteBufferBackingArray") // All are allocated here.
    String subquery(NodeStatement statement) {
        if (cursor != null) {
            return "(SELECT " + each(i -> columns.get(i).unpack("r.c" + i), ", ") + " FROM shardwright.cursor_rows"
                    + statement.parameter(TEXT, Value.text(cursor)) + " AS r (present pg_catalog.bool"
                    + each(i -> ", c" + i + " " + columns.get(i).transport().name(), "") + "))";
        } else if (columns.isEmpty()) {
            return "(SELECT FROM pg_catalog.generate_series(1, " + rows + "))";
        }
        StringJoiner select = new StringJoiner(", ", "(SELECT ", ")");
        for (int i = 0; i < arrays.length; i++) {
            ShippedColumn column = columns.get(i);
            // One dimension that may hold NULLs, its element type, its length and its lower bound.
            ByteBuffer array = arrays[i]
                    .putInt(0, 1)
                    .putInt(4, 1)
                    .putInt(8, column.transport().oid())
                    .putInt(12, rows)
                    .putInt(16, 1);
            String parameter =
                    statement.parameter(column.transport().array(), new Value(true, array.array(), array.position()));
            select.add(column.unpack("pg_catalog.unnest" + parameter));
        }
        return select.toString();
    }

    /** Each row's values in some columns that have key types. */
    List<List<KeyValue>> keys(List<Integer> keyColumns) {
        List<List<KeyValue>> keys = new ArrayList<>(rows);
        int[] positions = new int[keyColumns.size()];
        Arrays.fill(positions, ARRAY_HEADER);
        for (int row = 0; row < rows; row++) {
            List<KeyValue> key = new ArrayList<>(positions.length);
            for (int field = 0; field < positions.length; field++) {
                int column = keyColumns.get(field);
                key.add(key(column, positions[field]));
                positions[field] += 4 + Math.max(0, arrays[column].getInt(positions[field]));
            }
            keys.add(key);
        }
        return keys;
    }

    /** The rows of each node that gets any, given the node of each row. */
    Map<String, Shipment> split(IntFunction<String> nodes) {
        Map<String, Shipment> parts = new HashMap<>();
        int[] positions = new int[arrays.length];
        Arrays.fill(positions, ARRAY_HEADER);
        for (int row = 0; row < rows; row++) {

            Shipment part = parts.computeIfAbsent(nodes.apply(row), node -> new Shipment(columns));
            for (int column = 0; column < arrays.length; column++) {
                int size = 4 + Math.max(0, arrays[column].getInt(positions[column]));
                part.append(column, arrays[column].array(), positions[column], size);
                positions[column] += size;
            }
            part.rows++;
        }
        return parts;
    }

    private KeyValue key(int column, int position) {
        int length = arrays[column].getInt(position);
        return length < 0
                ? KeyValue.NULL
                : KeyType.ofOid(columns.get(column).transport().oid())
                        .flatMap(type -> type.decode(arrays[column].array(), position + 4, length))
                        .orElseThrow();
    }
}
