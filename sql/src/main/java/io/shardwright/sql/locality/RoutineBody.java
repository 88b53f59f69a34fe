package io.shardwright.sql.locality;

import com.google.common.base.Ascii;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.StatementStarts;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.lexer.TokenKind;
import io.shardwright.sql.lexer.Tokens;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Span;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The body of a routine in SQL or PL/pgSQL, split into its queries and all else. */
final class RoutineBody {
    private static final Set<String> QUERY_STARTS =
            Set.of("select", "with", "insert", "update", "delete", "merge", "perform");
    private static final Set<String> BEFORE_QUERY = Set.of("(", "query", "in", "for");

    /** Statements that go on with an expression, which assigns nothing. */
    private static final Set<String> READING_STATEMENTS =
            Set.of("if", "elsif", "elseif", "when", "case", "while", "return", "raise", "assert");

    private static final Set<String> ENDS_EXPRESSION = Set.of(";", "then", "else", "loop");
    private static final List<Trait> UNREADABLE =
            List.of(Trait.DDL, Trait.TEMPORARY_OBJECTS, Trait.CURSORS, Trait.TRANSACTION_CONTROL);

    private final Routine routine;
    private final Tokens tokens;
    private final boolean allRead;
    private final List<BoundQuery> queries = new ArrayList<>();
    private final Set<TableName> unseen = new HashSet<>();

    /** The variables that it may assign or declare anew, each with the field if that is all. */
    private final Set<List<String>> assigned = new HashSet<>();

    RoutineBody(Routine routine, Schema schema) {
        this.routine = routine;
        CodeAnalysis analysis = CodeAnalysis.of(schema);
        Effects effects = analysis.routine(routine);
        boolean readable = (isProcedural() || routine.language().equals("sql"))
                && routine.kind() != Routine.Kind.AGGREGATE
                && UNREADABLE.stream().noneMatch(effects::may)
                && !Ascii.toLowerCase(routine.body() + routine.settings()).contains("variable_conflict");
        this.tokens = Tokens.of(readable ? routine.body() : "");
        String rest = split(schema);
        Tokens outside = Tokens.of(rest);
        findAssignments(outside);
        this.allRead = readable
                && outside.indexes()
                        .noneMatch(index -> Set.of("from", "table", "execute").contains(outside.symbol(index)));
        String signature = Stream.concat(routine.arguments().stream(), routine.results().stream())
                .map(Routine.Argument::type)
                .collect(Collectors.joining(", ", routine.returnType() + ", ", ", " + routine.argumentDefaults()));
        Statement.Do logic = new Statement.Do(new Span(0, 0), "plpgsql", rest + "; PERFORM " + signature);
        unseen.addAll((readable ? analysis.block(logic, BoundQuery.everySchema(schema)) : effects).tables());
    }

    List<BoundQuery> queries() {
        return queries;
    }

    /** The tables that it may use outside its {@link #queries}. */
    Set<TableName> unseen() {
        return unseen;
    }

    /** Whether nothing outside its {@link #queries} can name a relation, even one that the schema lacks. */
    boolean isAllRead() {
        return allRead;
    }

    boolean mentions(String... words) {
        return tokens.indexes()
                .anyMatch(index -> IntStream.range(0, words.length).allMatch(at -> tokens.is(index + at, words[at])));
    }

    /** Whether an expression that is no column is the argument at a position, as the caller gave it. */
    boolean isArgument(Expression expression, int position) {
        String name = routine.arguments().get(position).name();
        if (assigned.contains(List.of(name)) || assigned.contains(List.of("$"))) {
            return false;
        } else if (expression instanceof Expression.Parameter parameter) {
            // In PL/pgSQL the numbers count OUT arguments too.
            return parameter.number() == position + 1
                    && (!isProcedural() || routine.results().isEmpty());
        }
        return expression instanceof Expression.ColumnRef column
                && List.of(List.of(name), List.of(routine.name().name(), name))
                        .contains(column.name().parts());
    }

