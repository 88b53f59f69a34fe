package io.shardwright.sql.prune;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.CommonTable;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Expression.SubqueryKind;
import io.shardwright.sql.syntax.Query;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * How what is known of one field's values carries over to others.
 *
 * <p>A field {@code a} flows into {@code b} if a row of {@code b}'s source can change the result only when {@code b}
 * equals {@code a}. So a condition on {@code a} that rejects NULL may be applied to {@code b}, and a subquery whose keys
 * all flow from its outer row's key needs that row's node alone. Values flow both ways through an inner join, into the
 * nullable side of an outer join, into a correlated subquery, out of a plain select list, and into a query unless it
 * limits its rows or mixes rows with different values.
 */
public final class Flows {
    private final Bindings bindings;
    private final ListMultimap<Field, Field> inflows = ArrayListMultimap.create();

    Flows(Bindings bindings) {
        this.bindings = bindings;
        for (Block block : bindings.blocks()) {
            block.conjuncts().forEach(this::throughCondition);
            block.sources().forEach(this::throughBody);
            block.holder().ifPresent(holder -> throughMembership(holder, block));
        }
    }

    /** The field itself, and all that flow into it. */
    public Set<Field> origins(Field field) {
        return origins(field, any -> false);
    }

    /** As {@link #origins(Field)}, but the search does not go on past the fields that {@code last} picks. */
    public Set<Field> origins(Field field, Predicate<Field> last) {
        Set<Field> found = new LinkedHashSet<>(List.of(field));
        Deque<Field> pending = new ArrayDeque<>(found);
        while (!pending.isEmpty()) {
            Field next = pending.pop();
            if (!last.test(next)) {
                inflows.get(next).stream().filter(found::add).forEach(pending::add);
            }
        }
        return found;
    }

    private void add(@Nullable Field from, @Nullable Field to) {
        if (from != null
                && to != null
                && from.agreesWith(to)
                && !isRewritten(from, to.source().block())) {
            inflows.put(to, from);
        }
    }

    /** In RETURNING, a target's field has its new value, of which the conditions on the old one say nothing. */
    private static boolean isRewritten(Field field, Block user) {
        Block write = field.source().block();
        if (!(write.core() instanceof Dml.Write syntax) || write.target() != field.source() || user == write) {
            return false;
        }
        Block outermost = user;
        while (outermost != null && outermost.parent() != write) {
            outermost = outermost.parent();
        }
        return outermost != null
                && outermost.holder().isPresent()
                && syntax.returning().span().contains(outermost.span())
                && (syntax instanceof Dml.Merge
                        || write.assignedColumns().contains(field.name())
                        || field.column().filter(Column::generated).isPresent());
    }

    private void throughCondition(Conjunct conjunct) {
        for (Conjunct.Equality equality : conjunct.equalities()) {
            if (conjunct.filters(equality.right().source())) {
                add(equality.left(), equality.right());
            }
            if (conjunct.filters(equality.left().source())) {
                add(equality.right(), equality.left());
            }
        }
        if (conjunct.expression() instanceof Expression.Subquery in && isComparison(in, SubqueryKind.ANY, "=")) {
            Block inner = bindings.block(in);
            List<Expression> operands = operands(in);
            for (int index = 0; index < operands.size(); index++) {
                Field field = bindings.field(operands.get(index));
                into(field, inner, index);
                if (field != null && conjunct.filters(field.source())) {
                    outOf(inner, index, field);
                }
            }
        } else if (conjunct.expression() instanceof Expression.Operation equals
                && equals.isBinary("=")
                && equals.operands().get(1) instanceof Expression.Subquery scalar
                && scalar.kind() == SubqueryKind.SCALAR) {
            Field field = bindings.field(equals.operands().get(0));
            if (field != null && conjunct.filters(field.source())) {
                outOf(bindings.block(scalar), 0, field);
            }
        }
    }

    /** Where IN is no filter, and for NOT IN, a NULL on either side would make unequal rows matter. */
    private void throughMembership(Expression.Subquery holder, Block inner) {
        if ((isComparison(holder, SubqueryKind.ANY, "=") || isComparison(holder, SubqueryKind.ALL, "<>"))
                && inner.outputs().size() == 1) {
            Field field = bindings.field(Objects.requireNonNull(holder.operand()));
            if (isNeverNull(field) && isNeverNull(inner.outputs().get(0).field())) {
                into(field, inner, 0);
            }
        }
    }

    private static boolean isNeverNull(@Nullable Field field) {
        return field != null
                && field.source().kind() == Source.Kind.TABLE
                && field.source().nullDepth() == 0
                && !field.source().block().hasGroupingSets()
                && field.column().filter(Column::notNull).isPresent();
    }

    private static boolean isComparison(Expression.Subquery subquery, SubqueryKind kind, String operator) {
        return subquery.kind() == kind
                && subquery.operator() != null
                && subquery.operator().isBuiltIn(operator);
    }

    private static List<Expression> operands(Expression.Subquery in) {
        if (in.operand() instanceof Expression.Row row) {
            return Bindings.hasStar(row) ? List.of() : row.fields();
        }
        return List.of(Objects.requireNonNull(in.operand()));
    }

    private void throughBody(Source source) {
        Block body = source.body();
        if (body == null || body.isWrite()) {
            return;
        }
        CommonTable common = source.commonTable();
        boolean runsWhole = common != null && (common.uses().size() > 1 || common.isRecursive() || hasEffects(body));
        for (Field field : source.fields()) {
            outOf(body, field.index(), field);
            if (!runsWhole) {
                into(field, body, field.index());
            }
        }
    }

    /** PostgreSQL pushes no condition into a common table that locks rows or calls a volatile function. */
    private boolean hasEffects(Block body) {
        return body.node().descendants().stream()
                .anyMatch(node -> node instanceof Query.Locking
                        || (node instanceof Expression.Call call
                                && bindings.routines(call).stream()
                                        .anyMatch(routine -> routine.volatility() == Routine.Volatility.VOLATILE)));
    }

    private void outOf(Block body, int index, Field to) {
        if (index < body.outputs().size()) {
            add(body.outputs().get(index).field(), to);
        }
    }

    private void into(@Nullable Field from, Block body, int index) {
        if (from == null || from.keyType().isEmpty() || index >= body.outputs().size() || body.isLimited()) {
            return;
        }
        Output output = body.outputs().get(index);
        Field inner = output.field();
        if (!body.branches().isEmpty() && output.column() != null) {
            body.branches().forEach(branch -> into(from, branch, index));
        } else if (inner != null && inner.source().block() == body && keepsApart(body, inner)) {
            add(from, inner);
        }
    }

    /** Whether rows with one value of an output have no effect on the results that have another. */
    private boolean keepsApart(Block body, Field field) {
        return !body.hasGroupingSets()
                && (body.distinctOn().isEmpty() || includes(body.distinctOn(), field))
                && body.windowCalls().stream()
                        .allMatch(call -> includes(body.partitionBy(Objects.requireNonNull(call.over())), field));
    }

    private boolean includes(List<Expression> expressions, Field field) {
        return expressions.stream().anyMatch(expression -> bindings.field(expression) == field);
    }
}
