package io.shardwright.cluster.foreignkey;

import com.google.common.collect.Lists;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Reply;
import io.shardwright.cluster.foreignkey.ForeignKeyCalls.Use;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.ddl.Validations.Validation;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Lets PostgreSQL itself validate foreign keys across nodes. For the length of the statement, each node borrows the parents
 * that its children have elsewhere. So the constraint is valid in every node's catalog, and an orphan fails as on one server.
 */
public final class ParentLending {
    private static final int MOST_PER_SCAN = 100_000;
    private static final int BATCH = 1_000;

    private record Loan(String node, Validation validation) {}

    private final ForeignKeyCalls calls;
    private final Schema schema;
    private final List<Validation> validations;
    private final Set<Loan> loans = new LinkedHashSet<>();

    public ParentLending(ForeignKeyCalls calls, Schema schema, List<Validation> validations) {
        this.calls = calls;
        this.schema = schema;
        this.validations = validations;
    }

    /** Runs the statement on all nodes. If anything throws, the transaction must roll back. */
    public <T> T around(Supplier<T> statement) {
        List<String> nodes = calls.layout().nodes();
        List<Validation> needy = validations.stream()
                .filter(validation -> nodes.stream()
                        .anyMatch(node -> !absent(node, validation, 1).isEmpty()))
                .toList();
        // Writers are kept out only now, so that VALIDATE CONSTRAINT lets them go on where no parent is elsewhere.
        needy.forEach(validation ->
                nodes.forEach(node -> calls.ask(node, request("hold", validation, "terms", List.of()))));
        for (String node : needy.isEmpty() ? List.<String>of() : nodes) {
            boolean again;
            do {
                again = false;
                for (Validation validation : validations) {
                    again |= borrow(node, validation);
                }
            } while (again);
        }
        T result = statement.get();
        loans.forEach(loan -> calls.ask(loan.node, request("return", loan.validation, "terms", List.of())));
        return result;
    }

    private List<List<String>> absent(String node, Validation validation, int most) {
        Map<String, Object> request = validation
                .value()
                .map(value -> request("absent", validation, "terms", List.of(List.of(value))))
                .orElseGet(() -> request("absent", validation, "most", most));
        return calls.ask(node, request, Use.SEARCH, root(validation.child())).terms();
    }

    /** Says whether more may be absent, as the borrowed rows' own parents can be. After an orphan, nothing more matters. */
    private boolean borrow(String node, Validation validation) {
        List<List<String>> absent = absent(node, validation, MOST_PER_SCAN);
        TableName parent = root(validation.parent());
        boolean complete = true;
        for (List<List<String>> batch : Lists.partition(absent, BATCH)) {
            List<List<String>> missing = batch;
            for (String lender : calls.holders(parent)) {
                if (!lender.equals(node) && !missing.isEmpty()) {
                    Reply lent = calls.ask(lender, request("lend", validation, "terms", missing), Use.SEARCH, parent);
                    missing = lent.terms();
                    if (!lent.rows().isEmpty()) {
                        calls.ask(node, request("borrow", validation, "rows", lent.rows()));
                        loans.add(new Loan(node, validation));
                    }
                }
            }
            complete &= missing.isEmpty();
        }
        return complete
                && !absent.isEmpty()
                && (absent.size() == MOST_PER_SCAN
                        || validations.stream()
                                .anyMatch(other -> root(other.child()).equals(parent)));
    }

    private Map<String, Object> request(String action, Validation validation, String field, Object value) {
        return Map.of(
                "do",
                action,
                field,
                value,
                "reference",
                Map.of(
                        "number", validations.indexOf(validation),
                        "child", validation.child().sql(),
                        "columns", validation.columns(),
                        "parent", validation.parent().sql(),
                        "parentColumns", validation.parentColumns(),
                        "validated", validation.unlessValid().orElse("")));
    }

    private TableName root(TableName table) {
        return schema.root(schema.table(table).orElseThrow()).name();
    }
}
