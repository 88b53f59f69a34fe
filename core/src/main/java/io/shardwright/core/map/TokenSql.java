package io.shardwright.core.map;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.stream.Collectors.joining;

import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.PostgresHash;
import io.shardwright.core.key.Token;
import io.shardwright.core.text.Quoting;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * SQL that selects a table's rows by their tokens, so that a node can do it alone. A predicate is true for the rows it
 * selects, and false or NULL for the others: negate it with {@code IS NOT TRUE}.
 *
 * @param operands for each field, the SQL that gives its value
 */
public record TokenSql(List<KeyField> fields, List<String> operands) {
    private static final String TRUE = "true";
    private static final String FALSE = "false";

    public TokenSql {
        fields = List.copyOf(fields);
        operands = List.copyOf(operands);
        checkArgument(fields.size() == operands.size(), "the key has %s fields", fields.size());
    }

    /** For a table whose key is in the named columns. */
    public static TokenSql ofColumns(List<KeyField> fields, List<String> columns) {
        return new TokenSql(fields, columns.stream().map(Quoting::identifier).toList());
    }

    /** The same, with further fields that are NULL in every row. */
    public TokenSql withNulls(List<KeyField> absent) {
        return new TokenSql(
                Stream.concat(fields.stream(), absent.stream()).toList(),
                Stream.concat(
                                operands.stream(),
                                absent.stream().map(field -> field.type().literal(KeyValue.NULL)))
                        .toList());
    }

    /** The token's fields. To order by these is to order by token, and an index on them serves {@link #within}. */
    public List<String> expressions() {
        return IntStream.range(0, fields.size()).mapToObj(this::expression).toList();
    }

    private String expression(int field) {
        String operand = operands.get(field);
        if (fields.get(field).hashed()) {
            return PostgresHash.sql(operand);
        }
        return fields.get(field).type().isText() ? "(" + operand + " COLLATE pg_catalog.\"C\")" : operand;
    }

    /** Selects the rows from {@code lower} up to, but without, {@code upper}. An index can serve it. */
    String within(Token lower, Token upper) {
        // NULLs pass any lower bound. Where the upper bound keeps them out, not naming them lets an index use both.
        boolean reachesNulls = upper.size() > 0 && upper.get(0).compareTo(KeyValue.NULL) >= 0;
        return and(atLeast(lower, 0, reachesNulls), below(upper, 0));
    }

    /** Selects the rows in any of some ascending, disjoint ranges. It is for scans, and takes logarithmic time a row. */
    public String withinAny(List<TokenRange> ranges) {
        if (ranges.size() <= 1) {
            return ranges.isEmpty()
                    ? FALSE
                    : within(ranges.get(0).lower(), ranges.get(0).upper());
        }
        if (!fields.get(0).hashed()) {
            return search(ranges);
        }
        // One constant holds all whole hashes, so a few salted keys do not make a tree of a map with many ranges.
        List<TokenRange> whole = new ArrayList<>();
        List<TokenRange> partial = new ArrayList<>();
        for (TokenRange range : ranges) {
            (range.lower().size() <= 1 && range.upper().size() <= 1 ? whole : partial).add(range);
        }
        String hashes = whole.stream()
                .map(range -> "[" + hashOrNothing(range.lower()) + "," + hashOrNothing(range.upper()) + ")")
                .collect(joining(",", "'{", "}'::pg_catalog.int8multirange"));
        return or(whole.isEmpty() ? FALSE : "(" + expression(0) + " <@ " + hashes + ")", search(partial));
    }

    private String search(List<TokenRange> ranges) {
        if (ranges.size() <= 1) {
            return withinAny(ranges);
        }
        int middle = ranges.size() / 2;
        return "CASE WHEN " + atLeast(ranges.get(middle).lower(), 0, true)
                + " THEN " + search(ranges.subList(middle, ranges.size()))
                + " ELSE " + search(ranges.subList(0, middle)) + " END";
    }

    private static String hashOrNothing(Token bound) {
        return bound.size() == 1 && bound.get(0) instanceof KeyValue.Int hash ? Long.toString(hash.value()) : "";
    }

    /** Compares the fields from {@code field} on. Each level leads with a plain comparison, which an index can use. */
    private String atLeast(Token bound, int field, boolean withNulls) {
        if (field == bound.size() || bound.get(field).equals(KeyValue.MAX)) {
            return field == bound.size() ? TRUE : FALSE;
        }
        String rest = atLeast(bound, field + 1, true);
        String isNull = fields.get(field).hashed() || !withNulls ? FALSE : expression(field) + " IS NULL";
        if (bound.get(field).equals(KeyValue.NULL)) {
            return and(isNull, rest);
        }
        String above = compare(field, ">", bound);
        String present = rest.equals(FALSE) ? above : and(compare(field, ">=", bound), or(above, rest));
        return or(present, isNull);
    }

    private String below(Token bound, int field) {
        if (field == bound.size() || bound.get(field).equals(KeyValue.MAX)) {
            return field == bound.size() ? FALSE : TRUE;
        }
        String rest = below(bound, field + 1);
        if (bound.get(field).equals(KeyValue.NULL)) {
            return or(expression(field) + " IS NOT NULL", rest);
        }
        String under = compare(field, "<", bound);
        return rest.equals(FALSE) ? under : and(compare(field, "<=", bound), or(under, rest));
    }

    private String compare(int field, String operator, Token bound) {
        return expression(field) + " " + operator + " "
                + fields.get(field).tokenType().literal(bound.get(field));
    }

    private static String and(String left, String right) {
        return join(left, " AND ", right, TRUE, FALSE);
    }

    private static String or(String left, String right) {
        return join(left, " OR ", right, FALSE, TRUE);
    }

    private static String join(String left, String operator, String right, String neutral, String decisive) {
        List<String> terms = new ArrayList<>(List.of(left, right));
        terms.removeIf(neutral::equals);
        if (terms.contains(decisive)) {
            return decisive;
        }
        return terms.isEmpty() ? neutral : "(" + String.join(operator, terms) + ")";
    }
}
