package io.shardwright.advisor.simulation;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.route.Footprint;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Statement;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the columns that a routine compares with one of its arguments wherever it touches their table. A design declares
 * routines local on this evidence, and a wrong declaration gives wrong answers, so whatever is in doubt counts against it.
 */
public final class RoutineKeys {
    private static final Set<String> QUERY_STARTS = Set.of("select", "with", "insert", "update", "delete", "perform");

    /** After these, an argument outside a query is read, and neither assigned nor declared anew. */
    private static final Set<String> BEFORE_A_READ = Set.of("if", "elsif", "and", "or", "not", "when", "return", ":=");

    /** Stands for a value that is no trusted argument. */
    private static final String OTHER_VALUE = "$65535";

    private final Schema schema;
    private final CodeAnalysis code;
    private final Routine routine;
    private final Tokens tokens;
    private final List<String> searchPath;
    private final List<String> arguments;
    private final Set<String> columnNames = new HashSet<>();
    private final Set<String> distrusted = new HashSet<>();
    private final Set<TableName> doubtful = new HashSet<>();
    private final Map<TableName, Map<String, String>> pinned = new HashMap<>();

    /** The routine with this name, as a pattern lists it, unless the name is overloaded. */
    public static Optional<RoutineKeys> of(String name, Schema schema) {
        List<Routine> overloads = schema.routines(TableName.parse(name));
        return overloads.size() == 1 ? Optional.of(new RoutineKeys(overloads.get(0), schema)) : Optional.empty();
    }

    private RoutineKeys(Routine routine, Schema schema) {
        this.schema = schema;
        this.code = CodeAnalysis.of(schema);
        this.routine = routine;
        this.searchPath = List.of(routine.name().schema(), TableName.DEFAULT_SCHEMA);
        this.arguments =
                routine.arguments().stream().map(Routine.Argument::name).toList();
        boolean readable = (isProcedural() || routine.language().equals("sql"))
                && !effects().isOpaque();
        this.tokens = Tokens.of(readable ? routine.body() : "");
        for (int index = 0; index < tokens.size(); index++) {
            if (tokens.isName(index)) {
                schema.table(null, tokens.value(index), searchPath)
                        .ifPresent(table -> columnNames.addAll(table.columnNames()));
            }
        }
        effects()
                .tables()
                .forEach(name -> schema.table(name).ifPresent(table -> columnNames.addAll(table.columnNames())));
        for (int start = 0, end = 0; start < tokens.size(); start = ++end) {
            while (end < tokens.size() && !tokens.is(end, ";")) {
                end++;
            }
            readStatement(start, end);
        }
    }

    public Effects effects() {
        return code.routine(routine);
    }

    /** Each such column of the table, with the name of its argument. */
    public Map<String, String> pinnedColumns(TableName table) {
        Map<String, String> columns =
                new LinkedHashMap<>(doubtful.contains(table) ? Map.of() : pinned.getOrDefault(table, Map.of()));
        columns.values().removeIf(argument -> argument.isEmpty() || distrusted.contains(argument));
        return columns;
    }

    private boolean isProcedural() {
        return routine.language().equals("plpgsql");
    }

    private void readStatement(int start, int end) {
        int first = start;
        while (first < end && !QUERY_STARTS.contains(tokens.symbol(first))) {
            first++;
        }
        readOutsideQueries(start, first);
        if (first == end) {
            return;
        }
        Statement statement = Parser.parse(query(first, end));
        if (!(statement instanceof Dml)) {
            readOutsideQueries(first, end);
            return;
        }
        Footprint footprint = Footprint.of(statement, schema, searchPath);
        for (Routine called : footprint.routines()) {
            doubtful.addAll((called.returnsSet() ? effects() : code.routine(called)).tables());
        }
        footprint
                .accesses()
                .forEach(access -> schema.table(access.table()).ifPresent(table -> readAccess(access, table)));
    }

    private void readOutsideQueries(int start, int end) {
        if (start < end) {
            // After empty brackets it cannot be parsed, so every name in it counts.
            String text = "( ) " + tokens.text().substring(tokens.start(start), tokens.end(end - 1));
            doubtful.addAll(code.text(text, searchPath).tables());
        }
        boolean raises = false;
        for (int index = start; index < end; index++) {
            raises |= tokens.is(index, "raise");
            boolean read = raises
                    || BEFORE_A_READ.contains(tokens.symbol(index - 1))
                    || tokens.kind(index - 1) == TokenKind.OPERATOR;
            if (!read) {
                distrust(index);
            }
        }
    }

    private void distrust(int index) {
        if (tokens.kind(index) == TokenKind.PARAMETER) {
            distrusted.addAll(arguments);
        } else if (tokens.isName(index)) {
            distrusted.add(tokens.value(index));
        }
    }

    /** The query as plain SQL: without PL/pgSQL's INTO, and with {@code $n} for the n-th argument. */
    private String query(int start, int end) {
        StringBuilder sql = new StringBuilder();
        for (int index = start; index < end; index++) {
            if (isProcedural() && tokens.is(index, "into") && !tokens.is(index - 1, "insert")) {
                index += tokens.is(index + 1, "strict") ? 2 : 1;
                distrust(index);
                while (tokens.is(index + 1, ",") || tokens.is(index + 1, ".")) {
                    index += 2;
                    distrust(index);
                }
            } else {
                sql.append(index == start && tokens.is(index, "perform") ? "SELECT" : spelling(index))
                        .append(' ');
            }
        }
        return sql.toString();
    }

    private String spelling(int index) {
        if (tokens.kind(index) == TokenKind.PARAMETER && isProcedural()) {
            return OTHER_VALUE; // its number also counts the OUT arguments
        }
        boolean isArgument = tokens.isName(index)
                && !tokens.is(index - 1, ".")
                && !tokens.is(index + 1, ".")
                && arguments.contains(tokens.value(index))
                && !columnNames.contains(tokens.value(index));
        return isArgument
                ? "$" + (arguments.indexOf(tokens.value(index)) + 1)
                : tokens.text().substring(tokens.start(index), tokens.end(index));
    }

    private void readAccess(Footprint.Access access, Table table) {
        Map<String, String> own = new LinkedHashMap<>();
        for (Column column : table.columns()) {
            if (column.keyType().isPresent() && !access.updatedColumns().contains(column.name())) {
                argument(access.condition(List.of(column.name()))).ifPresent(name -> own.put(column.name(), name));
            }
        }
        pinned.computeIfAbsent(table.name(), name -> own)
                .entrySet()
                .retainAll(Map.copyOf(own).entrySet());
        doubtful.addAll(code.reading(table).tables());
        if (access.kind() != Footprint.Kind.READ) {
            doubtful.addAll(
                    code.writing(table, Trigger.Event.valueOf(access.kind().name()))
                            .tables());
        }
    }

    private Optional<String> argument(ColumnCondition condition) {
        if (condition instanceof ColumnCondition.And and) {
            return and.terms().stream().flatMap(term -> argument(term).stream()).findFirst();
        }
        return condition instanceof ColumnCondition.Test test
                        && test.comparison() == ColumnCondition.Comparison.EQUAL
                        && test.operand().expression() instanceof Expression.Parameter parameter
                        && parameter.number() <= arguments.size()
                ? Optional.of(arguments.get(parameter.number() - 1))
                : Optional.empty();
    }
}
