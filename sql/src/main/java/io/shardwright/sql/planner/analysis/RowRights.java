package io.shardwright.sql.planner.analysis;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.Step;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What the client's role may do with a table's rows, besides what its statement asks for. A plan that names rows by
 * {@code ctid}, or locks them ahead of a write, takes more rights than the statement does.
 *
 * @param needed false if the statement has no use for them: its transaction has one snapshot anyway, or it will be denied
 * @param identifies whether the role may read the system columns
 * @param locks whether it may lock rows
 * @param samePolicies whether row security shows it the same rows for every command
 * @param spansNodes whether its transaction may use several nodes
 */
public record RowRights(boolean needed, boolean identifies, boolean locks, boolean samePolicies, boolean spansNodes) {
    public static final RowRights ALL = new RowRights(true, true, true, true, true);

    private static final int COLUMNS = 5;

    /**
     * A table or view whose rights a plan rests on.
     *
     * @param base the table under it
     * @param node one that the plan uses anyway
     */
    public record Question(Table named, Table base, String node) {
        private String columns() {
            String name = Quoting.literal(named.name().sql());
            String differ =
                    "EXISTS (SELECT FROM pg_catalog.pg_policy p JOIN pg_catalog.pg_class c ON c.oid = p.polrelid"
                            + " WHERE c.relname = "
                            + Quoting.literal(base.name().name()) + " AND p.polcmd IN ('r', 'w', 'd'))"
                            + (named.equals(base) ? " AND pg_catalog.row_security_active(" + name + ")" : "");
            return String.join(
                    ", ",
                    "pg_catalog.current_setting('transaction_isolation') LIKE 'read %'"
                            + " AND (pg_catalog.has_table_privilege(" + name + ", 'INSERT, DELETE')"
                            + " OR pg_catalog.has_any_column_privilege(" + name + ", 'UPDATE'))",
                    "pg_catalog.has_table_privilege(" + name + ", 'SELECT')",
                    "pg_catalog.has_any_column_privilege(" + name + ", 'UPDATE')",
                    base.rowSecurity().enabled() ? "NOT (" + differ + ")" : "true",
                    "pg_catalog.current_setting('transaction_isolation') <> 'serializable'");
        }
    }

    /** One row, with the answers to all the questions. */
    public static Plan.Steps lookup(List<Question> questions) {
        PlanBuilder builder = new PlanBuilder();
        builder.add(PlanBuilder.Pending.of(
                "the role's rights",
                Step.Access.READ,
                List.of(questions.get(0).node),
                questions.stream().map(Question::columns).collect(joining(", ", "SELECT ", ""))));
        return builder.finish(UnaryOperator.identity());
    }

    public static Map<TableName, RowRights> answers(List<Question> questions, List<@Nullable String> row) {
        Map<TableName, RowRights> answers = new HashMap<>();
        for (int index = 0; index < questions.size(); index++) {
            List<Boolean> flags = row.subList(index * COLUMNS, (index + 1) * COLUMNS).stream()
                    .map("t"::equals)
                    .toList();
            answers.put(
                    questions.get(index).named.name(),
                    new RowRights(flags.get(0), flags.get(1), flags.get(2), flags.get(3), flags.get(4)));
        }
        return answers;
    }
}
