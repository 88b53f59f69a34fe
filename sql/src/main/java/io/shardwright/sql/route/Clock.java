package io.shardwright.sql.route;

import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.LiteralKind;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** The expressions that read the start of the transaction or statement, which each node has its own idea of. */
public final class Clock {
    private static final Map<String, String> KEYWORD_TYPES = Map.of(
            "current_timestamp", "timestamptz",
            "localtimestamp", "timestamp",
            "current_date", "date",
            "current_time", "timetz",
            "localtime", "time");

    private Clock() {}

    static boolean isRead(Expression expression) {
        return expression instanceof Expression.Special special
                ? KEYWORD_TYPES.containsKey(special.keyword())
                : expression instanceof Expression.Call call && (isNow(call) || isAge(call) || isStatementStart(call));
    }

    /**
     * The same value and type in terms of another expression, for all but {@code age} and {@code statement_timestamp}.
     *
     * @param now gives an expression for the start of the transaction
     */
    public static Optional<String> replacement(Expression expression, String text, Supplier<String> now) {
        if (expression instanceof Expression.Special special && isRead(special)) {
            String spelled = special.span().of(text);
            String precision = special.operands().isEmpty()
                    ? spelled.replaceAll("(?s)/\\*.*?\\*/|--[^\\n]*|\\D", "")
                    : ((Expression.Literal) special.operands().get(0)).value();
            return Optional.of("CAST(" + now.get() + " AS pg_catalog." + KEYWORD_TYPES.get(special.keyword())
                    + (precision.isEmpty() ? ")" : "(" + precision + "))"));
        }
        return expression instanceof Expression.Call call && isNow(call)
                ? Optional.of("CAST(" + now.get() + " AS pg_catalog.timestamptz)")
                : Optional.empty();
    }

    private static boolean isNow(Expression.Call call) {
        return call.arguments().items().isEmpty()
                && (call.name().isBuiltIn("now") || call.name().isBuiltIn("transaction_timestamp"));
    }

    public static boolean isStatementStart(Expression.Call call) {
        return call.name().isBuiltIn("statement_timestamp");
    }

    /** With one argument, other than a transaction's id, {@code age} counts from today's midnight. */
    public static boolean isAge(Expression.Call call) {
        List<Expression> arguments = call.arguments().items();
        return call.name().isBuiltIn("age")
                && arguments.size() == 1
                && !(arguments.get(0) instanceof Expression.ColumnRef column
                        && column.name().simple().matches("xmin|xmax|.*xid|.*_xmin|transaction"))
                && !(arguments.get(0) instanceof Expression.Literal literal && literal.kind() == LiteralKind.STRING);
    }
}
