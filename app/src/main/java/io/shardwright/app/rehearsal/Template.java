package io.shardwright.app.rehearsal;

import com.google.common.primitives.Ints;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.route.Footprint;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Splice;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A statement's text with blanks: its parameters, and the literals that are compared with a column or given to one.
 *
 * @param text with the parameters numbered from 1 without a gap, so that PostgreSQL can tell their types
 */
record Template(String text, Statement statement, List<Blank> blanks) {
    /**
     * @param name equal for blanks that stand for one value
     * @param parameter its number as the input has it; 0 for a literal
     * @param position its number in the template's text
     * @param uses none if the statement does not say what it is for
     */
    record Blank(Span span, String name, int parameter, int position, List<Use> uses) {}

    /** @param access tells the statement's mentions of tables apart */
    record Use(int access, Table table, Column column, ColumnCondition.Comparison comparison, boolean inserted) {}

    /** Empty for a text that cannot be parsed. Of a PREPARE it takes the statement that is prepared. */
    static Optional<Template> of(String written, Schema schema, List<String> searchPath, Design design) {
        try {
            String body = Parser.parse(written) instanceof SessionCommand.Prepare prepare
                    ? prepare.body().span().of(written)
                    : written;
            List<Integer> numbers = new ArrayList<>();
            String text = renumber(body, numbers);
            Statement statement = Parser.parse(text);
            IdentityHashMap<Expression, List<Use>> uses = new IdentityHashMap<>();
            Footprint footprint = Footprint.of(rowsPart(statement), schema, searchPath);
            for (int index = 0; index < footprint.accesses().size(); index++) {
                collect(footprint.accesses().get(index), index, schema, uses);
            }
            collectArguments(statement, schema, searchPath, design, uses);
            List<Blank> blanks = new ArrayList<>();
            for (Expression value : statement.findAll(Expression.class)) {
                List<Use> its = uses.getOrDefault(value, List.of());
                if (value instanceof Expression.Parameter parameter) {
                    int number = numbers.get(parameter.number() - 1);
                    blanks.add(new Blank(value.span(), "$" + number, number, parameter.number(), its));
                } else if (value instanceof Expression.Literal literal && literal.ordinal() >= 0 && !its.isEmpty()) {
                    blanks.add(new Blank(value.span(), "'" + literal.value(), 0, 0, its));
                }
            }
            return Optional.of(new Template(text, statement, blanks));
        } catch (ShardwrightException unreadable) {
            return Optional.empty();
        }
    }

    private static Statement rowsPart(Statement statement) {
        if (statement instanceof SessionCommand.Declare declare) {
            return declare.query();
        }
        return statement instanceof Statement.Copy copy
                ? Objects.requireNonNullElse(copy.query(), statement)
                : statement;
    }

    private static String renumber(String text, List<Integer> numbers) {
        Tokens tokens = Tokens.of(text);
        Map<Integer, Integer> positions = new HashMap<>();
        Splice result = new Splice(text);
        for (int index = 0; index < tokens.size(); index++) {
            Integer number = tokens.kind(index) == TokenKind.PARAMETER ? Ints.tryParse(tokens.value(index)) : null;
            if (number != null) {
                int position = positions.computeIfAbsent(number, first -> {
                    numbers.add(first);
                    return numbers.size();
                });
                result.replace(tokens.span(index), "$" + position);
            }
        }
        return result.toString();
    }

    private static void collect(
            Footprint.Access access, int index, Schema schema, IdentityHashMap<Expression, List<Use>> uses) {
        Table table = schema.table(access.table()).orElseThrow();
        List<Column> columns = table.columns().stream()
                .filter(column -> column.keyType().isPresent())
                .toList();
        tests(access.condition(columns.stream().map(Column::name).toList()))
                .forEach(test -> add(
                        test.operand().expression(),
                        new Use(
                                index,
                                table,
                                columns.get(test.field()),
                                test.comparison(),
                                access.kind() == Footprint.Kind.INSERT),
                        uses));
    }

    private static Stream<ColumnCondition.Test> tests(ColumnCondition condition) {
        if (condition instanceof ColumnCondition.Test test) {
            return Stream.of(test);
        }
        List<ColumnCondition> terms = condition instanceof ColumnCondition.And and
                ? and.terms()
                : condition instanceof ColumnCondition.Or or ? or.terms() : List.of();
        return terms.stream().flatMap(Template::tests);
    }

    /** The arguments that hold a local function's key are compared, within it, with the key of its group. */
    private static void collectArguments(
            Statement statement,
            Schema schema,
            List<String> searchPath,
            Design design,
            IdentityHashMap<Expression, List<Use>> uses) {
        for (Expression.Call call : statement.findAll(Expression.Call.class)) {

            for (Routine routine : schema.routines(
                    call.name().schema().orElse(null), call.name().simple(), searchPath)) {
                design.functions().stream()
                        .filter(function -> function.name().equals(routine.name()))
                        .forEach(function -> collectArguments(call, routine, function, schema, design, uses));
            }
        }
    }

    private static void collectArguments(
            Expression.Call call,
            Routine routine,
            LocalFunction function,
            Schema schema,
            Design design,
            IdentityHashMap<Expression, List<Use>> uses) {
        GroupDesign group = design.groups().stream()
                .filter(one -> one.name().equals(function.group()))
                .findFirst()
                .orElseThrow();
        Table table = schema.table(group.tables().keySet().iterator().next()).orElseThrow();
        List<Expression> arguments = call.arguments().items();
        for (int position = 0;
                position < Math.min(arguments.size(), routine.arguments().size());
                position++) {
            String given = call.argumentNames().get(position);
            int field = function.arguments()
                    .indexOf(given.isEmpty() ? routine.arguments().get(position).name() : given);
            if (field >= 0) {
                Column column = table.column(group.key().names().get(field)).orElseThrow();
                add(arguments.get(position), new Use(-1, table, column, ColumnCondition.Comparison.EQUAL, false), uses);
            }
        }
    }

    private static void add(Expression value, Use use, IdentityHashMap<Expression, List<Use>> uses) {
        if (value instanceof Expression.Cast cast) {
            add(cast.operand(), use, uses);
        } else {
            uses.computeIfAbsent(value, unused -> new ArrayList<>()).add(use);
        }
    }

    /** @param values gives SQL for a blank, or nothing to leave it as it is */
    String fill(Function<Blank, Optional<String>> values) {
        Splice result = new Splice(text);
        for (Blank blank : blanks) {
            values.apply(blank).ifPresent(value -> result.replace(blank.span(), " " + value));
        }
        return result.toString();
    }
}
