package io.shardwright.sql.parser;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TypeName;
import java.util.function.Function;

/**
 * Parses PostgreSQL's SQL, in time that is linear in its length. Spans and literals' ordinals count from the start of
 * the text that is given. It accepts a little that PostgreSQL refuses, and leaves that for the server to report.
 *
 * <p>Every method throws {@link ShardwrightException} with 54000 or 54001 if the text is too large or too deeply nested.
 */
public final class Parser {
    // No token adds more than this many levels to a tree.
    private static final int LEVELS_PER_TOKEN = 4;

    private Parser() {}

    /** Parses one statement, which may end in semicolons. What is not understood gives {@link Statement.Unparsed}. */
    public static Statement parse(String sql) {
        Tokens tokens = Tokens.of(sql);
        try {
            return whole(
                    tokens,
                    grammar -> grammar.in.atEnd()
                            ? new Statement.Empty(new Span(0, 0))
                            : new StatementParser(grammar).statement());
        } catch (SyntaxException e) {
            int last = tokens.size() - 1;
            while (tokens.is(last, ";")) {
                last--;
            }
            return new Statement.Unparsed(new Span(tokens.start(0), tokens.end(last)), e.getMessage(), e.position());
        }
    }

    /** Parses a query, such as a view's definition, or throws with 42601. */
    public static Query parseQuery(String sql) {
        return strictly(sql, grammar -> grammar.queries.query());
    }

    /** Parses an expression, such as a column's default, or throws with 42601. */
    public static Expression parseExpression(String sql) {
        return strictly(sql, Grammar::expression);
    }

    /** Parses a type's name, or throws with 42601. */
    public static TypeName parseType(String sql) {
        return strictly(sql, grammar -> grammar.types.type());
    }

    private static <T extends Node> T strictly(String sql, Function<Grammar, T> rule) {
        try {
            return whole(Tokens.of(sql), rule);
        } catch (SyntaxException e) {
            throw new ShardwrightException(SqlState.SYNTAX_ERROR, e.getMessage(), null, e);
        }
    }

    private static <T extends Node> T whole(Tokens tokens, Function<Grammar, T> rule) {
        Grammar grammar = new Grammar(tokens);
        skipSemicolons(grammar.in);
        T tree = rule.apply(grammar);
        skipSemicolons(grammar.in);
        grammar.in.require(grammar.in.atEnd());
        Clause<Name> into = grammar.selects.claimInto();
        if (into != null) {
            throw new SyntaxException(
                    "SELECT ... INTO is not allowed here", into.span().start());
        }
        if (tokens.size() > Node.MAX_DEPTH / LEVELS_PER_TOKEN) {
            checkDepth(tree, 1);
        }
        return tree;
    }

    private static void skipSemicolons(Cursor in) {
        while (in.at(";")) {
            in.next();
        }
    }

    // Chains such as a + b - c and a JOIN b JOIN c deepen the tree without the parser's recursing.
    private static void checkDepth(Node node, int depth) {
        if (depth > Node.MAX_DEPTH) {
            throw Grammar.tooDeep();
        }
        for (Node child : node.children()) {
            checkDepth(child, depth + 1);
        }
    }
}
