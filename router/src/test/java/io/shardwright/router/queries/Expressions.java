package io.shardwright.router.queries;

import io.shardwright.cluster.testing.Dice;
import java.util.List;

/**
 * Makes values and conditions over relations that all have the columns id, k, n, t and d. None can fail, and equal
 * values of one print alike, so that it does not matter which of them a DISTINCT keeps.
 */
final class Expressions {
    /** Stands around a constant that is sent as a parameter. */
    static final String PARAMETER = "§";

    /** The kinds of value. */
    enum Kind {
        INTEGER,
        TEXT,
        DECIMAL
    }

    /**
     * The aliases that an expression can use.
     *
     * @param depth how many more levels of subquery it may have
     */
    record Scope(List<String> own, List<String> outer, int depth) {}

    private final Dice dice;
    private final Tables tables;
    private final Queries queries;

    Expressions(Dice dice, Tables tables, Queries queries) {
        this.tables = tables;
        this.dice = dice;
        this.queries = queries;
    }

    Kind anyKind() {
        return dice.chance(60) ? Kind.INTEGER : dice.chance(50) ? Kind.TEXT : Kind.DECIMAL;
    }

    String column(Kind kind, List<String> aliases) {
        return dice.pick(aliases) + "."
                + switch (kind) {
                    case INTEGER -> dice.pick("k", "k", "k", "n", "id");
                    case TEXT -> "t";
                    case DECIMAL -> "d";
                };
    }

    String constant(Kind kind) {
        return switch (kind) {
            case INTEGER -> Integer.toString(dice.below(12));
            case TEXT -> dice.pick("'a'", "'A'", "'b'", "'é'", "''");
            case DECIMAL -> dice.pick("0.00", "2.50", "5.00", "7.77");
        };
    }

    /** A value without a subquery. */
    String simple(Kind kind, List<String> aliases) {
        String column = column(kind, aliases);
        return switch (dice.below(16)) {
            case 0 -> "coalesce(" + column + ", " + column(kind, aliases) + ")";
            case 1 -> "nullif(" + column + ", " + constant(kind) + ")";
            case 2 ->
                "CASE WHEN " + comparison(aliases, false) + " THEN " + column + " ELSE " + constant(kind) + " END";
            case 3 -> kind == Kind.TEXT ? "upper(" + column + ")" : "(" + column + dice.pick(" + 1)", " % 3)", " * 2)");
            case 4 -> kind == Kind.INTEGER ? column + dice.pick("::bigint", "::int") : column;
            default -> column;
        };
    }

    String value(Kind kind, Scope scope) {
        return scope.depth() > 0 && dice.chance(7) ? queries.scalar(kind, scope) : simple(kind, scope.own());
    }

    String aggregate(Kind kind, List<String> aliases) {
        String argument = (dice.chance(15) ? "DISTINCT " : "") + simple(kind, aliases);
        String call = switch (kind) {
            case INTEGER ->
                dice.chance(25) ? "count(*)" : dice.pick("count", "sum", "min", "max") + "(" + argument + ")";
            case DECIMAL -> dice.pick("sum", "min", "max") + "(" + argument + ")";
            case TEXT -> dice.pick("min", "max") + "(" + argument + ")";
        };
        return dice.chance(12) ? call + " FILTER (WHERE " + comparison(aliases, false) + ")" : call;
    }

    /** An aggregate whose value is only shown, so that equal values may print differently. */
    String shownAggregate(List<String> aliases) {
        String number = simple(dice.chance(50) ? Kind.INTEGER : Kind.DECIMAL, aliases);
        String text = column(Kind.TEXT, aliases);
        return switch (dice.below(7)) {
            case 0, 1, 2 -> "avg(" + number + ")";
            case 3 -> "string_agg(" + text + ", ',' ORDER BY " + text + ")";
            case 4 -> "array_agg(DISTINCT " + number + " ORDER BY " + number + ")";
            case 5 -> "bool_or(" + comparison(aliases, false) + ")";
            default -> "stddev_pop(" + number + ")";
        };
    }

    /** Ties get equal values, so the order of the rows does not matter. */
    String window(List<String> aliases) {
        String partition = dice.chance(75) ? "PARTITION BY " + dice.some(2, () -> column(anyKind(), aliases)) : "";
        String function = dice.pick("rank()", "dense_rank()", "count(*)", "max(" + column(Kind.INTEGER, aliases) + ")");
        return function + " OVER (" + partition + (dice.chance(70) ? " ORDER BY " + column(anyKind(), aliases) : "")
                + ")";
    }

    String condition(Scope scope) {
        int choice = dice.below(20);
        if (choice < 4) {
            return condition(scope) + " AND " + condition(scope);
        } else if (choice < 6) {
            return "(" + condition(scope) + " OR " + comparison(scope.own(), true) + ")";
        } else if (choice < 7) {
            return "NOT (" + condition(scope) + ")";
        } else if (choice < 11 && scope.depth() > 0) {
            return queries.test(scope);
        }
        return comparison(scope.own(), true);
    }

    String comparison(List<String> aliases, boolean parameters) {
        Kind kind = anyKind();
        String column = dice.chance(90) ? column(kind, aliases) : simple(kind, aliases);
        String constant = constant(kind);
        if (kind == Kind.INTEGER && parameters && dice.chance(25)) {
            constant = PARAMETER + constant + PARAMETER;
        }
        String alias = dice.pick(aliases);
        return switch (dice.below(14)) {
            case 0, 1, 2 -> column + " = " + constant;
            case 3, 4, 5 -> column + " " + dice.pick("<", "<=", ">", ">=", "<>") + " " + constant;
            case 6 -> constant + " " + dice.pick("<", ">=", "=") + " " + column;
            case 7 -> column + dice.pick(" IS NULL", " IS NOT NULL");
            case 8 ->
                column + dice.pick(" IN (", " IN (NULL, ", " NOT IN (") + dice.some(4, () -> constant(kind)) + ")";
            case 9 -> column + dice.pick(" = ANY", " <> ALL") + " (ARRAY[" + dice.some(3, () -> constant(kind)) + "])";
            case 10 -> column + dice.pick(" ", " NOT ") + "BETWEEN " + constant(kind) + " AND " + constant;
            case 11 ->
                "(" + alias + ".k, " + alias + ".t) " + dice.pick("=", "<", ">=") + " (" + constant(Kind.INTEGER) + ", "
                        + constant(Kind.TEXT) + ")";
            case 12 -> column + dice.pick(" IS DISTINCT FROM ", " IS NOT DISTINCT FROM ") + constant;
            default -> column + " " + dice.pick("=", "<", "<>") + " " + column(kind, aliases);
        };
    }

    /** An equality between two relations, most often of their keys. */
    String link(String left, String right) {
        String known = tables.join(left, right);
        if (known != null) {
            return known;
        }
        return switch (dice.below(10)) {
            case 0, 1, 2, 3, 4 -> left + ".k = " + right + ".k";
            case 5, 6 -> "(" + left + ".k, " + left + ".t) = (" + right + ".k, " + right + ".t)";
            case 7 -> left + ".id = " + right + ".id";
            default -> column(Kind.INTEGER, List.of(left)) + " = " + simple(Kind.INTEGER, List.of(right));
        };
    }
}
