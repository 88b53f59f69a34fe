package io.shardwright.sql.planner.read;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Spread;
import io.shardwright.sql.route.Needs;
import java.util.List;
import java.util.Optional;

/** Plans a query with FOR UPDATE or FOR SHARE. Rows can be locked only on their node, so its other inputs are sent there. */
final class LockRows {
    private LockRows() {}

    static ShardwrightException refusal() {
        return ShardwrightException.refusal(
                "FOR UPDATE and FOR SHARE lock rows where they are, and the rows that this query would lock are not"
                        + " together on their nodes.",
                "Lock one table with FOR UPDATE OF, or give the locked tables primary keys.");
    }

    static boolean isLocked(Analysis analysis, Source source) {
        return source.commonTable() == null
                && source.kind() != Source.Kind.FUNCTION
                && analysis.partNeeds.of(source).readsTables()
                && source.block().locking().stream().anyMatch(locking -> locking.appliesTo(source.name()));
    }

    /** The query with steps in place of the inputs that the nodes of its locked rows lack. */
    static String shipInputs(Planning planning, Analysis query) {
        Analysis analysis = query.withStepsEverywhere();
        Block block = analysis.root();
        List<Source> locked = locked(analysis);
        Needs needs = Needs.ofAll(locked.stream().map(analysis.partNeeds::of).toList());
        Remainder remainder = new Remainder(analysis, planning.builder);
        if (needs.accesses().isEmpty()) {
            ShipInputs.toHome(planning, remainder, locked);
            return remainder.sql();
        }
        Optional<Spread<Field>> rows = analysis.colocation.ofInputs(block.from(), block.where(), block);
        if (rows.isPresent()) {
            ShipInputs.toNodes(planning, remainder, block.sources(), rows.get());
        } else if (locked.size() == 1) {
            Spread<Field> own = analysis.colocation.ofSource(locked.get(0)).orElseThrow(LockRows::refusal);
            ShipInputs.toNodes(planning, remainder, locked, own);
        } else {
            return shipInputs(
                    planning,
                    planning.analyse(LockApart.apply(planning, analysis).orElseThrow(LockRows::refusal)));
        }
        return remainder.sql();
    }

    /** The sources of a query's outermost block whose rows it locks. */
    static List<Source> locked(Analysis analysis) {
        return analysis.root().sources().stream()
                .filter(source -> isLocked(analysis, source))
                .toList();
    }
}
