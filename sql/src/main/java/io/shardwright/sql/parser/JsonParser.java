package io.shardwright.sql.parser;

import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.SortItem;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * SQL/JSON's functions. After each expression come keywords whose meaning routing does not need, so they are only
 * passed; the server checks their order.
 */
final class JsonParser extends GrammarPart {
    private static final Set<String> FUNCTIONS = Keywords.words("""
            json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar json_serialize
            json_value""");
    private static final Set<String> OPTIONS = Keywords.words("""
            absent array conditional empty encoding error exists false format json keep keys null object omit on quotes
            scalar string true unconditional unique unknown utf8 utf16 utf32 with without wrapper""");

    JsonParser(Grammar grammar) {
        super(grammar);
    }

    @Nullable
    Expression callOrNull() {
        if (!FUNCTIONS.contains(in.peek())) {
            return null;
        }
        Name name = in.simpleName();
        int open = in.start();
        in.expect("(");
        List<Expression> operands = new ArrayList<>();
        boolean plain = true;
        do {
            if (!in.atAny(")", "returning")) {
                operands.add(grammar.expression());
            }
            plain &= in.atAny(",", ")");
            options(operands);
        } while (in.accept(","));
        Clause<SortItem> orderBy = grammar.calls.orderBy();
        options(operands);
        in.expect(")");
        // Before these names were keywords they could be those of users' functions, which must be seen as calls.
        return plain || name.simple().endsWith("agg")
                ? grammar.calls.finish(name, in.clause(open, operands), orderBy)
                : grammar.special(name.span().start(), name.simple(), operands);
    }

    private void options(List<Expression> operands) {
        while (true) {
            if (in.acceptAny(":", "value", "passing", "default", "path")) {
                operands.add(grammar.expression());
            } else if (in.accept("as")) {
                in.label();
            } else if (in.accept("returning")) {
                grammar.types.type();
            } else if (OPTIONS.contains(in.peek())) {
                in.next();
            } else {
                return;
            }
        }
    }

    /** JSON_TABLE. Adds the names of its columns. */
    Expression table(List<String> columns) {
        int start = in.start();
        in.expect("json_table", "(");
        List<Expression> operands = new ArrayList<>();
        do {
            operands.add(grammar.expression());
            options(operands);
        } while (in.accept(","));
        columns(operands, columns);
        options(operands);
        in.expect(")");
        return grammar.special(start, "json_table", operands);
    }

    private void columns(List<Expression> operands, List<String> names) {
        grammar.enter(Grammar.CONSTRUCT_COST);
        in.expect("columns", "(");
        do {
            if (in.at("nested", "path") || (in.at("nested") && in.kind(1) == TokenKind.STRING)) {
                in.next();
                in.accept("path");
                in.string();
                options(operands);
                columns(operands, names);
            } else {
                names.add(in.identifier());
                if (!in.accept("for", "ordinality")) {
                    grammar.types.type();
                    options(operands);
                }
            }
        } while (in.accept(","));
        in.expect(")");
        grammar.leave(Grammar.CONSTRUCT_COST);
    }
}
