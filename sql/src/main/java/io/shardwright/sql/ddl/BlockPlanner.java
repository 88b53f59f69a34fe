package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import com.google.common.base.Ascii;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.StatementStarts;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Statement;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * DO blocks. One with no DDL runs on the home node, if it keeps away from sharded tables. One with DDL runs on every
 * node, each statement inside it planned as if it stood alone, provided that nothing else in it can lead the nodes down
 * different paths. One that cannot be analysed runs on the home node, on trial.
 */
final class BlockPlanner {
    private static final int MAX_DEPTH = 4;
    // Whether these succeed can depend on a node's rows.
    private static final Set<String> VALIDATING = Set.of("ALTER TABLE", "CREATE INDEX", "ALTER DOMAIN");
    private static final Pattern SCHEMA_ERRORS =
            Pattern.compile("(duplicate|undefined)_\\w+|invalid_table_definition|insufficient_privilege");
    /** A block with no other traits can be rolled back without showing it, and so can read borrowed rows. */
    private static final Set<Trait> LEAVE_NOTHING =
            Set.of(Trait.CURRENT_TIME, Trait.STATEMENT_TIME, Trait.PINNED, Trait.UNPINNED, Trait.VOLATILE);

    private static final String REMEDY =
            "Run its statements one by one, or keep DDL and work on rows in separate blocks.";

    private final DdlContext context;
    private final int depth;
    private final StringBuilder home = new StringBuilder();
    private final StringBuilder others = new StringBuilder();
    // The block without the statements that have been planned.
    private final StringBuilder logic = new StringBuilder();
    private Effects planned = Effects.NONE;
    private boolean everywhere;
    private boolean changesSchema;
    private boolean writesOnHome;
    private boolean validatesRows;
    private boolean renamed;

    BlockPlanner(DdlContext context, int depth) {
        this.context = context;
        this.depth = depth;
    }

    DdlPlan plan(String sql, Statement.Do block) {
        if (depth == MAX_DEPTH) {
            throw refusal("DO blocks are nested too deeply.", REMEDY);
        }
        CodeAnalysis analysis = CodeAnalysis.of(context.schema());
        if (!Ascii.equalsIgnoreCase(block.language(), "plpgsql")) {
            return onTrial(sql, block);
        }
        split(block.body());
        Effects rest =
                analysis.block(new Statement.Do(block.span(), "plpgsql", logic.toString()), context.searchPath());
        Effects all = planned.plus(rest);
        if (rest.has(Trait.DDL)
                || rest.isOpaque()
                || (all.isOpaque() && !context.layout().shardedTables().isEmpty())) {
            return onTrial(sql, block);
        }
        boolean borrows = depth == 0
                && !everywhere
                && !writesOnHome
                && all.writes().isEmpty()
                && LEAVE_NOTHING.containsAll(all.traits())
                && planned.equals(Effects.NONE)
                && home.toString().equals(logic.toString());
        Optional<String> obstacle = borrows ? Optional.empty() : context.reachesShards(all);
        if (everywhere) {
            obstacle = obstacle.or(() -> context.differsAmongNodes(rest)).or(() -> divergence(rest));
        }
        if (obstacle.isPresent()) {
            throw refusal(
                    "This DO block cannot run on " + (everywhere ? "every node" : "one node") + ": it " + obstacle.get()
                            + ".",
                    REMEDY);
        }
        return new DdlPlan(
                List.of(),
                home.toString().equals(block.body()) ? sql : "DO " + Quoting.literal(home.toString()),
                !everywhere
                        ? Optional.empty()
                        : Optional.of(
                                others.toString().equals(block.body())
                                        ? sql
                                        : "DO " + Quoting.literal(others.toString())),
                List.of(),
                Optional.empty(),
                false,
                changesSchema,
                all);
    }

    /** The block as it is, for the home node alone. The router watches what it uses there, and repeats its DDL elsewhere. */
    private DdlPlan onTrial(String sql, Statement.Do block) {
        CodeAnalysis analysis = CodeAnalysis.of(context.schema());
        Effects effects = analysis.block(block, context.searchPath()).plus(Effects.of(Trait.DYNAMIC_SQL));
        if (effects.has(Trait.TRANSACTION_CONTROL) || analysis.mayOpenSessions()) {
            throw refusal("This DO block runs SQL that cannot be analysed, or DDL inside a function.", REMEDY);
        }
        return new DdlPlan(List.of(), sql, Optional.empty(), List.of(), Optional.empty(), false, false, effects);
    }

    private Optional<String> divergence(Effects rest) {
        Tokens tokens = Tokens.of(logic.toString());
        boolean countsRows =
                tokens.indexes().anyMatch(index -> tokens.is(index, "row_count") || tokens.is(index, "found"));
        if ((writesOnHome || validatesRows) && catchesRowErrors(tokens)) {
            return Optional.of("catches errors that rows can cause, so the nodes' schemas could come to differ");
        } else if (writesOnHome && countsRows) {
            return Optional.of("depends on how many rows it wrote, and only the home node writes them");
        } else if (!Collections.disjoint(rest.reads(), planned.writes())) {
            return Optional.of("reads rows that it wrote, and only the home node writes them");
        } else if (!planned.writes().isEmpty()
                && !Collections.disjoint(planned.writes(), context.layout().referenceTables())) {
            return Optional.of("both changes the schema and writes to a reference table");
        } else if (rest.has(Trait.TRANSACTION_CONTROL)) {
            return Optional.of("commits or rolls back");
        } else if (rest.has(Trait.SEQUENCES)
                || rest.has(Trait.NOTIFY)
                || rest.has(Trait.RELAYED_NOTIFY)
                || rest.has(Trait.LARGE_OBJECTS)) {
            return Optional.of("uses sequences, notifications or large objects, which are the home node's");
        }
        return rest.has(Trait.VOLATILE) && !rest.has(Trait.ADVISORY_LOCKS)
                ? Optional.of("calls a volatile function")
                : Optional.empty();
    }

