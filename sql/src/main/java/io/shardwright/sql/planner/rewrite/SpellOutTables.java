package io.shardwright.sql.planner.rewrite;

import io.shardwright.sql.bind.Block;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.syntax.QueryBody;
import java.util.Optional;

/** Turns {@code TABLE t} into {@code SELECT * FROM t}, in which a subquery can take the table's place. */
final class SpellOutTables {
    private SpellOutTables() {}

    static Optional<String> apply(Analysis analysis) {
        Edits edits = new Edits(analysis.text);
        for (Block block : analysis.ownBlocks()) {
            if (block.core() instanceof QueryBody.WholeTable table) {
                edits.replace(table.span(), "SELECT * FROM " + analysis.sql(table.table()));
            }
        }
        return edits.result(analysis.bindings);
    }
}
