package io.shardwright.sql.planner.read;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.CommonTable;
import io.shardwright.sql.bind.Input;
import io.shardwright.sql.bind.Joined;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Shipping;
import io.shardwright.sql.planner.rewrite.Unfolding;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.syntax.Expression;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Walks down a statement and moves the largest parts that nodes can run into steps: a whole query if it can, else all
 * but its ordering, else its partial aggregates, else its joins, else its tables. What remains can run where none of
 * those rows are.
 */
final class GatherReads {
    private final Planning planning;
    private final Remainder remainder;
    private final Analysis analysis;
    private final Predicate<Needs> moves;
    private final boolean forNodes;
    private final Unfolding unfolding;
    private final Set<CommonTable> visited = new HashSet<>();

    /**
     * @param moves picks the parts that cannot stay in the remainder
     * @param forNodes whether the remainder runs on several nodes, and not on home. Each query that can be is then
     *     finished in a step of its own, so that all nodes get the same rows.
     */
    GatherReads(Planning planning, Remainder remainder, Predicate<Needs> moves, boolean forNodes) {
        this.planning = planning;
        this.remainder = remainder;
        this.analysis = remainder.analysis;
        this.moves = moves;
        this.forNodes = forNodes;
        this.unfolding = new Unfolding(analysis);
    }

    /** Ends the walk. If a view or function was in the way, the planning starts again with it unfolded. */
    void finish() {
        unfolding.restartIfAny();
    }

    void block(Block block) {
        Needs needs = analysis.partNeeds.of(block);
        boolean locks = !block.locking().isEmpty();
        if (remainder.edits.covers(block.span())
                || !moves.test(needs)
                || (locks && !forNodes && analysis.runsOnHome(needs))) {
            return;
        }
        Optional<String> replacement = Shipping.keepsTypes(analysis, block) || isOnlyTested(block)
                ? replacement(block, needs)
                : Optional.empty();
        if (replacement.isPresent()) {
            remainder.edits.replace(block, replacement.get());
        } else if (locks) {
            throw LockRows.refusal();
        } else {
            inside(block);
        }
    }

    private Optional<String> replacement(Block block, Needs needs) {
        boolean whole = !needs.has(Mark.STEP)
                && !needs.has(Mark.READS_CATALOG)
                && (analysis.onlyNode(needs).isPresent()
                        || analysis.colocation.ofResult(block).isPresent());
        Optional<String> alone = whole || forNodes || !block.locking().isEmpty()
                ? analysis.prefix.standingAlone(block, block.sql())
                : Optional.empty();
        if (alone.isEmpty()) {
            return forNodes || !Shipping.keepsTypes(analysis, block)
                    ? Optional.empty()
                    : SplitOrdering.of(analysis, block).flatMap(split -> split.finishedOnHome(planning.builder));
        }
        String sql = isOnlyTested(block) && !needs.changesRows()
                ? "SELECT FROM (" + alone.get() + ") AS " + analysis.names.relation() + " LIMIT 1"
                : alone.get();
        int step = whole
                ? planning.builder.add(analysis.read("a subquery", needs, analysis.nodes(needs), sql))
                : planning.part(sql);
        return Optional.of("SELECT * FROM " + analysis.rowsOf(step));
    }

    private static boolean isOnlyTested(Block block) {
        return block.holder()
                .filter(holder -> holder.kind() == Expression.SubqueryKind.EXISTS)
                .isPresent();
    }

    /** Leaves the block itself in the remainder. */
    void inside(Block block) {
        boolean fromMoves = block.from().stream().anyMatch(input -> moves.test(analysis.partNeeds.of(input)));
        if (fromMoves && !SplitAggregates.apply(remainder, block) && !gather(block, block.from())) {
            block.from().forEach(input -> input(input, block, true));
        }
        block.branches().forEach(this::block);
        block.subqueries().forEach(this::block);
        block.calls().forEach(call -> call(call, block));
    }

    /** @param mayRename whether no join above depends on the names of the input's columns */
    void input(Input input, Block block, boolean mayRename) {
        if (!moves.test(analysis.partNeeds.of(input))) {
            return;
        } else if (input instanceof Joined join) {
            if (!mayRename || !gather(block, List.of(join))) {
                input(join.left(), block, mayRename && !join.usesNames());
                input(join.right(), block, mayRename && !join.usesNames());
            }
            return;
        }
        Source source = (Source) input;
        CommonTable common = source.commonTable();
        Block body = source.body();
        if (gather(block, List.of(source))) {
            return;
        } else if (source.kind() == Source.Kind.VIEW) {
            if (!ReadThroughView.apply(remainder, source, forNodes)) {
                unfolding.view(source);
            }
        } else if (body != null && (common == null || visited.add(common))) {
            block(body);
        } else if (source.kind() == Source.Kind.TABLE
                || (body == null && forNodes && moves.test(analysis.partNeeds.own(source)))) {
            throw ShardwrightException.refusal(
                    "The rows of " + source.name() + " cannot be read apart from the rest of the statement.",
                    "Give TABLESAMPLE constant arguments, or read the table in a subquery of its own.");
        }
    }

    private boolean gather(Block block, List<Input> inputs) {
        List<Source> sources =
                inputs.stream().flatMap(input -> input.sources().stream()).toList();
        boolean sharedAlone = sources.size() == 1
                && sources.get(0).commonTable() != null
                && sources.get(0).commonTable().uses().size() > 1;
        boolean typesKept = sources.stream()
                .allMatch(source -> source.body() == null || Shipping.keepsTypes(analysis, source.body()));
        return !sharedAlone
                && typesKept
                && Fragment.of(analysis, block, inputs)
                        .filter(fragment -> forNodes || !fragment.needs.has(Mark.READS_CATALOG))
                        .filter(fragment -> GatherInputs.apply(remainder, fragment))
                        .isPresent();
    }

    /** Checks a call that may be left in the remainder. */
    void call(Expression call, Block block) {
        Needs needs = analysis.partNeeds.own(call);
        boolean stays = forNodes ? needs.accesses().isEmpty() && !needs.has(Mark.HOME) : analysis.runsOnHome(needs);
        if (stays || remainder.edits.covers(call.span()) || unfolding.function(call, block)) {
            return;
        } else if (needs.accesses().isEmpty()) {
            throw ShardwrightException.refusal(
                    "This statement runs on the nodes of its rows, but "
                            + needs.homeReason().orElseThrow() + " needs the home node.",
                    "Get the value in a statement of its own, or in a subquery that uses no column of the rows.");
        }
        throw ShardwrightException.refusal(
                "The function " + needs.accesses().iterator().next().subject()
                        + " must run on the node of its key, and here it would run on another.",
                "Pass it the shard key of the row that it is called for, or call it for one key in a statement of its own.");
    }
}
