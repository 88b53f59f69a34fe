package io.shardwright.advisor.workload.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.Run;
import io.shardwright.advisor.workload.WorkloadBuilder;
import io.shardwright.advisor.workload.postgres.SqlStatements.Meaning;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.LiteralKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Follows one client's statements in order: its open transaction and what it has prepared. */
final class SqlSession {
    /** Binary with no type, which is never read as a value. */
    static final Arguments.Parameter UNKNOWN = new Arguments.Parameter(0, true, new byte[0]);

    private static final int MOST_PREPARED = 1_000;
    static final Shape BEGIN = Shape.split("BEGIN").get(0);

    private record Prepared(Meaning body, Shape shape) {}

    private final SqlStatements sql;
    private final WorkloadBuilder builder;
    private final boolean handWritten;
    private final Map<String, Prepared> prepared = new HashMap<>();
    private @Nullable List<Run> open;
    private double openWeight;
    private final List<ReplaySample.Line> lines = new ArrayList<>();

    SqlSession(SqlStatements sql, WorkloadBuilder builder, boolean handWritten) {
        this.sql = sql;
        this.builder = builder;
        this.handWritten = handWritten;
    }

    static Arguments.Parameter parameter(@Nullable String text) {
        return new Arguments.Parameter(0, false, text == null ? null : text.getBytes(UTF_8));
    }

    /**
     * Counts a statement.
     *
     * @param weight null for that of the open transaction, or else 1
     * @return its run, if it touches the data
     */
    Optional<Run> add(Shape shape, List<Arguments.Parameter> parameters, @Nullable Double weight) {
        return add(sql.meaning(shape), shape, parameters, weight != null ? weight : open != null ? openWeight : 1);
    }

    private Optional<Run> add(Meaning meaning, Shape shape, List<Arguments.Parameter> parameters, double weight) {
        if (meaning instanceof SqlStatements.Rows || meaning instanceof SqlStatements.Omitted) {
            keep(new ReplaySample.Line(shape, parameters, meaning, weight));
        }
        if (meaning instanceof SqlStatements.Rows rows) {
            return Optional.of(count(rows.run(shape, parameters), weight));
        }
        if (meaning instanceof SqlStatements.Execute execute) {
            Prepared statement = prepared.get(execute.name());
            if (statement != null) {
                List<Arguments.Parameter> values = execute.arguments().stream()
                        .map(argument -> value(argument, shape))
                        .toList();
                return add(statement.body(), statement.shape(), values, weight);
            }
            builder.omit(Omission.UNKNOWN_PREPARED, "EXECUTE " + execute.name());
        } else if (meaning instanceof SqlStatements.Prepare prepare) {
            if (prepared.size() < MOST_PREPARED && !(prepare.body() instanceof SqlStatements.Execute)) {
                prepared.put(prepare.name(), new Prepared(prepare.body(), shape));
            }
        } else if (meaning instanceof SqlStatements.Omitted omitted) {
            builder.omit(omitted.reason(), omitted.example());
        } else if (meaning instanceof SqlStatements.End end && !end.chained()) {
            end();
        } else {
            begin(meaning instanceof SqlStatements.Begin ? shape : BEGIN, weight);
        }
        return Optional.empty();
    }

    private void keep(ReplaySample.Line line) {
        if (open == null) {
            sql.keep(line);
        } else if (sql.keeps() && lines.size() < WorkloadBuilder.MOST_STEPS) {
            lines.add(line);
        }
    }

    private Run count(Run run, double weight) {
        if (handWritten) {
            builder.weighted(run, weight);
        } else {
            builder.logged(run);
        }
        if (open != null && open.size() < WorkloadBuilder.MOST_STEPS && weight > 0) {
            open.add(run);
        }
        return run;
    }

    private static Arguments.Parameter value(Expression argument, Shape shape) {
        if (argument instanceof Expression.Cast cast) {
            return value(cast.operand(), shape);
        }
        if (argument instanceof Expression.Literal literal) {
            return parameter(
                    literal.kind() == LiteralKind.NULL
                            ? null
                            : literal.ordinal() < 0 ? literal.value() : shape.value(literal.ordinal()));
        }
        return UNKNOWN;
    }

    boolean inTransaction() {
        return open != null;
    }

    void begin(Shape statement, double weight) {
        end();
        open = new ArrayList<>();
        openWeight = weight;
        keep(new ReplaySample.Line(statement, List.of(), new SqlStatements.Begin(), weight));
    }

    /** Ends the open transaction, if there is one. One that was rolled back did its work too. */
    void end() {
        if (open != null) {
            builder.transaction(open, openWeight, handWritten);
            sql.keep(lines.toArray(ReplaySample.Line[]::new));
            lines.clear();
            open = null;
        }
    }
}
