package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One statement. Its span leaves out the semicolon, and the comments before and after it. */
public sealed interface Statement extends Node
        permits Dml,
                TransactionCommand,
                SessionCommand,
                Statement.Explain,
                Statement.Copy,
                Statement.Lock,
                Statement.CallProcedure,
                Statement.Do,
                Statement.CreateTableAs,
                Statement.Utility,
                Statement.Empty,
                Statement.Unparsed {
    /** EXPLAIN. */
    record Explain(Span span, List<Option> options, Statement statement) implements Statement {
        /** Whether the option, named in lower case, is given and true. */
        public boolean isOn(String name) {
            boolean on = false;
            for (Option option : options) {
                on = option.name().equals(name) ? option.isOn() : on;
            }
            return on;
        }

        @Override
        public List<Node> children() {
            return List.of(statement);
        }
    }

    /**
     * COPY, of either a table or a query.
     *
     * @param columns spans the parentheses
     * @param query if a query, its span includes the parentheses; if a write, it does not
     * @param client whether the data goes through STDIN or STDOUT, and not a file or program of the server
     * @param options spans them with their WITH; an option BINARY or DELIMITERS of the oldest syntax lies before that
     */
    record Copy(
            Span span,
            FromItem.@Nullable TableRef table,
            Clause<Name> columns,
            @Nullable Dml query,
            boolean from,
            boolean client,
            Clause<Option> options,
            Clause<Expression> where)
            implements Statement {
        @Override
        public List<Node> children() {
            return Children.of(table, query, where);
        }
    }

    /** LOCK. The mode is in lower case, as {@code access exclusive}. */
    record Lock(Span span, List<FromItem.TableRef> tables, String mode, boolean noWait) implements Statement {
        @Override
        public List<Node> children() {
            return Children.of(tables);
        }
    }

    /** CALL. */
    record CallProcedure(Span span, Expression.Call call) implements Statement {
        @Override
        public List<Node> children() {
            return List.of(call);
        }
    }

    /** DO, with its body decoded. */
    record Do(Span span, String language, String body) implements Statement, Node.Leaf {}

    /**
     * CREATE TABLE AS, SELECT INTO or CREATE MATERIALIZED VIEW.
     *
     * @param source a {@link Query} or a {@link SessionCommand.Execute}
     * @param into the INTO clause of SELECT INTO, which lies inside the source
     */
    record CreateTableAs(
            Span span,
            Name name,
            boolean materializedView,
            boolean temporary,
            boolean unlogged,
            boolean ifNotExists,
            Statement source,
            @Nullable Span into,
            boolean withData)
            implements Statement {
        @Override
        public List<Node> children() {
            return List.of(source);
        }
    }

    /**
     * Any other DDL or utility statement, of which only the kind has been read.
     *
     * @param command its verb and kind of object, such as {@code CREATE INDEX}, {@code GRANT} or {@code VACUUM}
     */
    record Utility(Span span, String command) implements Statement, Node.Leaf {}

    /** Nothing but spaces, comments and semicolons. */
    record Empty(Span span) implements Statement, Node.Leaf {}

    /**
     * Text that is not a statement known to the parser: a syntax error, or syntax of a later PostgreSQL.
     *
     * @param position the index of the character at which parsing stopped
     */
    record Unparsed(Span span, String problem, int position) implements Statement, Node.Leaf {}
}
