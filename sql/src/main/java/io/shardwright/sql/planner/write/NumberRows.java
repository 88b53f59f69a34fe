package io.shardwright.sql.planner.write;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Planning;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Has an INSERT on several nodes return the number of each row, so that RETURNING keeps their order even where a trigger
 * or a conflict skips some. PostgreSQL computes, inserts and returns one row at a time, so a setting can carry the number.
 */
final class NumberRows {
    private static final String SETTING = "'shardwright.inserted_row'";

    private NumberRows() {}

    static boolean canNumber(Block write) {
        return !write.items().isEmpty() && !write.isOpen();
    }

    /** A condition that is true, and notes the number of the row for which it is evaluated. */
    static String noting(String number) {
        return "pg_catalog.set_config(" + SETTING + ", CAST(" + number + " AS pg_catalog.text), true) IS NOT NULL";
    }

    /** Adds the number to the RETURNING that ends an INSERT's text. */
    static String returning(String insert) {
        return insert + ", CAST(pg_catalog.current_setting(" + SETTING + ") AS pg_catalog.int8)";
    }

    static Combine merging(Block write) {
        return new Combine.Merge(
                List.of(new Combine.SortColumn(write.outputs().size(), false, false)), 1, 0, Long.MAX_VALUE);
    }

    /** A query for the rows that a write in WITH returns, in their order. */
    static String rowsOf(Planning planning, Analysis analysis, Block write, int step) {
        String rows = analysis.rowsOf(step);
        if (!(planning.builder.get(step).combine() instanceof Combine.Merge merge) || merge.hiddenColumns() == 0) {
            return "SELECT * FROM " + rows;
        }
        planning.builder.concatenate(step);
        List<Output> outputs = write.outputs();
        List<String> columns = analysis.names.columns(outputs.size() + 1);
        return IntStream.range(0, outputs.size())
                        .mapToObj(index -> columns.get(index) + " AS "
                                + Quoting.identifier(outputs.get(index).name()))
                        .collect(joining(", ", "SELECT ", " FROM "))
                + rows + " (" + String.join(", ", columns) + ") ORDER BY " + columns.get(outputs.size());
    }
}
