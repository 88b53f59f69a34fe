package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import com.google.common.base.Ascii;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.SyntaxException;
import io.shardwright.sql.syntax.Name;
import java.util.List;

/**
 * A schema change that nodes can make one after another: it adds one named thing to a sharded table, statements written
 * for the table without it stay valid, and dropping the thing undoes it.
 *
 * @param columnType as it was written; empty unless a column is added
 */
public record Addition(TableName table, Kind kind, String name, String columnType) {
    private static final String[] AFTER_TYPE = {
        "default",
        "not",
        "null",
        "constraint",
        "check",
        "unique",
        "primary",
        "references",
        "generated",
        "collate",
        "storage",
        "compression",
        ","
    };

    /** What is added. */
    public enum Kind {
        COLUMN,
        CONSTRAINT,
        INDEX
    }

    /** Reads a statement, and refuses any other kind of change. */
    public static Addition read(String sql, DdlContext context) {
        if (Shape.split(sql).size() != 1) {
            throw unfit("A rollout is one statement.");
        }
        try {
            Cursor in = new Cursor(Tokens.of(sql));
            if (in.accept("create", "index")) {
                return index(in, context);
            } else if (in.accept("alter", "table") && !in.at("only") && !in.at("if", "exists")) {
                return alteration(in, context);
            }
            throw unfit("This change cannot be rolled out node by node.");
        } catch (SyntaxException e) {
            throw new ShardwrightException(SqlState.SYNTAX_ERROR, e.getMessage(), null, e);
        }
    }

    private static Addition index(Cursor in, DdlContext context) {
        in.accept("concurrently");
        if (in.at("on") || in.at("if", "not")) {
            throw unfit("The index needs a name, and no IF NOT EXISTS.");
        }
        String name = in.identifier();
        in.expect("on");
        if (in.at("only")) {
            throw unfit("An index on a partitioned table alone is not valid.");
        }
        return new Addition(shardedTable(in.qualifiedName(), context).name(), Kind.INDEX, name, "");
    }

    private static Addition alteration(Cursor in, DdlContext context) {
        Table table = shardedTable(in.qualifiedName(), context);
        if (!in.accept("add") || in.atAny("check", "unique", "primary", "foreign", "exclude")) {
            throw unfit("This change cannot be rolled out node by node.");
        }
        if (!in.accept("constraint")) {
            in.accept("column");
            return column(in, table, context);
        }
        String name = in.identifier();
        if (!in.accept("check") || in.skipTo(",")) {
            throw unfit("Of constraints, only one CHECK at a time can be rolled out.");
        }
        return new Addition(table.name(), Kind.CONSTRAINT, name, "");
    }

    private static Addition column(Cursor in, Table table, DdlContext context) {
        if (in.at("if", "not")) {
            throw unfit("The column must be new, so leave out IF NOT EXISTS.");
        }
        String name = in.identifier();
        String type = textUpTo(in, AFTER_TYPE);
        if (type.matches("(?i)\"?(small|big)?serial\\d?\"?")) {
            throw unfit("Each node would number its own rows.");
        }
        boolean notNull = false;
        boolean filled = false;
        while (!in.atEnd()) {
            if (in.accept("not", "null")) {
                notNull = true;
            } else if (in.accept("default")) {
                filled = !in.at("null");
                String expression = textUpTo(in, AFTER_TYPE);
                Effects effects = context.effects(expression);
                if (!effects.tables().isEmpty()
                        || CurrentTime.isLiteral(expression, type)
                        || effects.isOpaque()
                        || List.of(Trait.SEQUENCES, Trait.CURRENT_TIME, Trait.VOLATILE).stream()
                                .anyMatch(effects::has)) {
                    throw unfit("The default must be a constant, or nodes would fill their rows differently.");
                }
            } else if (!in.accept("null")) {
                throw unfit("The column can have a type, a default and NOT NULL, and nothing else.");
            }
        }
        if (notNull && !filled) {
            throw unfit("Without a default, a NOT NULL column would fail the inserts that do not know of it.");
        }
        return new Addition(table.name(), Kind.COLUMN, name, type);
    }

    /** At least one token. */
    private static String textUpTo(Cursor in, String[] ends) {
        int start = in.start();
        in.skip();
        in.skipTo(ends);
        return in.spanFrom(start).of(in.tokens().text());
    }

    private static Table shardedTable(Name name, DdlContext context) {
        return context.table(name)
                .filter(table -> context.layout().shardedTables().containsKey(table.name()))
                .orElseThrow(() -> refusal(
                        name + " is not a sharded table.",
                        "Name one, with its schema unless that is public. Change others through a router."));
    }

    private static ShardwrightException unfit(String cause) {
        return refusal(
                cause,
                "A rollout can be ALTER TABLE ... ADD COLUMN, ALTER TABLE ... ADD CONSTRAINT name CHECK, or CREATE INDEX"
                        + " name. Make other changes through a router, on all nodes at once.");
    }

    /** Undoes it, if it has been made. */
    public String removal() {
        return kind == Kind.INDEX
                ? "DROP INDEX IF EXISTS " + new TableName(table.schema(), name).sql()
                : "ALTER TABLE %s DROP %s IF EXISTS %s".formatted(table.sql(), kind, Quoting.identifier(name));
    }

    @Override
    public String toString() {
        return Ascii.toLowerCase(kind.name()) + " " + Quoting.display(name) + " of " + table;
    }
}
