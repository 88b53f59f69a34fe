package io.shardwright.sql.planner.read;

import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Input;
import io.shardwright.sql.bind.Joined;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Spread;
import io.shardwright.sql.route.Needs;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;

/**
 * Brings to the rows that a statement changes or locks whatever else it reads, where their nodes lack it.
 *
 * <pre>
 * DELETE FROM a USING b WHERE a.x = b.x AND b.y > (SELECT max(y) FROM c)
 *
 * 1: SELECT x, y FROM b
 * 2: SELECT max(y) FROM c
 *    DELETE FROM a USING {1} AS b WHERE a.x = b.x AND b.y > (SELECT * FROM {2})
 * </pre>
 *
 * After an earlier write of the same statement, every table is read in a step, which runs before that write.
 */
public final class ShipInputs {
    private ShipInputs() {}

    /** @param staying the sources that are read in place */
    public static void toHome(Planning planning, Remainder remainder, List<Source> staying) {
        Analysis analysis = remainder.analysis;
        Block block = analysis.root();
        Predicate<Needs> moves = planning.builder.hasWrites()
                ? Needs::readsTables
                : needs -> !needs.accesses().isEmpty();
        GatherReads gather = new GatherReads(planning, remainder, moves, false);
        block.from().forEach(input -> others(input, staying, true, gather, block));
        block.branches().forEach(gather::block);
        block.subqueries().forEach(gather::block);
        block.calls().forEach(call -> gather.call(call, block));
        gather.finish();
    }

    /** @param rows where the rows of the staying sources are */
    public static void toNodes(Planning planning, Remainder remainder, List<Source> staying, Spread<Field> rows) {
        Analysis analysis = remainder.analysis;
        Block block = analysis.root();
        boolean afterWrites = planning.builder.hasWrites();
        Predicate<Needs> moves =
                needs -> !analysis.colocation.isReplicated(needs) || (afterWrites && needs.readsTables());
        Predicate<Needs> stays =
                needs -> afterWrites ? !moves.test(needs) : analysis.colocation.fits(needs, block, rows);
        GatherReads gather = new GatherReads(planning, remainder, moves, true);
        block.from().forEach(input -> others(input, staying, true, gather, block));
        block.subqueries().stream()
                .filter(subquery -> !stays.test(analysis.partNeeds.of(subquery)) || locksInOrder(subquery))
                .forEach(gather::block);
        block.calls().stream()
                .filter(call -> !analysis.colocation.fits(analysis.partNeeds.own(call), block, rows))
                .forEach(call -> gather.call(call, block));
        gather.finish();
    }

    private static boolean locksInOrder(Block subquery) {
        return !subquery.locking().isEmpty() && !subquery.orderBy().isEmpty() && !subquery.isCorrelated();
    }

    private static void others(Input input, List<Source> staying, boolean mayRename, GatherReads gather, Block block) {
        if (Collections.disjoint(input.sources(), staying)) {
            gather.input(input, block, mayRename);
        } else if (input instanceof Joined join) {
            others(join.left(), staying, mayRename && !join.usesNames(), gather, block);
            others(join.right(), staying, mayRename && !join.usesNames(), gather, block);
        }
    }
}