    private static boolean catchesRowErrors(Tokens tokens) {
        boolean handling = false;
        for (int index = 0; index < tokens.size(); index++) {
            handling |= tokens.is(index, "exception") && tokens.is(index + 1, "when");
            boolean condition = tokens.is(index - 1, "when") || tokens.is(index - 1, "or");
            if (handling
                    && condition
                    && !SCHEMA_ERRORS.matcher(tokens.symbol(index)).matches()) {
                return true;
            }
        }
        return false;
    }

    private void split(String body) {
        Tokens tokens = Tokens.of(body);
        int position = 0;
        int index = 0;
        boolean declaring = false;
        while (index < tokens.size()) {
            declaring = StatementStarts.declaresAt(tokens, index, declaring);
            boolean definition = StatementStarts.definitionAt(tokens, index)
                    || (StatementStarts.mayStartAt(tokens, index)
                            && List.of("truncate", "do").contains(tokens.symbol(index)));
            boolean execute = StatementStarts.mayStartAt(tokens, index) && StatementStarts.executeAt(tokens, index);
            boolean write =
                    List.of("insert", "update", "delete", "merge", "with").contains(tokens.symbol(index))
                            && StatementStarts.commandAt(tokens, index);
            if (declaring || (!definition && !execute && !write)) {
                index++;
                continue;
            }
            int end = StatementStarts.end(tokens, index);
            keep(body.substring(position, tokens.start(index)));
            position = tokens.end(end - 1);
            String statement = body.substring(tokens.start(index), position);
            if (execute) {
                execute(statement);
            } else {
                statement(statement, UnaryOperator.identity(), statement);
            }
            index = end;
        }
        keep(body.substring(position));
    }

    private void keep(String text) {
        add(text, text, text);
    }

    private void add(String onHome, String onOthers, String asLogic) {
        home.append(onHome);
        others.append(onOthers);
        logic.append(asLogic);
    }

    /** Plans SQL that the block runs as {@code written}; {@code quote} makes a statement of the block from SQL. */
    private void statement(String sql, UnaryOperator<String> quote, String written) {
        Statement statement = Parser.parse(sql);
        if (isDefinition(statement)) {
            DdlPlan plan = definition(sql, statement);
            Function<String, String> script = text -> Stream.of(plan.before(), List.of(text), plan.after())
                    .flatMap(List::stream)
                    .map(part -> part.equals(sql) ? written : quote.apply(part))
                    .collect(Collectors.joining("; "));
            add(script.apply(plan.home()), plan.others().map(script).orElse("NULL"), "NULL");
        } else if (statement instanceof Dml.Write write && !write.returning().isPresent()) {
            planned = planned.plus(context.effects(sql));
            writesOnHome = true;
            add(written, "NULL", "NULL");
        } else {
            keep(written);
        }
    }

    // In PL/pgSQL, SELECT INTO sets variables.
    private static boolean isDefinition(Statement statement) {
        return statement instanceof Statement.Utility
                || statement instanceof Statement.Do
                || (statement instanceof Statement.CreateTableAs create && create.into() == null);
    }

    private DdlPlan definition(String sql, Statement statement) {
        boolean renames = DynamicDdl.renamesDistributed(sql, context);
        if (renamed && !renames && DynamicDdl.isRisky(sql)) {
            throw refusal("This DO block goes on to change a sharded or reference table after renaming.", REMEDY);
        }
        renamed |= renames;
        validatesRows |= !(statement instanceof Statement.Utility utility) || VALIDATING.contains(utility.command());
        DdlPlan plan = DdlPlanner.plan(sql, statement, context, depth + 1);
        if (plan.fill().isPresent()) {
            throw refusal("This DO block creates a table from the rows of sharded tables.", REMEDY);
        }
        everywhere |= plan.others().isPresent();
        changesSchema |= plan.changesSchema();
        planned = planned.plus(plan.effects());
        return plan;
    }

    private void execute(String written) {
        Tokens tokens = Tokens.of(written);
        if (tokens.size() == 2 && tokens.kind(1) == TokenKind.STRING) {
            statement(tokens.value(1), sql -> "EXECUTE " + Quoting.literal(sql), written);
            return;
        }
        String argument = written.substring(tokens.start(1));
        String template = DynamicDdl.template(argument);
        Statement statement = Parser.parse(template);
        if (statement instanceof Statement.Utility utility && DynamicDdl.isHarmless(template, utility, context)) {
            DdlPlan plan = definition(template, statement);
            if (plan.others().equals(Optional.of(template))
                    && plan.before().isEmpty()
                    && plan.after().isEmpty()) {
                add(written, written, "PERFORM " + argument);
                return;
            }
        }
        keep(written);
    }
}
