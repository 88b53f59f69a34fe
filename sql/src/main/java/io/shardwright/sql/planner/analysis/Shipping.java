package io.shardwright.sql.planner.analysis;

import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.LiteralKind;
import java.util.Set;

/** Tells which values mean on another node what they meant in their place in the statement. */
public final class Shipping {
    /** Functions whose result has its argument's type, or is an array of that. */
    private static final Set<String> GENERIC =
            Set.of("array_agg", "unnest", "lag", "lead", "first_value", "last_value");

    private Shipping() {}

    /** Whether the rows of a block can stand for the block. If not, its select list is best left to the home node. */
    public static boolean keepsTypes(Analysis analysis, Block block) {
        Block parent = block.parent();
        boolean typedByContext =
                parent != null && !parent.branches().isEmpty() && block.holder().isEmpty();
        return block.branches().stream().allMatch(branch -> hasNoRecords(analysis, branch))
                && hasNoRecords(analysis, block)
                && !(typedByContext
                        && block.items().stream()
                                .anyMatch(item -> isUntyped(item.expression())
                                        || !item.findAll(Expression.Collate.class)
                                                .isEmpty()));
    }

    private static boolean hasNoRecords(Analysis analysis, Block block) {
        return block.outputs().stream().allMatch(output -> keepsType(analysis, output));
    }

    private static boolean keepsType(Analysis analysis, Output output) {
        if (output.field() != null) {
            Block body = output.field().source().body();
            int index = output.field().index();
            return output.column() != null
                    || body == null
                    || index >= body.outputs().size()
                    || body.encloses(output.field().source().block())
                    || keepsType(analysis, body.outputs().get(index));
        }
        return output.expression() == null || keepsType(analysis, output.expression());
    }

    /** An anonymous record cannot be sent to a server, and the name of a type or table has another number there. */
    public static boolean keepsType(Analysis analysis, Expression expression) {
        if (expression instanceof Expression.Call call) {
            return !call.name().isBuiltIn("pg_typeof")
                    && (!GENERIC.contains(call.name().simple())
                            || call.arguments().items().stream().allMatch(each -> keepsType(analysis, each)));
        } else if (expression instanceof Expression.Array array) {
            return array.elements().stream().allMatch(each -> keepsType(analysis, each));
        } else if (expression instanceof Expression.Subquery subquery) {
            return (subquery.kind() != Expression.SubqueryKind.SCALAR
                            && subquery.kind() != Expression.SubqueryKind.ARRAY)
                    || hasNoRecords(analysis, analysis.bindings.block(subquery));
        } else if (expression instanceof Expression.Cast cast) {
            return !cast.type().name().simple().startsWith("reg");
        }
        Reference reference = analysis.bindings.reference(expression).orElse(null);
        return reference == null
                ? !(expression instanceof Expression.Row)
                : reference.field() != null
                        ? keepsType(
                                analysis,
                                new Output(
                                        "",
                                        null,
                                        reference.field(),
                                        reference.field().column().orElse(null)))
                        : reference.kind() == Reference.Kind.UNCERTAIN;
    }

    /** A string or NULL takes its type from its use, and becomes text once it is a subquery's column. */
    static boolean isUntyped(Expression expression) {
        return expression instanceof Expression.Literal literal
                && (literal.kind() == LiteralKind.STRING || literal.kind() == LiteralKind.NULL);
    }
}
