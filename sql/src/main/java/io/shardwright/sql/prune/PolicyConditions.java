package io.shardwright.sql.prune;

import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Query;
import java.util.List;

/**
 * What a table's policies say of the rows that a statement can see. Each such row meets at least one of them, whichever
 * are for its command and role.
 */
public final class PolicyConditions {
    /** Wraps an operand that counts only if the policies of a table apply to the session. Its form is that table's name. */
    static final String GUARD = "under the policies of";

    private PolicyConditions() {}

    /** A view's tables are read under its owner's policies, and MERGE also finds rows that it may not change. */
    public static ColumnCondition on(Source source, List<String> columns, Schema schema) {
        Table table = source.table();
        List<String> policies = table.rowSecurity().policyExpressions();
        if (!table.rowSecurity().enabled()
                || policies.isEmpty()
                || source.block().inView()
                || source.block().core() instanceof Dml.Merge) {
            return ColumnCondition.ANY;
        }
        return guarded(
                ColumnCondition.or(policies.stream()
                        .map(policy -> of(policy, table, columns, schema))
                        .toList()),
                table);
    }

    private static ColumnCondition of(String policy, Table table, List<String> columns, Schema schema) {
        String sql = "SELECT FROM %s WHERE %s".formatted(table.name().sql(), policy);
        if (!(Parser.parse(sql) instanceof Query query)) {
            return ColumnCondition.ANY;
        }
        Bindings bindings = Bindings.of(query, sql, schema, List.of());
        Source rows = bindings.root().sources().get(0);
        return new Restrictions(bindings)
                .on(rows, columns.stream().map(rows::field).toList());
    }

    private static ColumnCondition guarded(ColumnCondition condition, Table table) {
        if (condition instanceof ColumnCondition.And and) {
            return ColumnCondition.and(
                    and.terms().stream().map(term -> guarded(term, table)).toList());
        } else if (condition instanceof ColumnCondition.Or or && !or.terms().isEmpty()) {
            return ColumnCondition.or(
                    or.terms().stream().map(term -> guarded(term, table)).toList());
        } else if (condition instanceof ColumnCondition.Test test) {
            Operand value = test.operand();
            Expression guard = new Expression.Special(
                    value.expression().span(), GUARD, table.name().toString(), List.of(value.expression()));
            return new ColumnCondition.Test(
                    test.field(), test.comparison(), new Operand(guard, value.column(), value.use(), true));
        }
        return ColumnCondition.ANY;
    }
}
