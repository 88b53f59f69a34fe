package io.shardwright.sql.parser;

import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.TypeName;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Names of types, and the constants that start with one of SQL's own, such as {@code interval '1' day}. */
final class TypeParser extends GrammarPart {
    private static final Map<String, String> ONE_WORD = Map.of(
            "int", "int4",
            "integer", "int4",
            "smallint", "int2",
            "bigint", "int8",
            "real", "float4",
            "boolean", "bool",
            "decimal", "numeric",
            "dec", "numeric",
            "numeric", "numeric",
            "varchar", "varchar");
    private static final Set<String> LONGER =
            Keywords.words("float bit character char nchar national time timestamp interval");
    private static final int FLOAT4_BITS = 24;

    TypeParser(Grammar grammar) {
        super(grammar);
    }

    TypeName type() {
        int start = in.start();
        in.accept("setof");
        TypeName element = atKeywordType() ? keywordType() : namedType();
        boolean array = in.accept("array");
        while (in.accept("[")) {
            array = true;
            if (in.kind() == TokenKind.INTEGER) {
                in.next();
            }
            in.expect("]");
        }
        return new TypeName(in.spanFrom(start), element.name(), element.modifiers(), element.constrained(), array);
    }

    private boolean atKeywordType() {
        return ONE_WORD.containsKey(in.peek()) || LONGER.contains(in.peek()) || in.at("double", "precision");
    }

    /** These keywords may also name columns, so it takes the next token to tell. */
    boolean atKeywordConstant() {
        return atKeywordType()
                && switch (in.peek(1)) {
                    case "(", "precision", "varying", "character", "char" -> true;
                    case "with", "without" -> in.peek(2).equals("time");
                    default -> in.kind(1) == TokenKind.STRING;
                };
    }

    Expression keywordConstant() {
        int start = in.start();
        TypeName type = keywordType();
        Expression value = grammar.operands.string();
        if (type.name().simple().equals("interval") && intervalFields()) {
            List<Expression> modifiers = modifiers();
            type = new TypeName(in.spanFrom(start), type.name(), modifiers, true, false);
        }
        return new Expression.Cast(in.spanFrom(start), value, type);
    }

    private TypeName namedType() {
        in.require(!Keywords.isReserved(in.peek()));
        Name name = in.dottedName();
        List<Expression> modifiers = modifiers();
        return new TypeName(in.spanFrom(name.span().start()), name, modifiers, !modifiers.isEmpty(), false);
    }

    private TypeName keywordType() {
        int start = in.start();
        String word = in.next();
        if (word.equals("national")) {
            in.expectAny("character", "char");
        }
        String name = switch (word) {
            case "double" -> {
                in.next();
                yield "float8";
            }
            case "float" -> isSinglePrecision() ? "float4" : "float8";
            case "bit" -> in.accept("varying") ? "varbit" : "bit";
            case "character", "char", "nchar", "national" -> in.accept("varying") ? "varchar" : "bpchar";
            default -> ONE_WORD.getOrDefault(word, word);
        };
        boolean fields = word.equals("interval") && intervalFields();
        List<Expression> modifiers = modifiers();
        if (word.startsWith("time") && !in.accept("without", "time", "zone") && in.accept("with", "time", "zone")) {
            name += "tz";
        }
        Span span = in.spanFrom(start);
        boolean constrained = fields || !modifiers.isEmpty() || name.equals("bit") || name.equals("bpchar");
        return new TypeName(span, new Name(span, List.of("pg_catalog", name)), modifiers, constrained, false);
    }

    private boolean isSinglePrecision() {
        if (!in.accept("(")) {
            return false;
        }
        in.require(in.kind() == TokenKind.INTEGER);
        String bits = in.next();
        in.expect(")");
        return bits.length() <= 2 && Integer.parseInt(bits) <= FLOAT4_BITS;
    }

    private boolean intervalFields() {
        boolean found = in.acceptAny("year", "month", "day", "hour", "minute", "second");
        if (found && in.accept("to")) {
            in.expectAny("month", "hour", "minute", "second");
        }
        return found;
    }

    private List<Expression> modifiers() {
        if (!in.at("(")) {
            return List.of();
        }
        grammar.enter(Grammar.CONSTRUCT_COST);
        List<Expression> modifiers = in.parenthesized(grammar::expression);
        grammar.leave(Grammar.CONSTRUCT_COST);
        return modifiers;
    }
}
