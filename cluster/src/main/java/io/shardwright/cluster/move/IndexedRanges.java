package io.shardwright.cluster.move;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.map.TokenSql;
import java.util.ArrayList;
import java.util.List;

/**
 * Writes token ranges so that an index scan reads only the rows within them, whatever field the bounds differ in. Each
 * range becomes an OR of boxes: equalities on some leading fields, and one condition on the next. Without that, moving
 * one giant tenant in slices would read the whole tenant for each slice.
 */
final class IndexedRanges {
    private final TokenSql tokens;
    private final List<String> expressions;
    private final List<String> boxes = new ArrayList<>();

    private IndexedRanges(TokenSql tokens) {
        this.tokens = tokens;
        this.expressions = tokens.expressions();
    }

    static String predicate(TokenSql tokens, List<TokenRange> ranges) {
        return "(" + String.join(") OR (", boxes(tokens, ranges)) + ")";
    }

    /** At least one; in token order if the ranges are. */
    static List<String> boxes(TokenSql tokens, List<TokenRange> ranges) {
        IndexedRanges writer = new IndexedRanges(tokens);
        ranges.forEach(range ->
                writer.add("true", 0, range.lower().values(), range.upper().values()));
        return writer.boxes.isEmpty() ? List.of("false") : writer.boxes;
    }

    /** The bounds start at {@code field}. An empty one is below all that is left, and one of MAX is above it. */
    private void add(String prefix, int field, List<KeyValue> lower, List<KeyValue> upper) {
        if (upper.isEmpty() || (!lower.isEmpty() && lower.get(0).equals(KeyValue.MAX))) {
            return;
        }
        KeyValue high = upper.get(0);
        if (lower.isEmpty() && high.equals(KeyValue.MAX)) {
            boxes.add(prefix);
            return;
        }
        if (!lower.isEmpty() && lower.get(0).equals(high)) {
            add(withEqual(prefix, field, high), field + 1, rest(lower), rest(upper));
            return;
        }
        if (lower.size() > 1) {
            add(withEqual(prefix, field, lower.get(0)), field + 1, rest(lower), Token.MAX.values());
        }
        addBetween(prefix, field, lower, high);
        if (!high.equals(KeyValue.MAX)) {
            add(withEqual(prefix, field, high), field + 1, List.of(), rest(upper));
        }
    }

    /** The rows for which this field alone decides. NULL sorts after every value. */
    private void addBetween(String prefix, int field, List<KeyValue> lower, KeyValue high) {
        boolean fromNull = !lower.isEmpty() && lower.get(0).equals(KeyValue.NULL);
        if (!fromNull) {
            boolean toTheEnd = high.equals(KeyValue.MAX) || high.equals(KeyValue.NULL);
            String above =
                    lower.isEmpty() ? "" : " AND " + compare(field, lower.size() == 1 ? ">=" : ">", lower.get(0));
            String below = toTheEnd ? expressions.get(field) + " IS NOT NULL" : compare(field, "<", high);
            boxes.add(prefix + above + " AND " + below);
        }
        if (high.equals(KeyValue.MAX) && !(fromNull && lower.size() > 1)) {
            boxes.add(withEqual(prefix, field, KeyValue.NULL));
        }
    }

    private String withEqual(String prefix, int field, KeyValue value) {
        return prefix + " AND "
                + (value.equals(KeyValue.NULL) ? expressions.get(field) + " IS NULL" : compare(field, "=", value));
    }

    private String compare(int field, String operator, KeyValue value) {
        return expressions.get(field) + " " + operator + " "
                + tokens.fields().get(field).tokenType().literal(value);
    }

    private static List<KeyValue> rest(List<KeyValue> bound) {
        return bound.subList(1, bound.size());
    }
}
