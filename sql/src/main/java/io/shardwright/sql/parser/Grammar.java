package io.shardwright.sql.parser;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Expression;
import java.util.List;

/** The parts of the parser, which call each other, for one statement. */
final class Grammar {
    /**
     * A bound on the parser's own recursion, which keeps it within about half of a 1 MB stack. Parentheses that only
     * group cost least, since query builders wrap one pair around each step of a long condition.
     */
    private static final int STACK_BUDGET = 800;

    static final int OPERAND_COST = 1;
    static final int CONSTRUCT_COST = 3;

    final Cursor in;
    final OperatorParser operators;
    final OperandParser operands;
    final CallParser calls;
    final KeywordCallParser keywordCalls;
    final XmlParser xml;
    final JsonParser json;
    final TypeParser types;
    final QueryParser queries;
    final SelectParser selects;
    final FromParser from;
    final WriteParser writes;
    private int spent;

    Grammar(Tokens tokens) {
        in = new Cursor(tokens);
        operators = new OperatorParser(this);
        operands = new OperandParser(this);
        calls = new CallParser(this);
        keywordCalls = new KeywordCallParser(this);
        xml = new XmlParser(this);
        json = new JsonParser(this);
        types = new TypeParser(this);
        queries = new QueryParser(this);
        selects = new SelectParser(this);
        from = new FromParser(this);
        writes = new WriteParser(this);
    }

    void enter(int cost) {
        spent += cost;
        if (spent > STACK_BUDGET) {
            throw tooDeep();
        }
    }

    void leave(int cost) {
        spent -= cost;
    }

    static ShardwrightException tooDeep() {
        return new ShardwrightException(
                SqlState.STATEMENT_TOO_COMPLEX,
                "The statement is nested too deeply.",
                "Flatten it: turn nested subqueries into WITH items, and nested conditions into lists or arrays.");
    }

    Expression expression() {
        return operators.expression();
    }

    /** The keyword and then an expression, or an absent clause. */
    Clause<Expression> condition(String keyword) {
        int start = in.start();
        return in.accept(keyword) ? in.clause(start, List.of(expression())) : in.absent();
    }

    /** The special syntax from a position up to the last token passed. */
    Expression.Special special(int start, String keyword, List<Expression> operands) {
        Tokens tokens = in.tokens();
        StringBuilder form = new StringBuilder();
        int operand = 0;
        int token = tokens.indexAt(start);
        while (token < in.index()) {
            form.append(form.isEmpty() ? "" : " ");
            if (operand < operands.size() && operands.get(operand).span().start() == tokens.start(token)) {
                form.append('?');
                token = tokens.indexAt(operands.get(operand++).span().end());
            } else {
                String symbol = tokens.symbol(token);
                form.append(symbol.isEmpty() ? tokens.span(token).of(tokens.text()) : symbol);
                token++;
            }
        }
        return new Expression.Special(in.spanFrom(start), keyword, form.toString(), List.copyOf(operands));
    }
}
