package io.shardwright.sql.parser;

import com.google.common.base.Ascii;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.LiteralKind;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.SessionCommand.Direction;
import io.shardwright.sql.syntax.SessionCommand.Discarded;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import io.shardwright.sql.syntax.TypeName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Statements about prepared statements, cursors and notifications. */
final class SessionParser extends GrammarPart {
    private final int start;

    SessionParser(Grammar grammar) {
        super(grammar);
        this.start = in.start();
    }

    SessionCommand command() {
        String verb = in.next();
        return switch (verb) {
            case "prepare" -> prepare();
            case "execute" -> {
                String name = in.identifier();
                List<Expression> arguments = in.at("(") ? in.parenthesized(grammar::expression) : List.of();
                yield new SessionCommand.Execute(span(), name, arguments);
            }
            case "deallocate" -> {
                if (in.tokens().isName(in.index() + 1)) {
                    in.expect("prepare");
                }
                String name = nameUnless("all");
                yield new SessionCommand.Deallocate(span(), name);
            }
            case "discard" -> {
                String target = in.expectAny("all", "plans", "sequences", "temp", "temporary");
                yield new SessionCommand.Discard(
                        span(),
                        target.equals("temp") ? Discarded.TEMPORARY : Discarded.valueOf(Ascii.toUpperCase(target)));
            }
            case "declare" -> declare();
            case "fetch", "move" -> fetch(verb.equals("move"));
            case "close" -> {
                String cursor = nameUnless("all");
                yield new SessionCommand.Close(span(), cursor);
            }
            case "listen" -> {
                String channel = in.identifier();
                yield new SessionCommand.Listen(span(), channel);
            }
            case "unlisten" -> {
                String channel = nameUnless("*");
                yield new SessionCommand.Unlisten(span(), channel);
            }
            default -> {
                String channel = in.identifier();
                if (in.accept(",")) {
                    in.string();
                }
                yield new SessionCommand.Notify(span(), channel);
            }
        };
    }

    private Span span() {
        return in.spanFrom(start);
    }

    private @Nullable String nameUnless(String everything) {
        return in.accept(everything) ? null : in.identifier();
    }

    private SessionCommand prepare() {
        String name = in.identifier();
        List<TypeName> types = in.at("(") ? in.parenthesized(grammar.types::type) : List.of();
        in.expect("as");
        Statement body = new StatementParser(grammar).dmlOrSelectInto();
        return new SessionCommand.Prepare(span(), name, types, body);
    }

    private SessionCommand declare() {
        String name = in.identifier();
        boolean binary = false;
        Boolean scroll = null;
        while (!in.accept("cursor")) {
            if (in.accept("binary")) {
                binary = true;
            } else if (!in.acceptAny("insensitive", "asensitive")) {
                scroll = !in.accept("no");
                in.expect("scroll");
            }
        }
        boolean hold = !in.accept("without", "hold") && in.accept("with", "hold");
        in.expect("for");
        Query query = grammar.queries.query();
        return new SessionCommand.Declare(span(), name, binary, scroll, hold, query);
    }

    private SessionCommand fetch(boolean move) {
        // The last word is the cursor, even if it is spelled like a direction.
        boolean directed = !atLastToken()
                && in.atAny("next", "prior", "first", "last", "absolute", "relative", "forward", "backward");
        String word = directed ? in.next() : "forward";
        Direction direction = switch (word) {
            case "next", "forward" -> Direction.FORWARD;
            case "prior", "backward" -> Direction.BACKWARD;
            case "relative" -> Direction.RELATIVE;
            default -> Direction.ABSOLUTE;
        };
        long count = switch (word) {
            case "next", "prior", "first" -> 1;
            case "last" -> -1;
            case "absolute", "relative" -> signedInteger();
            default -> in.accept("all") ? Long.MAX_VALUE : in.tokens().isName(in.index()) ? 1 : signedInteger();
        };
        in.acceptAny("from", "in");
        String cursor = in.identifier();
        return new SessionCommand.Fetch(span(), cursor, move, direction, count);
    }

    private boolean atLastToken() {
        return in.peek(1).equals(";") || in.kind(1) == TokenKind.END;
    }

    private long signedInteger() {
        boolean negative = !in.accept("+") && in.accept("-");
        in.require(in.kind() == TokenKind.INTEGER && in.tokens().literalKind(in.index()) == LiteralKind.INTEGER);
        long magnitude = Long.parseLong(in.next());
        return negative ? -magnitude : magnitude;
    }
}
