package io.shardwright.sql.ddl;

import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Replaces an expression's readings of the transaction's time by one instant, so that all nodes get the same value. */
final class CurrentTime {
    private static final Map<String, String> KEYWORD_TYPES = Map.of(
            "current_timestamp", "timestamptz",
            "current_date", "date",
            "current_time", "timetz",
            "localtimestamp", "timestamp",
            "localtime", "time");

    private static final Pattern RELATIVE_TIME =
            Pattern.compile("'\\s*(now|today|tomorrow|yesterday)\\b", Pattern.CASE_INSENSITIVE);

    private static final Pattern TEXT_TYPE =
            Pattern.compile("(text|varchar|char|character)\\b", Pattern.CASE_INSENSITIVE);

    private CurrentTime() {}

    /** Whether a column's default may hold a literal such as {@code 'now'}, which each node would read by its own clock. */
    static boolean isLiteral(String expression, String columnType) {
        return RELATIVE_TIME.matcher(expression).find()
                && !TEXT_TYPE.matcher(columnType).lookingAt();
    }

    static String pin(String expression, Supplier<String> now) {
        StringBuilder pinned = new StringBuilder();
        int position = 0;
        for (Node node : Parser.parseExpression(expression).descendants()) {
            String type = typeOf(node);
            if (type != null) {
                pinned.append(expression, position, node.span().start());
                pinned.append(" CAST(")
                        .append(now.get())
                        .append(" AS ")
                        .append(type)
                        .append(')');
                position = node.span().end();
            }
        }
        return pinned.append(expression, position, expression.length()).toString();
    }

    private static @Nullable String typeOf(Node node) {
        if (node instanceof Expression.Special special && KEYWORD_TYPES.containsKey(special.keyword())) {
            // The rest of the form is its precision.
            return KEYWORD_TYPES.get(special.keyword())
                    + special.form().substring(special.keyword().length());
        }
        boolean now = node instanceof Expression.Call call
                && call.arguments().items().isEmpty()
                && Stream.of("now", "transaction_timestamp", "statement_timestamp")
                        .anyMatch(call.name()::isBuiltIn);
        return now ? "timestamptz" : null;
    }
}
