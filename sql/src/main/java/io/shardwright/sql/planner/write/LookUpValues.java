package io.shardwright.sql.planner.write;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Casts;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Has PostgreSQL compute the values of an INSERT that decide where its rows go, or that only the home node has, and
 * splices them in as constants. The rows can then be split as VALUES, so that RETURNING keeps their order.
 *
 * <pre>
 * INSERT INTO t (k, id) VALUES (40 + 2, nextval('s'))
 *
 * look up: VALUES (40 + 2, nextval('s'))
 * then:    INSERT INTO t (k, id) VALUES ('42', '7')
 * </pre>
 */
public record LookUpValues(
        Analysis analysis, Insertion insertion, Distribution.Sharded sharded, Function<String, Plan.Steps> planner) {
    /** Empty unless the statement is such an INSERT. */
    public static Optional<Plan> of(Analysis analysis, Function<String, Plan.Steps> planner) {
        Block write = analysis.root();
        WriteTarget target = write.core() instanceof Dml.Insert && write.with().isEmpty()
                ? WriteTarget.of(write).orElse(null)
                : null;
        if (target == null
                || !(analysis.context.distribution(target.table()) instanceof Distribution.Sharded sharded)
                || analysis.onlyNode(analysis.needs()).isPresent()) {
            return Optional.empty();
        }
        Insertion insertion = Insertion.of(write, target).get(0);
        LookUpValues lookUp = new LookUpValues(analysis, insertion, sharded, planner);
        Block query = insertion.query();
        return query == null ? lookUp.values() : lookUp.orderedRows(query);
    }

    private Optional<Plan> values() {
        List<List<Expression>> rows = insertion.rows();
        if (rows.size() == 1 && rows.get(0).stream().anyMatch(analysis::returnsSet)) {
            return Optional.empty();
        }
        List<Integer> keyPositions = insertion.placingColumns(sharded).stream()
                .map(insertion::position)
                .toList();
        List<Set<String>> nodes = SplitValues.nodesOfRows(analysis, insertion, sharded);
        // For each row that has any, the values to look up by their positions.
        List<Map<Integer, Expression>> asked = new ArrayList<>();
        SortedSet<Integer> positions = new TreeSet<>();
        for (int row = 0; row < rows.size(); row++) {
            Map<Integer, Expression> own = new TreeMap<>();
            for (int position = 0; position < rows.get(row).size(); position++) {
                Expression value = rows.get(row).get(position);
                // A parent is looked for while the plan runs, whatever gives its id.
                boolean decidesNode = nodes.get(row).size() != 1
                        && keyPositions.contains(position)
                        && sharded.parent().isEmpty();
                if (!Insertion.isDefault(value) && (decidesNode || !runsAnywhere(value))) {
                    own.put(position, value);
                }
            }
            if (!own.isEmpty()) {
                asked.add(own);
                positions.addAll(own.keySet());
            }
        }
        return asked.isEmpty() ? Optional.empty() : Optional.of(values(asked, List.copyOf(positions)));
    }

    private boolean runsAnywhere(Expression value) {
        return value instanceof Expression.Literal
                || value instanceof Expression.Parameter
                || SplitValues.isSameEverywhere(analysis, analysis.partNeeds.in(value));
    }

    private Plan values(List<Map<Integer, Expression>> asked, List<Integer> positions) {
        List<Column> listed = Casts.listed(insertion);
        String lookup = asked.stream()
                .map(row -> positions.stream()
                        .map(position -> row.containsKey(position)
                                ? Casts.toPortable(listed.get(position), analysis.sql(row.get(position)))
                                : "NULL")
                        .collect(joining(", ")))
                .collect(joining("), (", "VALUES (", ")"));
        String subject = positions.stream().map(insertion.listed()::get).collect(joining(", ", "the values of ", ""));
        return deferred(subject, lookup, found -> {
            Edits edits = new Edits(analysis.text);
            for (int index = 0; index < asked.size(); index++) {
                List<@Nullable String> row = found.get(index);
                asked.get(index)
                        .forEach((position, value) ->
                                edits.replace(value.span(), constant(row.get(positions.indexOf(position)))));
            }
            return edits.render(analysis.root().span());
        });
    }

    /** Clients match RETURNING to their rows by position, also where they pass those as arrays or sort them. */
    private Optional<Plan> orderedRows(Block query) {
        Dml.Insert insert = (Dml.Insert) analysis.root().core();
        if (!insert.returning().isPresent() || !hasOrder(analysis, query)) {
            return Optional.empty();
        }
        return Optional.of(deferred(
                "the rows to insert", rowsQuery(analysis, insertion), found -> withRows(analysis, insertion, found)));
    }

    /** A query for the rows that an INSERT takes from its own query, in a form that survives being written as text. */
    public static String rowsQuery(Analysis analysis, Insertion insertion) {
        List<Column> listed = Casts.listed(insertion);
        List<String> names = analysis.names.columns(listed.size());
        return analysis.withPrefix()
                + IntStream.range(0, listed.size())
                        .mapToObj(index -> Casts.toPortable(listed.get(index), names.get(index)))
                        .collect(joining(", ", "SELECT ", " FROM ("))
                + PartitionInsert.rowsOf(analysis, insertion) + ") AS " + analysis.names.relation() + " ("
                + String.join(", ", names) + ")";
    }

    /** The INSERT with the rows of that query in place of the query and its WITH. */
    public static String withRows(Analysis analysis, Insertion insertion, List<List<@Nullable String>> rows) {
        Edits edits = new Edits(analysis.text);
        edits.replace(
                ((Dml.Insert) analysis.root().core()).sourceSpan(),
                rows.isEmpty()
                        ? insertion.listed().stream()
                                .map(name -> "NULL")
                                .collect(joining(", ", "SELECT ", " WHERE false"))
                        : rows.stream()
                                .map(row ->
                                        row.stream().map(LookUpValues::constant).collect(joining(", ")))
                                .collect(joining("), (", "VALUES (", ")")));
        return edits.render(analysis.afterWith());
    }

    /** Whether clients can rely on the order of a query's rows. */
    static boolean hasOrder(Analysis analysis, Block query) {
        return analysis.partNeeds.of(query).accesses().isEmpty() || isOrdered(query);
    }

    /** Whether a query is sorted, or only adds columns to one that is. */
    private static boolean isOrdered(Block query) {
        Block inner = query.sources().size() == 1 && query.sources().get(0).commonTable() == null
                ? query.sources().get(0).body()
                : null;
        return !query.orderBy().isEmpty() || (inner != null && isOrdered(inner));
    }

    private Plan deferred(String subject, String lookup, Function<List<List<@Nullable String>>, String> splice) {
        return new Plan.Deferred(
                subject, planner.apply(lookup), Optional.empty(), found -> planner.apply(splice.apply(found)));
    }

    private static String constant(@Nullable String value) {
        return value == null ? "NULL" : Quoting.literal(value);
    }
}
