package io.shardwright.sql.prune;

import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.prune.ColumnCondition.Comparison;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds what a statement's conditions say of given fields, directly and through {@link Flows}. */
public final class Restrictions {
    private static final Map<String, Comparison> COMPARISONS = Map.of(
            "=", Comparison.EQUAL,
            "<", Comparison.LESS,
            "<=", Comparison.AT_MOST,
            ">", Comparison.GREATER,
            ">=", Comparison.AT_LEAST);

    private record Question(Field field, int position) {}

    private final Bindings bindings;
    private final Flows flows;
    private final Map<Question, ColumnCondition> answers = new HashMap<>();

    public Restrictions(Bindings bindings) {
        this.bindings = bindings;
        this.flows = new Flows(bindings);
    }

    public Flows flows() {
        return flows;
    }

    /** The condition on some fields of one source. */
    public ColumnCondition on(Source source, List<Field> fields) {
        List<ColumnCondition> terms = new ArrayList<>();
        Map<Field, Integer> positions = new HashMap<>();
        for (Field field : fields) {
            terms.add(inherited(field, positions.size()));
            positions.put(field, positions.size());
        }
        for (Conjunct filter : source.filters()) {
            terms.add(new Projection(positions, filter, !filter.seesNullsFor(source)).of(filter.expression()));
        }
        return ColumnCondition.and(terms);
    }

    /** The condition that a field meets wherever it is not NULL, as the one at the given position. */
    public ColumnCondition unlessNull(Field field, int position) {
        return ColumnCondition.and(List.of(own(field, position), inherited(field, position)));
    }

    /** Whether a filter says anything of a field that also rejects its NULLs. */
    public boolean constrains(Conjunct filter, Field field) {
        return !new Projection(Map.of(field, 0), filter, false)
                .of(filter.expression())
                .isAny();
    }

    private ColumnCondition inherited(Field field, int position) {
        return ColumnCondition.and(flows.origins(field).stream()
                .filter(origin -> origin != field)
                .map(origin -> own(origin, position))
                .toList());
    }

    private ColumnCondition own(Field field, int position) {
        return answers.computeIfAbsent(
                new Question(field, position),
                question -> ColumnCondition.and(field.source().filters().stream()
                        .map(filter -> new Projection(Map.of(field, position), filter, false).of(filter.expression()))
                        .toList()));
    }

    /** Weakens one filter to a condition on some fields alone. */
    private final class Projection {
        private final Map<Field, Integer> positions;
        private final boolean fixed;
        private final boolean testsNull;

        Projection(Map<Field, Integer> positions, Conjunct filter, boolean testsNull) {
            this.positions = positions;
            this.fixed = filter.block().inView();
            this.testsNull = testsNull;
        }

        ColumnCondition of(@Nullable Expression expression) {
            if (expression instanceof Expression.Logical logical && logical.connective() != Expression.Connective.NOT) {
                List<ColumnCondition> terms =
                        logical.operands().stream().map(this::of).toList();
                return logical.connective() == Expression.Connective.AND
                        ? ColumnCondition.and(terms)
                        : ColumnCondition.or(terms);
            } else if (expression instanceof Expression.Operation operation) {
                Comparison comparison = COMPARISONS.get(operation.operator().simple());
                return comparison != null
                                && operation.isBinary(operation.operator().simple())
                        ? compare(
                                operation.operands().get(0),
                                comparison,
                                operation.operands().get(1))
                        : ColumnCondition.ANY;
            } else if (expression instanceof Expression.InList in && !in.negated()) {
                return ColumnCondition.or(in.list().items().stream()
                        .map(item -> compare(in.operand(), Comparison.EQUAL, item))
                        .toList());
            } else if (expression instanceof Expression.Quantified any
                    && !any.all()
                    && any.operator().isBuiltIn("=")) {
                return test(any.operand(), Comparison.IN_ARRAY, any.array());
            } else if (expression instanceof Expression.Between between && !between.negated() && !between.symmetric()) {
                return ColumnCondition.and(List.of(
                        compare(between.operand(), Comparison.AT_LEAST, between.low()),
                        compare(between.operand(), Comparison.AT_MOST, between.high())));
            } else if (expression instanceof Expression.IsNull isNull && !isNull.negated() && testsNull) {
                Field field = asked(isNull.operand());
                return field == null ? ColumnCondition.ANY : new ColumnCondition.IsNull(position(field));
            }
            return ColumnCondition.ANY;
        }

        private ColumnCondition compare(Expression left, Comparison comparison, Expression right) {
            List<List<Expression>> pairs = Bindings.pairs(left, right);
            Comparison each = comparison;
            if (comparison != Comparison.EQUAL && pairs.size() > 1) {
                // Rows sort by their first fields, which may be equal.
                pairs = pairs.subList(0, 1);
                boolean upperBound = comparison == Comparison.LESS || comparison == Comparison.AT_MOST;
                each = upperBound ? Comparison.AT_MOST : Comparison.AT_LEAST;
            }
            List<ColumnCondition> terms = new ArrayList<>();
            for (List<Expression> pair : pairs) {
                terms.add(test(pair.get(0), each, pair.get(1)));
                terms.add(test(pair.get(1), mirrored(each), pair.get(0)));
            }
            return ColumnCondition.and(terms);
        }

        private ColumnCondition test(Expression subject, Comparison comparison, Expression value) {
            Field field = asked(subject);
            if (field == null || !bindings.referencesIn(value).isEmpty()) {
                return ColumnCondition.ANY;
            }
            Column column = field.column().orElseThrow();
            boolean equality = comparison == Comparison.EQUAL || comparison == Comparison.IN_ARRAY;
            if (!equality && !column.collation().map(Collation::byteOrdered).orElse(true)) {
                return ColumnCondition.ANY;
            }
            Operand.Use use = comparison == Comparison.IN_ARRAY ? Operand.Use.COMPARED_AS_ARRAY : Operand.Use.COMPARED;
            return new ColumnCondition.Test(position(field), comparison, new Operand(value, column, use, fixed));
        }

        private @Nullable Field asked(Expression expression) {
            Field field = bindings.field(expression);
            return field != null
                            && positions.containsKey(field)
                            && field.keyType().isPresent()
                    ? field
                    : null;
        }

        private int position(Field field) {
            return Objects.requireNonNull(positions.get(field));
        }
    }

    private static Comparison mirrored(Comparison comparison) {
        return switch (comparison) {
            case EQUAL, IN_ARRAY -> comparison;
            case LESS -> Comparison.GREATER;
            case AT_MOST -> Comparison.AT_LEAST;
            case GREATER -> Comparison.LESS;
            case AT_LEAST -> Comparison.AT_MOST;
        };
    }
}
