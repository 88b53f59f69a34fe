package io.shardwright.advisor.workload.postgres;

import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Condition.Bound;
import io.shardwright.advisor.workload.Operand;
import io.shardwright.core.key.KeyValue;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.prune.ColumnCondition.And;
import io.shardwright.sql.prune.ColumnCondition.IsNull;
import io.shardwright.sql.prune.ColumnCondition.Or;
import io.shardwright.sql.prune.ColumnCondition.Test;
import io.shardwright.sql.prune.Constants;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the router knows of one access, as a workload's condition.
 *
 * @param fields those that the router's condition numbers
 * @param slots shared by a statement's filters, and added to
 */
record SqlFilter(ColumnCondition routed, List<Field> fields, Map<Expression, Integer> slots) {
    static final SqlFilter NONE = new SqlFilter(new And(List.of()), List.of(), Map.of());

    /** A longer list, or an insert of more rows, is judged by this many of them. */
    private static final int MOST_ALTERNATIVES = 200;

    /** @param constants a run's values, or null to make every operand unknown */
    Condition with(@Nullable Constants constants) {
        return convert(routed, constants);
    }

    private Condition convert(ColumnCondition condition, @Nullable Constants constants) {
        if (condition instanceof And and) {
            return Condition.and(
                    and.terms().stream().map(term -> convert(term, constants)).toList());
        }
        if (condition instanceof Or or) {
            return Condition.or(or.terms().stream()
                    .limit(MOST_ALTERNATIVES)
                    .map(term -> convert(term, constants))
                    .toList());
        }
        if (condition instanceof IsNull isNull) {
            Field field = fields.get(isNull.field());
            return new Condition.Equal(
                    field.name(), new Operand.Value(field.target().missing()));
        }
        Test test = (Test) condition;
        Field field = fields.get(test.field());
        Operand unknown = new Operand.Unknown(slot(test.operand().expression()));
        Optional<List<KeyValue>> values =
                constants == null ? Optional.empty() : test.operand().values(constants);
        List<Operand> operands = values.map(known -> known.stream()
                        .limit(MOST_ALTERNATIVES)
                        .map(value -> field.adopt(value)
                                .<Operand>map(Operand.Value::new)
                                .orElse(unknown))
                        .toList())
                .orElse(List.of(unknown));
        return Condition.or(operands.stream()
                .map(operand -> compare(test, field.name(), operand))
                .toList());
    }

    private static Condition compare(Test test, String field, Operand operand) {
        return switch (test.comparison()) {
            case EQUAL, IN_ARRAY -> new Condition.Equal(field, operand);
            case LESS -> new Condition.Range(field, null, new Bound(operand, false));
            case AT_MOST -> new Condition.Range(field, null, new Bound(operand, true));
            case GREATER -> new Condition.Range(field, new Bound(operand, false), null);
            case AT_LEAST -> new Condition.Range(field, new Bound(operand, true), null);
        };
    }

    /** A parameter's slot is its number, so that it means the same in a whole transaction. Other slots are negative. */
    private int slot(Expression operand) {
        if (operand instanceof Expression.Cast cast) {
            return slot(cast.operand());
        }
        return operand instanceof Expression.Parameter parameter
                ? parameter.number()
                : slots.computeIfAbsent(operand, unused -> -1 - slots.size());
    }
}
