package io.shardwright.sql.route;

import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * How a statement uses tables, whatever their layout, by the analysis that routes it. Views are seen through; the
 * bodies of routines are not.
 *
 * @param routines those that the statement or its views may call
 * @param unknownRelations names that the schema does not list
 */
public record Footprint(
        List<Access> accesses, List<Join> joins, List<Routine> routines, List<String> unknownRelations) {

    /** The footprint of a query, a write or a CALL. That of any other statement is empty. */
    public static Footprint of(Statement statement, Schema schema, List<String> searchPath) {
        return statement instanceof Dml || statement instanceof Statement.CallProcedure
                ? new FootprintReader(Bindings.of(statement, "", schema, searchPath)).read()
                : new Footprint(List.of(), List.of(), List.of(), List.of());
    }

    /** What is done to a table's rows. */
    public enum Kind {
        READ,
        INSERT,
        UPDATE,
        DELETE
    }

    /**
     * One mention of a table.
     *
     * @param table for a partition, its root
     */
    public record Access(
            TableName table,
            Kind kind,
            Set<String> updatedColumns,
            Function<List<String>, ColumnCondition> conditions) {
        /** What the statement says of these columns, also through joins and subqueries. For an INSERT: of its rows. */
        public ColumnCondition condition(List<String> columns) {
            return conditions.apply(columns);
        }
    }

    /** Two columns that the statement makes equal. The accesses go by their index. */
    public record Join(int leftAccess, String leftColumn, int rightAccess, String rightColumn) {}
}
