package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.StandIns;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.Optional;

/**
 * Lets an UPDATE number a sharded table's rows on their own nodes, which borrow the values from the home node.
 *
 * <pre>
 * UPDATE orders SET number = nextval('numbers')
 * UPDATE orders SET number = shardwright.nextval('numbers')
 * </pre>
 */
final class BorrowSequenceValues {
    private BorrowSequenceValues() {}

    static Optional<String> apply(Analysis analysis) {
        Edits edits = new Edits(analysis.text);
        for (Block block : analysis.ownBlocks()) {
            if (block.core() instanceof Dml.Update update && writesShards(analysis, block)) {
                for (Expression expression : block.calls()) {
                    if (expression instanceof Expression.Call call
                            && call.name().isBuiltIn("nextval")
                            && analysis.bindings.routines(call).isEmpty()
                            && update.set().span().contains(call.span())) {
                        edits.replace(call.name().span(), StandIns.SCHEMA + ".nextval");
                    }
                }
            }
        }
        return edits.result(analysis.bindings);
    }

    private static boolean writesShards(Analysis analysis, Block write) {
        return WriteTarget.of(write)
                .filter(target -> analysis.context.distribution(target.table()) instanceof Distribution.Sharded)
                .isPresent();
    }
}
