package io.shardwright.sql.parser;

import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Option;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Chooses among the kinds of statement, and reads those that wrap others or have no parser of their own. */
final class StatementParser extends GrammarPart {
    private static final Set<String> EXPLAINABLE =
            Keywords.words("select with values table ( insert update delete merge execute declare create refresh");

    StatementParser(Grammar grammar) {
        super(grammar);
    }

    Statement statement() {
        return switch (in.peek()) {
            case "select", "with", "values", "table", "(", "insert", "update", "delete", "merge" -> dmlOrSelectInto();
            case "begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release" ->
                TransactionParser.command(in);
            case "prepare" ->
                in.peek(1).equals("transaction") && in.kind(2) == TokenKind.STRING
                        ? TransactionParser.command(in)
                        : new SessionParser(grammar).command();
            case "execute",
                    "deallocate",
                    "discard",
                    "declare",
                    "fetch",
                    "move",
                    "close",
                    "listen",
                    "unlisten",
                    "notify" -> new SessionParser(grammar).command();
            case "set", "reset" -> SettingParser.setOrReset(in);
            case "show" -> SettingParser.show(in);
            case "explain" -> explain();
            case "copy" -> CopyParser.copy(grammar);
            case "lock" -> lock();
            case "call" -> call();
            case "do" -> anonymousBlock();
            default -> utility();
        };
    }

    Statement dmlOrSelectInto() {
        Dml dml = grammar.queries.dml();
        Clause<Name> into = dml instanceof Query ? grammar.selects.claimInto() : null;
        if (into == null) {
            return dml;
        }
        Name name = into.items().get(0);
        return createTableAs(dml.span(), name, "CREATE TABLE", into.span().start(), false, dml, into.span(), true);
    }

    private Statement explain() {
        int start = in.start();
        in.next();
        List<Option> options = new ArrayList<>();
        if (in.at("(") && !in.atSubquery()) {
            options.addAll(in.parenthesized(() -> CopyParser.option(in)));
        } else {
            while (in.atAny("analyze", "analyse", "verbose")) {
                Span span = in.tokens().span(in.index());
                options.add(new Option(span, in.next().equals("verbose") ? "verbose" : "analyze", List.of(), false));
            }
        }
        in.require(EXPLAINABLE.contains(in.peek()));
        Statement statement = statement();
        return new Statement.Explain(in.spanFrom(start), List.copyOf(options), statement);
    }

    private Statement lock() {
        int start = in.start();
        in.next();
        in.accept("table");
        List<FromItem.TableRef> tables = in.list(grammar.from::relation);
        List<String> mode = new ArrayList<>();
        if (in.accept("in")) {
            do {
                mode.add(in.expectAny("access", "row", "share", "update", "exclusive"));
            } while (!in.accept("mode"));
        }
        boolean noWait = in.accept("nowait");
        return new Statement.Lock(
                in.spanFrom(start), tables, mode.isEmpty() ? "access exclusive" : String.join(" ", mode), noWait);
    }

    private Statement call() {
        int start = in.start();
        in.next();
        Expression.Call call = grammar.calls.call(in.dottedName());
        return new Statement.CallProcedure(in.spanFrom(start), call);
    }

    private Statement anonymousBlock() {
        int start = in.start();
        in.next();
        String language = in.accept("language") ? in.next() : "plpgsql";
        String body = in.string();
        language = in.accept("language") ? in.next() : language;
        return new Statement.Do(in.spanFrom(start), language, body);
    }

    private Statement utility() {
        int start = in.start();
        String command = UtilityCommands.read(in);
        if (command.equals("CREATE TABLE") || command.equals("CREATE MATERIALIZED VIEW")) {
            boolean ifNotExists = in.accept("if", "not", "exists");
            Name name = in.qualifiedName();
            if (in.skipTo("as")) {
                in.next();
                Statement source = in.at("execute") ? new SessionParser(grammar).command() : grammar.queries.query();
                boolean withData = !in.accept("with", "no", "data");
                in.accept("with", "data");
                return createTableAs(in.spanFrom(start), name, command, start, ifNotExists, source, null, withData);
            }
        }
        // Only the lexer knows which semicolons lie inside a statement.
        Shape shape = Shape.split(in.tokens().text()).get(0);
        while (in.start() < shape.span().end()) {
            in.require(in.kind() != TokenKind.ERROR);
            in.seek(in.index() + 1);
        }
        return new Statement.Utility(in.spanFrom(start), command);
    }

    /** The words that say how long the table lasts lie between {@code modifiersStart} and its name. */
    private Statement createTableAs(
            Span span,
            Name name,
            String command,
            int modifiersStart,
            boolean ifNotExists,
            Statement source,
            @Nullable Span into,
            boolean withData) {
        Tokens tokens = in.tokens();
        List<String> modifiers = IntStream.range(
                        tokens.indexAt(modifiersStart),
                        tokens.indexAt(name.span().start()))
                .mapToObj(tokens::symbol)
                .toList();
        boolean temporary = modifiers.contains("temp")
                || modifiers.contains("temporary")
                || name.schema().orElse("").equals("pg_temp");
        return new Statement.CreateTableAs(
                span,
                name,
                command.endsWith("VIEW"),
                temporary,
                modifiers.contains("unlogged"),
                ifNotExists,
                source,
                into,
                withData);
    }
}
