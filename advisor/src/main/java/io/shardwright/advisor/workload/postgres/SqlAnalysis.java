package io.shardwright.advisor.workload.postgres;

import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.workload.Access;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.Operation;
import io.shardwright.advisor.workload.PatternTally;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.prune.Constants;
import io.shardwright.sql.route.Footprint;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.LiteralKind;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.Statement;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Finds a SQL statement's accesses with the router's own analysis. Names are sought in {@code public} first. */
final class SqlAnalysis {
    private final Dataset dataset;
    private final List<String> searchPath;
    private final CodeAnalysis code;

    /**
     * @param filters one for each access
     * @param whyEmpty the reason to give if the form has no access
     */
    record Result(PatternTally.Form form, List<SqlFilter> filters, Omission whyEmpty) {
        List<Condition> conditions(Shape shape, List<Arguments.Parameter> parameters) {
            Constants constants = new Constants(shape::value, new Arguments(parameters, Optional.of(ZoneOffset.UTC)));
            return filters.stream().map(filter -> filter.with(constants)).toList();
        }
    }

    SqlAnalysis(Dataset dataset) {
        this.dataset = dataset;
        this.code = CodeAnalysis.of(dataset.schema());
        this.searchPath = dataset.searchPath();
    }

    Result of(Statement statement, String text) {
        Footprint footprint = Footprint.of(statement, dataset.schema(), searchPath);
        List<Access> accesses = new ArrayList<>();
        List<SqlFilter> filters = new ArrayList<>();
        Map<Integer, Integer> kept = new HashMap<>();
        Map<Expression, Integer> slots = new HashMap<>();
        for (int index = 0; index < footprint.accesses().size(); index++) {
            Footprint.Access access = footprint.accesses().get(index);
            Optional<DataTable> table = dataset.table(access.table());
            if (table.isPresent()) {
                List<Field> fields = table.get().fields().stream()
                        .filter(field -> field.canBeKey() && field.keyType().isPresent())
                        .toList();
                SqlFilter filter = new SqlFilter(
                        access.condition(fields.stream().map(Field::name).toList()), fields, slots);
                kept.put(index, accesses.size());
                filters.add(filter);
                accesses.add(new Access(
                        access.table(),
                        Operation.valueOf(access.kind().name()),
                        filter.with(null),
                        access.updatedColumns(),
                        false));
            }
        }
        // Nothing is known of which rows a routine touches.
        Effects called = footprint.routines().stream().map(code::routine).reduce(Effects.NONE, Effects::plus);
        for (TableName table : new TreeSet<>(called.tables())) {
            if (dataset.table(table).isPresent()) {
                filters.add(SqlFilter.NONE);
                Operation operation = called.writes().contains(table) ? Operation.UPDATE : Operation.READ;
                accesses.add(new Access(table, operation, Condition.ALWAYS));
            }
        }
        List<QueryPattern.Join> joins = footprint.joins().stream()
                .map(join -> new QueryPattern.Join(
                        kept.getOrDefault(join.leftAccess(), -1),
                        join.leftColumn(),
                        kept.getOrDefault(join.rightAccess(), -1),
                        join.rightColumn()))
                .filter(join -> join.leftAccess() >= 0 && join.rightAccess() >= 0)
                .toList();
        List<String> routines = footprint.routines().stream()
                .map(Routine::name)
                .map(TableName::toString)
                .distinct()
                .toList();
        boolean elsewhere = !footprint.accesses().isEmpty()
                || footprint.unknownRelations().stream()
                        .anyMatch(name -> !name.matches("(pg_|information_schema\\.).*"));
        boolean opaque = called.isOpaque() || statement instanceof Statement.CallProcedure;
        return new Result(
                new PatternTally.Form(text, limit(statement), accesses, joins, routines),
                filters,
                elsewhere ? Omission.OTHER_TABLE : opaque ? Omission.OPAQUE_CODE : Omission.NO_TABLE);
    }

    private static @Nullable Long limit(Statement statement) {
        if (!(statement instanceof Query query)) {
            return null;
        }
        if (query.limit().item().orElse(null) instanceof Expression.Literal count
                && count.kind() == LiteralKind.INTEGER) {
            return Long.valueOf(count.value());
        }
        return query.impliedOne() ? Long.valueOf(1) : null;
    }
}
