package io.shardwright.router.statement;

import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One statement of a client. It is parsed only if its shape does not say enough. */
public final class ClientStatement {
    private static final List<String> QUERY_STARTS =
            List.of("select", "insert", "update", "delete", "with", "values", "table", "merge", "(");

    private static final int BYTES_PER_LITERAL = 12;
    private static final Pattern MOMENT =
            Pattern.compile("'\\s*(now|today|tomorrow|yesterday)\\b", Pattern.CASE_INSENSITIVE);

    private final Shape shape;
    private final String text;
    private @Nullable Statement statement;

    public ClientStatement(Shape shape) {
        this.shape = shape;
        this.text = shape.text();
    }

    /** @param text exactly one statement */
    public static ClientStatement of(String text) {
        return new ClientStatement(Shape.split(text).get(0));
    }

    public Shape shape() {
        return shape;
    }

    public String text() {
        return text;
    }

    /** The text of a part of {@link #statement}. */
    public String text(Node part) {
        return part.span().of(text);
    }

    public Statement statement() {
        if (statement == null) {
            statement = Parser.parse(text);
        }
        return statement;
    }

    /** As {@link #statement}, but a query does not keep the tree: a prepared one would hold it for good. */
    public Statement statementOnce() {
        return statement == null && beginsAsQuery() ? Parser.parse(text) : statement();
    }

    /** About how many bytes it holds. */
    public long weight() {
        return shape.sourceLength()
                + 2L * text.length()
                + (long) shape.tokenCount() * (beginsAsQuery() ? BYTES_PER_LITERAL : Tokens.BYTES_PER_TOKEN);
    }

    /** Whether it may have a literal whose value PostgreSQL fixes as it parses, so that it must be parsed each time. */
    public boolean namesMoment() {
        return MOMENT.matcher(text).find();
    }

    public boolean mayHaveParameters() {
        return shape.key().indexOf('$') >= 0;
    }

    /** Whether it begins as queries and writes do, and so may have a cached route. */
    public boolean beginsAsQuery() {
        for (String start : QUERY_STARTS) {
            if (text.regionMatches(true, 0, start, 0, start.length())) {
                return true;
            }
        }
        return false;
    }
}
