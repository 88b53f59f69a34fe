package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.syntax.QueryBody;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Applies the rewrites that every statement gets before it is planned, until none applies. */
public final class Preparation {
    /** Each round unfolds one level of views or functions. */
    private static final int MOST_ROUNDS = 40;

    private static final int MOST_UNFOLDED_CHARACTERS = 200_000;

    private static final List<Function<Analysis, Optional<String>>> REWRITES = List.of(
            Preparation::spellOutTables,
            SpellOutDefaults::apply,
            Unfolding::ofWhatNoNodeCanRun,
            PinClock::apply,
            BorrowSequenceValues::apply,
            JoinAddressesOnKeys::apply,
            PairAddressesWithKeys::apply);

    private Preparation() {}

    public static Analysis apply(Planning planning, String sql) {
        Analysis analysis = planning.analyse(sql);
        for (int round = 0; ; round++) {
            Analysis current = analysis;
            Optional<String> next = REWRITES.stream()
                    .map(rewrite -> rewrite.apply(current))
                    .flatMap(Optional::stream)
                    .findFirst();
            if (next.isEmpty()) {
                break;
            }
            checkGrowth(round, sql, next.get());
            analysis = planning.analyse(next.get());
        }
        Optional<ShardwrightException> obstacle = analysis.needs().obstacle();
        if (obstacle.isPresent()) {
            throw obstacle.get();
        }
        return analysis;
    }

    /** Refuses a statement that is still growing after too many rounds of unfolding. */
    public static void checkGrowth(int round, String before, String after) {
        if (round > MOST_ROUNDS
                || (round > REWRITES.size() && after.length() > 20L * before.length() + MOST_UNFOLDED_CHARACTERS)) {
            throw new ShardwrightException(
                    SqlState.FEATURE_NOT_SUPPORTED,
                    "The statement's views and functions use sharded tables, and are recursive or nested too deeply.",
                    "Write their queries in the statement itself.");
        }
    }

    /** Turns {@code TABLE t} into {@code SELECT * FROM t}, in which a subquery can take the table's place. */
    private static Optional<String> spellOutTables(Analysis analysis) {
        Edits edits = new Edits(analysis.text);
        for (Block block : analysis.ownBlocks()) {
            if (block.core() instanceof QueryBody.WholeTable table) {
                edits.replace(table.span(), "SELECT * FROM " + analysis.sql(table.table()));
            }
        }
        return edits.result(analysis.bindings);
    }
}
