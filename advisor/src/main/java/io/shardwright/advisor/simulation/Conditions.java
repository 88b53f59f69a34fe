package io.shardwright.advisor.simulation;

import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Operand;
import java.util.List;
import java.util.Optional;

/** Questions about a condition's shape, whatever its values. */
public final class Conditions {
    private Conditions() {}

    /** Whether every matching row has one of a few listed values in the field. */
    static boolean fixes(Condition condition, String field) {
        if (condition instanceof Condition.And and) {
            return and.parts().stream().anyMatch(part -> fixes(part, field));
        }
        if (condition instanceof Condition.Or or) {
            return !or.parts().isEmpty() && or.parts().stream().allMatch(part -> fixes(part, field));
        }
        return condition instanceof Condition.Equal equal && equal.field().equals(field);
    }

    public static boolean mentions(Condition condition, String field) {
        return condition.comparisons().anyMatch(comparison -> comparison.field().equals(field));
    }

    /** The fields that it {@link #fixes}, left to right. */
    static List<String> fixedFields(Condition condition) {
        return condition
                .comparisons()
                .map(Condition.Comparison::field)
                .distinct()
                .filter(field -> fixes(condition, field))
                .toList();
    }

    /** The fields that it bounds, left to right. */
    public static List<String> boundedFields(Condition condition) {
        return condition
                .comparisons()
                .filter(Condition.Range.class::isInstance)
                .map(Condition.Comparison::field)
                .distinct()
                .toList();
    }

    /** The one value that every matching row has in the field. */
    public static Optional<Operand> onlyValue(Condition condition, String field) {
        if (condition instanceof Condition.And and) {
            return and.parts().stream()
                    .flatMap(part -> onlyValue(part, field).stream())
                    .findFirst();
        }
        return condition instanceof Condition.Equal equal && equal.field().equals(field)
                ? Optional.of(equal.value())
                : Optional.empty();
    }
}
