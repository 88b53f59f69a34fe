package io.shardwright.sql.parser;

import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The XML functions that have a syntax of their own. */
final class XmlParser extends GrammarPart {
    private static final Set<String> FUNCTIONS =
            Keywords.words("xmlelement xmlexists xmlforest xmlparse xmlpi xmlroot xmlserialize");

    XmlParser(Grammar grammar) {
        super(grammar);
    }

    @Nullable
    Expression callOrNull() {
        if (!FUNCTIONS.contains(in.peek())) {
            return null;
        }
        int start = in.start();
        String keyword = in.next();
        in.expect("(");
        List<Expression> operands = new ArrayList<>();
        switch (keyword) {
            case "xmlelement", "xmlpi" -> {
                in.expect("name");
                in.label();
                if (in.accept(",", "xmlattributes", "(")) {
                    operands.addAll(in.list(this::labelled));
                    in.expect(")");
                }
                while (in.accept(",")) {
                    operands.add(grammar.expression());
                }
            }
            case "xmlforest" -> operands.addAll(in.list(this::labelled));
            case "xmlexists" -> passing(operands);
            case "xmlroot" -> {
                operands.add(grammar.expression());
                in.expect(",", "version");
                if (!in.accept("no", "value")) {
                    operands.add(grammar.expression());
                }
                if (in.accept(",", "standalone")) {
                    in.expectAny("yes", "no");
                    in.accept("value");
                }
            }
            default -> {
                in.expectAny("document", "content");
                operands.add(grammar.expression());
                if (in.accept("as")) {
                    grammar.types.type();
                    in.accept("no");
                    in.accept("indent");
                } else if (in.acceptAny("preserve", "strip")) {
                    in.expect("whitespace");
                }
            }
        }
        in.expect(")");
        return grammar.special(start, keyword, operands);
    }

    private Expression labelled() {
        Expression value = grammar.expression();
        if (in.accept("as")) {
            in.label();
        }
        return value;
    }

    private void passing(List<Expression> operands) {
        operands.add(grammar.operands.operand());
        in.expect("passing");
        mechanism();
        operands.add(grammar.operands.operand());
        mechanism();
    }

    private void mechanism() {
        if (in.accept("by")) {
            in.expectAny("ref", "value");
        }
    }

    /** XMLTABLE. Adds the names of its columns. */
    Expression table(List<String> columns) {
        int start = in.start();
        in.expect("xmltable", "(");
        List<Expression> operands = new ArrayList<>();
        if (in.accept("xmlnamespaces", "(")) {
            do {
                in.accept("default");
                operands.add(labelled());
            } while (in.accept(","));
            in.expect(")", ",");
        }
        passing(operands);
        in.expect("columns");
        do {
            columns.add(in.identifier());
            if (!in.accept("for", "ordinality")) {
                grammar.types.type();
                while (!in.atAny(",", ")")) {
                    if (!in.accept("not", "null") && !in.accept("null")) {
                        in.expectAny("path", "default");
                        operands.add(grammar.operators.restricted());
                    }
                }
            }
        } while (in.accept(","));
        in.expect(")");
        return grammar.special(start, "xmltable", operands);
    }
}
