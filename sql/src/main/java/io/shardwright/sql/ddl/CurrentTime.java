package io.shardwright.sql.ddl;

import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.route.Clock;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Splice;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Replaces an expression's readings of the transaction's time by one instant, so that all nodes get the same value. */
final class CurrentTime {
    private static final Pattern RELATIVE_TIME =
            Pattern.compile("'\\s*(now|today|tomorrow|yesterday)\\b", Pattern.CASE_INSENSITIVE);

    private static final Pattern TEXT_TYPE =
            Pattern.compile("(text|varchar|char|character)\\b", Pattern.CASE_INSENSITIVE);

    private CurrentTime() {}

    /** Whether a column's value may hold a literal such as {@code 'now'}, which each node would read by its own clock. */
    static boolean isLiteral(String expression, String columnType) {
        return RELATIVE_TIME.matcher(expression).find()
                && !TEXT_TYPE.matcher(columnType).lookingAt();
    }

    static String pin(String expression, Supplier<String> now) {
        Splice pinned = new Splice(expression);
        for (Node node : Parser.parseExpression(expression).descendants()) {
            Optional<String> replacement = node instanceof Expression.Call call && Clock.isStatementStart(call)
                    ? Optional.of("(" + now.get() + ")")
                    : node instanceof Expression part ? Clock.replacement(part, expression, now) : Optional.empty();
            replacement.ifPresent(sql -> pinned.replace(node.span(), " " + sql));
        }
        return pinned.toString();
    }
}
