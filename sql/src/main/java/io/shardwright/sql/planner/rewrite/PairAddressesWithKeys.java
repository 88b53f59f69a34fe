package io.shardwright.sql.planner.rewrite;

import static java.util.stream.Collectors.joining;

import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.RowAddresses;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Expression.SubqueryKind;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds its key to a row's address, where that is compared with the addresses of other rows of its table. The two together
 * name one row in the whole cluster.
 *
 * <pre>
 * DELETE FROM t WHERE ctid IN (SELECT ctid FROM t LIMIT 100)
 * DELETE FROM t WHERE (ctid, t.key) IN (SELECT ctid, t.key FROM t LIMIT 100)
 *
 * DELETE FROM t a USING t b WHERE a.x = b.x AND a.ctid &lt; b.ctid
 * DELETE FROM t a USING t b WHERE a.x = b.x AND (a.ctid, a.key) &lt; (b.ctid, b.key)
 * </pre>
 */
record PairAddressesWithKeys(Analysis analysis, Block block, Edits edits) {
    static Optional<String> apply(Analysis analysis) {
        Edits edits = new Edits(analysis.text);
        for (Block block : analysis.ownBlocks()) {
            for (Conjunct conjunct : block.conjuncts()) {
                new PairAddressesWithKeys(analysis, block, edits).rewrite(conjunct.expression());
            }
        }
        return edits.result(analysis.bindings);
    }

    private void rewrite(@Nullable Expression condition) {
        if (condition instanceof Expression.Operation order
                && Stream.of("<", "<=", ">", ">=", "<>").anyMatch(order::isBinary)) {
            Field left = address(order.operands().get(0), block);
            Field right = address(order.operands().get(1), block);
            if (left != null && right != null && RowAddresses.areOfOneTable(left, right)) {
                edits.replace(order.operands().get(0).span(), "(" + withKey(left) + ")");
                edits.replace(order.operands().get(1).span(), "(" + withKey(right) + ")");
            }
        } else if (condition instanceof Expression.Subquery in
                && in.kind() == SubqueryKind.ANY
                && in.operand() != null
                && in.operator() != null
                && in.operator().isBuiltIn("=")) {
            among(condition, in.operand(), analysis.bindings.block(in));
        } else if (condition instanceof Expression.Quantified any
                && !any.all()
                && any.operator().isBuiltIn("=")
                && any.array() instanceof Expression.Subquery array
                && array.kind() == SubqueryKind.ARRAY) {
            among(condition, any.operand(), analysis.bindings.block(array));
        }
    }

    private void among(Expression condition, Expression operand, Block query) {
        Field outer = address(operand, block);
        Field inner = query.items().size() == 1 ? address(query.items().get(0).expression(), query) : null;
        if (outer != null && inner != null && RowAddresses.areOfOneTable(outer, inner) && !query.isGrouped()) {
            Edits list = new Edits(analysis.text);
            list.insert(query.items().get(0).span().end(), ", " + key(inner) + " ");
            edits.replace(condition.span(), "(" + withKey(outer) + ") IN (" + list.render(query.span()) + "\n)");
        }
    }

    /** The address that an expression is, if its row's key can be named beside it. */
    private @Nullable Field address(Expression expression, Block owner) {
        Field field = analysis.bindings.field(expression);
        return field != null
                        && field.source().block() == owner
                        && !field.source().isRenamed()
                        && !RowAddresses.keyBeside(analysis, field).isEmpty()
                ? field
                : null;
    }

    private String withKey(Field address) {
        return address.sql() + ", " + key(address);
    }

    private String key(Field address) {
        List<Field> key = RowAddresses.keyBeside(analysis, address);
        return key.stream().map(Field::sql).collect(joining(", "));
    }
}
