package io.shardwright.cluster.metadata;

import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.TableSize;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.TokenRange;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Draws the tokens of a random share of a table's rows. The same rows give the same sample. */
public final class TokenSample {
    private static final double BYTES_READ_TO_ESTIMATE = 4 << 20;

    private TokenSample() {}

    /** @param share of the rows, from 0; all of them from 1 up */
    public static List<Token> of(NodeSession node, KeyedTable table, double share) {
        return read(
                node,
                table,
                table.tokens().expressions()::get,
                table.keys("TABLESAMPLE BERNOULLI (" + percent(share) + ") REPEATABLE (1)"));
    }

    /** About how many rows are in some ranges. It reads a few megabytes at most, and is exact for a smaller table. */
    public static long estimateRows(NodeSession node, KeyedTable table, List<TokenRange> ranges) {
        long bytes = TableSize.of(node, table.name()).bytes();
        double share = Math.min(1, BYTES_READ_TO_ESTIMATE / Math.max(1, bytes));
        long found = node.number(AsOwner.select(
                table.tablesRead(),
                "SELECT count(*) FROM %s WHERE %s"
                        .formatted(
                                table.keys("TABLESAMPLE SYSTEM (" + percent(share) + ")"),
                                table.tokens().withinAny(ranges)),
                "bigint"));
        return Math.round(found / share);
    }

    /** The tokens of a query, given the SQL of each field and all that follows FROM. */
    public static List<Token> read(NodeSession node, KeyedTable table, IntFunction<String> expression, String from) {
        return node.query(
                AsOwner.select(table.tablesRead(), "SELECT " + sql(table, expression) + " FROM " + from, "bytea"),
                row -> decode(table.tokens().fields(), row.getBytes(1)));
    }

    /** The SQL for a row's token, in the form that {@link #decode} reads. */
    public static String sql(KeyedTable table) {
        return sql(table, table.tokens().expressions()::get);
    }

    private static String sql(KeyedTable table, IntFunction<String> expression) {
        List<KeyField> fields = table.tokens().fields();
        return IntStream.range(0, fields.size())
                .mapToObj(field -> "(" + expression.apply(field) + ")::"
                        + fields.get(field).tokenType().sqlName())
                .collect(joining(", ", "record_send(ROW(", "))"));
    }

    private static String percent(double share) {
        return BigDecimal.valueOf(100 * Math.min(1, share)).toPlainString();
    }

    /** A record's binary form is a count, then for each field a type, a length and that many bytes. */
    public static Token decode(List<KeyField> fields, byte[] record) {
        ByteBuffer buffer = ByteBuffer.wrap(record);
        List<KeyValue> values = new ArrayList<>();
        int offset = Integer.BYTES;
        for (KeyField field : fields) {
            int length = buffer.getInt(offset + Integer.BYTES);
            offset += 2 * Integer.BYTES;
            values.add(
                    length < 0
                            ? KeyValue.NULL
                            : field.tokenType().decode(record, offset, length).orElseThrow());
            offset += Math.max(0, length);
        }
        return Token.of(values);
    }
}