    /** Whether an expression that is no column is a field of one of a trigger's rows, as the trigger got it. */
    boolean isField(Expression expression, Set<String> rows, String field) {
        if (expression instanceof Expression.ColumnRef column) {
            List<String> parts = column.name().parts();
            return parts.size() == 2
                    && rows.contains(parts.get(0))
                    && parts.get(1).equals(field)
                    && !assigned.contains(parts)
                    && !assigned.contains(parts.subList(0, 1));
        }
        return expression.isSpecial("coalesce")
                && ((Expression.Special) expression).operands().stream().allMatch(each -> isField(each, rows, field));
    }

    private boolean isProcedural() {
        return routine.language().equals("plpgsql");
    }

    /** Binds the queries, and gives the body with NULL in place of each. */
    private String split(Schema schema) {
        StringBuilder rest = new StringBuilder();
        int index = 0;
        while (index < tokens.size()) {
            boolean starts = QUERY_STARTS.contains(tokens.symbol(index))
                    && (StatementStarts.mayStartAt(tokens, index) || BEFORE_QUERY.contains(tokens.symbol(index - 1)));
            int end = starts ? endOfQuery(index) : index + 1;
            Optional<BoundQuery> query = starts ? BoundQuery.of(plainSql(index, end), schema) : Optional.empty();
            query.ifPresent(queries::add);
            rest.append(query.isPresent() ? "NULL" : text(index, end)).append(' ');
            index = end;
        }
        return rest.toString();
    }

    private String text(int start, int end) {
        return tokens.text().substring(tokens.start(start), tokens.end(end - 1));
    }

    private int endOfQuery(int start) {
        int depth = 0;
        for (int index = start + 1; index < tokens.size(); index++) {
            depth += tokens.is(index, "(") ? 1 : tokens.is(index, ")") ? -1 : 0;
            if (depth < 0 || tokens.is(index, ";") || (depth == 0 && isProcedural() && tokens.is(index, "loop"))) {
                return index;
            }
        }
        return tokens.size();
    }

    /** Without PL/pgSQL's PERFORM and INTO. */
    private String plainSql(int start, int end) {
        StringBuilder sql = new StringBuilder();
        int index = start;
        while (index < end) {
            if (tokens.is(index, "into") && !Set.of("insert", "merge").contains(tokens.symbol(index - 1))) {
                index += tokens.is(index + 1, "strict") ? 1 : 0;
                do {
                    index = noteAssigned(tokens, index + 1);
                } while (tokens.is(index, ","));
            } else {
                sql.append(index == start && tokens.is(index, "perform") ? "SELECT" : text(index, index + 1))
                        .append(' ');
                index++;
            }
        }
        return sql.toString();
    }

    /** Any name counts as assigned, unless it stands where only an expression can. */
    private void findAssignments(Tokens rest) {
        boolean reading = false;
        boolean hasTargets = false;
        int cases = 0;
        int index = 0;
        while (isProcedural() && index < rest.size()) {
            String word = rest.symbol(index);
            if (reading) {
                cases += word.equals("case") ? 1 : word.equals("end") ? -1 : 0;
                reading = !word.equals(";") && (cases > 0 || !ENDS_EXPRESSION.contains(word));
            } else {
                boolean starts = StatementStarts.mayStartAt(rest, index);
                cases = 0;
                hasTargets = starts ? word.equals("call") || word.equals("get") : hasTargets;
                reading = starts
                        ? READING_STATEMENTS.contains(word)
                        : !hasTargets && (word.equals(":=") || word.equals("="));
                if (!reading) {
                    index = noteAssigned(rest, index) - 1;
                }
            }
            index++;
        }
    }

    /** Gives the index after the name. A label may qualify a variable, so each of its parts may be that. */
    private int noteAssigned(Tokens within, int start) {
        List<String> parts = new ArrayList<>();
        int index = start - 2;
        do {
            index += 2;
            parts.add(
                    within.kind(index) == TokenKind.PARAMETER ? "$" : within.isName(index) ? within.value(index) : ".");
        } while (within.is(index + 1, "."));
        if (Set.of("new", "old").contains(parts.get(0))) {
            assigned.add(parts.subList(0, Math.min(2, parts.size())));
        } else {
            parts.forEach(part -> assigned.add(List.of(part)));
        }
        return index + 1;
    }
}
