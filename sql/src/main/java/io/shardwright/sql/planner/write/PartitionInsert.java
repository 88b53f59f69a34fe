package io.shardwright.sql.planner.write;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Casts;
import io.shardwright.sql.planner.analysis.CommonTablePrefix;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Computes an INSERT's rows as a query, and gives each node those whose keys it owns.
 *
 * <pre>
 * INSERT INTO t (k, v) SELECT a, b FROM s
 *
 * 1: SELECT c1, c2, CAST(c1 AS bigint) FROM (SELECT a, b FROM s) AS r (c1, c2)
 *    INSERT INTO t (k, v) SELECT c1, c2 FROM {1, split by its third column} AS r (c1, c2)
 * </pre>
 */
final class PartitionInsert {
    private PartitionInsert() {}

    static int apply(
            Planning planning,
            Remainder remainder,
            Dml.Insert insert,
            Insertion insertion,
            Distribution.Sharded sharded) {
        Analysis analysis = remainder.analysis;
        Block write = analysis.root();
        List<Column> listed = Casts.listed(insertion);
        List<String> names = analysis.names.columns(listed.size());
        List<String> columns = new ArrayList<>();
        for (Column column : listed) {
            columns.add(Casts.to(column, names.get(columns.size())));
        }
        Block query = insertion.query();
        boolean numbered = NumberRows.canNumber(write) && (query == null || LookUpValues.hasOrder(analysis, query));
        String number = numbered ? analysis.names.column() : "";
        if (numbered) {
            columns.add("pg_catalog.row_number() OVER () AS " + number);
        }
        List<Integer> keyColumns = addKey(analysis, insertion, sharded, columns, column -> {
            int position = insertion.position(column);
            return position < 0 ? "NULL" : names.get(position);
        });
        String alias = " AS " + analysis.names.relation() + " (" + String.join(", ", names) + ")";
        String with = analysis.prefix.of(List.of(), write.branches(), write).orElseThrow(CommonTablePrefix::refusal);
        int rows = planning.part(
                with + "SELECT " + String.join(", ", columns) + " FROM (" + rowsOf(analysis, insertion) + ")" + alias);

        remainder.edits.replace(
                insert.sourceSpan(),
                "SELECT " + String.join(", ", names) + " FROM " + Markers.rows(rows) + alias
                        + (numbered ? " WHERE " + NumberRows.noting(number) : ""));
        Edits edits = remainder.finish();
        boolean usesWith = write.subqueries().stream()
                .anyMatch(subquery -> !analysis.prefix.usedBy(subquery).isEmpty());
        String sql =
                edits.render(usesWith ? write.span() : analysis.afterWith()).strip();
        PlanBuilder.Pending step = analysis.write(
                        "each row goes to the node of its key",
                        analysis.partNeeds.ofTarget(write),
                        numbered ? NumberRows.returning(sql) : sql)
                .partitioning(analysis.layout(), partition(analysis, sharded, rows, keyColumns));
        return planning.builder.add(numbered ? step.combining(NumberRows.merging(write)) : step);
    }

    /** Splits a step's rows by what {@link #addKey} has added to them. */
    static Step.Partition partition(
            Analysis analysis, Distribution.Sharded sharded, int rows, List<Integer> keyColumns) {
        Optional<IdColumns> parent = sharded.parent().map(link -> IdColumns.parentIn(link, analysis.context));
        return new Step.Partition(
                rows,
                sharded.group().name(),
                keyColumns,
                parent,
                analysis.constants.arguments().rowNodes());
    }

    /** Adds the key of a new row, or its reference to its parent, to a select list, and gives the positions of its fields. */
    static List<Integer> addKey(
            Analysis analysis,
            Insertion insertion,
            Distribution.Sharded sharded,
            List<String> columns,
            Function<Column, String> value) {
        int first = columns.size();
        Stream.concat(
                        insertion.placingColumns(sharded).stream()
                                .map(column -> Casts.toKey(column, value.apply(column))),
                        sharded.absentSalt().stream()
                                .map(absent -> absent.type().literal(KeyValue.NULL)))
                .forEach(sql -> columns.add(sql + " AS " + analysis.names.column()));
        return IntStream.range(first, columns.size()).boxed().toList();
    }

    /** A query for the rows that an insertion lists, whose constants have their columns' types. */
    static String rowsOf(Analysis analysis, Insertion insertion) {
        Block query = insertion.query();
        if (query != null) {
            Edits edits = new Edits(analysis.text);
            Casts.typeLiterals(insertion, query, edits);
            return edits.render(query.span());
        }
        List<Column> listed = Casts.listed(insertion);
        List<String> rows = insertion.rows().stream()
                .map(row -> IntStream.range(0, row.size())
                        .mapToObj(index -> value(analysis, insertion, listed.get(index), row.get(index)))
                        .collect(joining(", ")))
                .toList();
        // One row may call a function that returns a set, which VALUES allows in an INSERT alone.
        return rows.size() == 1 ? "SELECT " + rows.get(0) : rows.stream().collect(joining("), (", "VALUES (", ")"));
    }

    static String value(Analysis analysis, Insertion insertion, Column column, Expression value) {
        return Casts.to(
                column,
                Insertion.isDefault(value)
                        ? Insertion.defaultOf(insertion.target(), column).orElse("NULL")
                        : analysis.sql(value));
    }
}
