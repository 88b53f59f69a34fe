package io.shardwright.sql.ddl;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableSet;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Cursor;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.Statement;
import java.util.Set;
import java.util.stream.Collectors;

/** Judges DDL that a DO block puts together at run time, by the parts of it that are constant. */
final class DynamicDdl {
    private static final String UNKNOWN = "unknown_name";
    // The words of whatever DDL is allowed on some tables and refused on others.
    private static final Set<String> RISKY = ImmutableSet.copyOf("""
            unique primary exclude references attach detach inherit inherits trigger rule policy check type default
            generated serial smallserial bigserial expression column""".split("\\s+"));

    private DynamicDdl() {}

    /** The SQL that a call of {@code format} or a concatenation gives, with a made-up name for each unknown part. */
    static String template(String expression) {
        Statement parsed = Parser.parse("SELECT " + expression);
        if (parsed instanceof Query query && query.body() instanceof QueryBody.Select select) {
            return select.items()
                    .item()
                    .map(item -> template(item.expression()))
                    .orElse(UNKNOWN);
        }
        return UNKNOWN;
    }

    private static String template(Expression expression) {
        if (expression instanceof Expression.Literal literal) {
            return literal.value();
        } else if (expression instanceof Expression.Operation operation
                && operation.operator().isBuiltIn("||")) {
            return operation.operands().stream().map(DynamicDdl::template).collect(Collectors.joining());
        } else if (expression instanceof Expression.Call call && call.name().isBuiltIn("format")) {
            return call.arguments()
                    .item()
                    .map(DynamicDdl::template)
                    .orElse(UNKNOWN)
                    .replaceAll("%(\\d+\\$)?L", "''")
                    .replaceAll("%(\\d+\\$)?[Is]", UNKNOWN);
        }
        return UNKNOWN;
    }

    /** Whether the statement is as safe on any table as it is on an unsharded one. */
    static boolean isHarmless(String template, Statement.Utility statement, DdlContext context) {
        boolean anyDistributed = !context.layout().shardedTables().isEmpty()
                || !context.layout().referenceTables().isEmpty();
        String command = statement.command();
        if (command.matches("(CREATE|ALTER) (ROLE|USER|GROUP)")) {
            return !Ascii.toLowerCase(template).contains("password");
        } else if (!anyDistributed
                || command.matches("GRANT|REVOKE|COMMENT|ALTER DEFAULT PRIVILEGES|(CREATE|ALTER|DROP) TYPE")) {
            return true;
        } else if (!command.equals("ALTER TABLE")) {
            return !isRisky(template);
        }
        Cursor in = new Cursor(Tokens.of(template));
        in.expect("alter", "table");
        in.accept("if", "exists");
        in.accept("only");
        in.qualifiedName();
        boolean harmless = in.at("owner", "to")
                || in.at("drop", "constraint")
                || in.at("rename")
                || in.at("set")
                || in.at("validate")
                || in.at("enable", "row")
                || in.at("force", "row");
        return harmless && !in.skipTo(",");
    }

    static boolean isRisky(String sql) {
        Tokens tokens = Tokens.of(sql);
        return tokens.indexes().mapToObj(tokens::symbol).anyMatch(RISKY::contains)
                || (tokens.is(0, "alter") && tokens.is(1, "table"));
    }

    /** Whether the statement gives a sharded or reference table, or a column of one, a name that the schema lacks. */
    static boolean renamesDistributed(String sql, DdlContext context) {
        DdlPlanBuilder builder = new DdlPlanBuilder(sql, context, true);
        if (!builder.in.accept("alter", "table") || builder.in.at("all")) {
            return false;
        }
        builder.acceptIfExists();
        return context.isDistributed(builder.relation()) && (builder.in.at("rename") || builder.in.at("set", "schema"));
    }
}
