package io.shardwright.sql.syntax;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The names that PostgreSQL gives to columns without an alias. */
final class OutputNames {
    private static final String UNNAMED = "?column?";

    private OutputNames() {}

    /** A weak name, which a cast or CASE supplies, yields to that of a cast or CASE around it. */
    private record Guess(@Nullable String name, boolean strong) {}

    static Optional<String> of(Expression expression) {
        return Optional.ofNullable(guess(expression).name());
    }

    private static Guess guess(Expression expression) {
        if (expression instanceof Expression.ColumnRef column) {
            return new Guess(column.name().simple(), true);
        } else if (expression instanceof Expression.Star) {
            return new Guess(null, true);
        } else if (expression instanceof Expression.Field field) {
            return new Guess(field.name(), true);
        } else if (expression instanceof Expression.Call call) {
            return new Guess(call.name().simple(), true);
        } else if (expression instanceof Expression.Collate collate) {
            return guess(collate.operand());
        } else if (expression instanceof Expression.Cast cast) {
            if (cast.operand() instanceof Expression.Star star
                    && !star.qualifier().isEmpty()) {
                return new Guess(star.qualifier().get(star.qualifier().size() - 1), true);
            }
            return strongOr(cast.operand(), cast.type().name().simple());
        } else if (expression instanceof Expression.Row) {
            return new Guess("row", true);
        } else if (expression instanceof Expression.Array) {
            return new Guess("array", true);
        } else if (expression instanceof Expression.Subquery subquery) {
            return switch (subquery.kind()) {
                case EXISTS -> new Guess("exists", true);
                case ARRAY -> new Guess("array", true);
                case SCALAR -> new Guess(firstColumn(subquery.query()), true);
                case ANY, ALL -> new Guess(UNNAMED, false);
            };
        }
        return expression instanceof Expression.Special special ? guessSpecial(special) : new Guess(UNNAMED, false);
    }

    private static Guess guessSpecial(Expression.Special special) {
        List<Expression> operands = special.operands();
        String form = special.form();
        return switch (special.keyword()) {
            case "case" ->
                form.endsWith("else ? end")
                        ? strongOr(operands.get(operands.size() - 1), "case")
                        : new Guess("case", false);
            case "subscript" -> guess(operands.get(0));
            case "at time zone", "at local" -> new Guess("timezone", true);
            case "collation for" -> new Guess("pg_collation_for", true);
            case "is normalized" -> new Guess("is_normalized", true);
            case "trim" ->
                new Guess(
                        form.startsWith("trim ( leading")
                                ? "ltrim"
                                : form.startsWith("trim ( trailing") ? "rtrim" : "btrim",
                        true);
            case "like", "ilike" -> new Guess(UNNAMED, false);
            default -> special.keyword().contains(" ") ? new Guess(UNNAMED, false) : new Guess(special.keyword(), true);
        };
    }

    private static Guess strongOr(Expression inner, String weakName) {
        Guess guess = guess(inner);
        return guess.strong() ? guess : new Guess(weakName, false);
    }

    private static @Nullable String firstColumn(QueryBody body) {
        if (body instanceof Query query) {
            return firstColumn(query.body());
        } else if (body instanceof QueryBody.SetOperation operation) {
            return firstColumn(operation.operands().get(0));
        } else if (body instanceof QueryBody.Select select) {
            return select.items().item().flatMap(SelectItem::outputName).orElse(null);
        }
        return body instanceof QueryBody.Values ? "column1" : null;
    }
}
