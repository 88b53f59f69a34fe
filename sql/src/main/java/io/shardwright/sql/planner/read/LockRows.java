package io.shardwright.sql.planner.read;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Spread;
import io.shardwright.sql.planner.rewrite.Planning;
import io.shardwright.sql.route.Needs;
import java.util.List;
import java.util.Optional;

/** Rows can be locked only where they are, so whatever else a locking query reads is brought to them. */
final class LockRows {
    private LockRows() {}

    static ShardwrightException refusal() {
        return ShardwrightException.refusal(
                "FOR UPDATE and FOR SHARE lock rows where they are, and the rows that this query would lock are not"
                        + " together on their nodes.",
                "Lock one table with FOR UPDATE OF, or join the locked tables on their shard key.");
    }

    static boolean isLocked(Analysis analysis, Source source) {
        return source.commonTable() == null
                && source.kind() != Source.Kind.FUNCTION
                && analysis.survey.of(source).readsTables()
                && source.block().locking().stream()
                        .anyMatch(locking -> locking.tables().isEmpty()
                                || locking.tables().stream()
                                        .anyMatch(name -> name.simple().equals(source.name())));
    }

    /** The query with steps in place of the inputs that the nodes of its locked rows lack. */
    static String shipInputs(Planning planning, Analysis analysis) {
        Block block = analysis.root();
        List<Source> locked = block.sources().stream()
                .filter(source -> isLocked(analysis, source))
                .toList();
        Needs needs = Needs.ofAll(locked.stream().map(analysis.survey::of).toList());
        Remainder remainder = new Remainder(analysis, planning.draft);
        if (needs.accesses().isEmpty()) {
            ShipInputs.toHome(planning, remainder, locked);
            return remainder.sql();
        }
        Optional<Spread<Field>> rows = analysis.colocation.ofInputs(block.from(), block.where(), block);
        if (rows.isPresent()) {
            ShipInputs.toNodes(planning, remainder, block.sources(), rows.get());
        } else if (locked.size() == 1) {
            ShipInputs.toNodes(
                    planning,
                    remainder,
                    locked,
                    analysis.colocation.ofSource(locked.get(0)).orElseThrow(LockRows::refusal));
        } else {
            throw refusal();
        }
        return remainder.sql();
    }
}
