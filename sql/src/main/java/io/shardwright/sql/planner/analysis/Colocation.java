package io.shardwright.sql.planner.analysis;

import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Input;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.prune.KeyedAccess;
import io.shardwright.sql.prune.Locator;
import io.shardwright.sql.prune.Ties;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.route.NeedsAnalysis;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.QueryBody;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Decides which parts of a statement each node can run on its own rows, so that the results need only be concatenated.
 * That holds where all rows that must meet, in a join, a group or a window, have one token and so are on one node.
 */
public final class Colocation {
    private final Bindings bindings;
    private final NeedsAnalysis partNeeds;
    private final boolean stepsEverywhere;
    private final Map<Block, Optional<Spread<Integer>>> results = new HashMap<>();

    /** @param stepsEverywhere whether the rows of earlier steps may be sent to every node */
    Colocation(Bindings bindings, NeedsAnalysis partNeeds, boolean stepsEverywhere) {
        this.bindings = bindings;
        this.partNeeds = partNeeds;
        this.stepsEverywhere = stepsEverywhere;
    }

    /** Whether every node gives the same rows for a part. */
    public boolean isReplicated(Needs needs) {
        return needs.accesses().isEmpty() && runsAnywhere(needs);
    }

    private boolean runsAnywhere(Needs needs) {
        return !needs.has(Mark.HOME)
                && !needs.has(Mark.UNREPEATABLE)
                && needs.obstacle().isEmpty()
                && (stepsEverywhere || !needs.has(Mark.STEP));
    }

    /** Whether a part that is evaluated for each of a block's rows finds all it needs on that row's node. */
    public boolean fits(Needs needs, Block block, Spread<Field> rows) {
        return runsAnywhere(needs) && needs.accesses().stream().allMatch(access -> isTied(access, block, rows));
    }

    private boolean isTied(KeyedAccess access, Block block, Spread<Field> rows) {
        Ties ties = partNeeds.ties();
        return rows.isIn(access.group())
                && partNeeds
                        .scanOf(access)
                        .map(scan -> ties.isTied(scan, block, rows.keys()))
                        .orElseGet(() -> !access.key().isEmpty()
                                && ties.isTied(Locator.shardKey(access.key()), block, rows.keys()));
    }

    /** Of some items of a block's FROM, given conditions that their rows must meet. */
    public Optional<Spread<Field>> ofInputs(List<Input> inputs, List<Conjunct> conditions, Block block) {
        return new JoinColocation(this, partNeeds, block).of(inputs, conditions);
    }

    public Optional<Spread<Field>> ofSource(Source source) {
        Needs own = partNeeds.own(source);
        Block body = source.body();
        if (own.has(Mark.HOME) || own.obstacle().isPresent()) {
            return Optional.empty();
        } else if (body == null) {
            return own.accesses().stream()
                    .findFirst()
                    .map(access -> new Spread<>(access.group(), partNeeds.ties().locators(source)));
        }
        return ofResult(body)
                .map(result -> new Spread<>(
                        result.group(),
                        result.keys().stream()
                                .map(key -> key.in(key.columns().stream()
                                        .map(source.fields()::get)
                                        .toList()))
                                .toList()));
    }

    /** Of the rows of a block's FROM, if all its expressions can be evaluated where those rows are. */
    public Optional<Spread<Field>> ofRows(Block block) {
        return ofInputs(block.from(), block.where(), block)
                .filter(rows -> block.calls().stream().allMatch(call -> fits(partNeeds.own(call), block, rows)))
                .filter(rows -> block.subqueries().stream().allMatch(inner -> fits(partNeeds.of(inner), block, rows)));
    }

    /** Of a query's result. */
    public Optional<Spread<Integer>> ofResult(Block block) {
        Optional<Spread<Integer>> known = results.get(block);
        if (known == null) {
            results.put(block, Optional.empty()); // a recursive common table finds this
            known = block.isLimited() || !block.orderBy().isEmpty() || block.isWrite()
                    ? Optional.empty()
                    : beforeDistinct(block).filter(rows -> isDistinctAlready(block, rows));
            results.put(block, known);
        }
        return known;
    }

    /** Of a query's result, were it without DISTINCT, ORDER BY and LIMIT. */
    public Optional<Spread<Integer>> beforeDistinct(Block block) {
        if (block.core() instanceof QueryBody.SetOperation operation) {
            return ofSetOperation(block, operation);
        }
        return ofRows(block)
                .filter(rows -> !block.isGrouped()
                        || (!block.hasGroupingSets() && rows.keepsTogether(fields(block, block.groupBy()))))
                .filter(rows -> block.windowCalls().stream()
                        .allMatch(call -> rows.keepsTogether(
                                fields(block, block.partitionBy(Objects.requireNonNull(call.over()))))))
                .map(rows -> selected(block, rows));
    }

    /** Whether rows that the block's DISTINCT takes for equal are on one node. */
    public boolean isDistinctAlready(Block block, Spread<Integer> result) {
        if (!block.isDistinct()) {
            return true;
        } else if (block.distinctOn().isEmpty()) {
            return result.keys().stream().anyMatch(Locator::total);
        }
        return ofRows(block)
                .filter(rows -> rows.keepsTogether(fields(block, block.distinctOn())))
                .isPresent();
    }

    /** The fields among the items of a clause, which may name outputs. */
    public List<Field> fields(Block block, List<Expression> items) {
        return items.stream()
                .map(item -> field(block, item))
                .filter(Objects::nonNull)
                .toList();
    }

    private @Nullable Field field(Block block, Expression item) {
        int output = block.outputNamedBy(item).orElse(Block.UNKNOWN_OUTPUT);
        return output >= 0 ? block.outputs().get(output).field() : bindings.field(item);
    }

    private static Spread<Integer> selected(Block block, Spread<Field> rows) {
        List<Field> outputs = block.outputs().stream().map(Output::field).toList();
        List<Locator<Integer>> keys = new ArrayList<>();
        for (Locator<Field> key : rows.keys()) {
            if (key.columns().size() == 1) {
                IntStream.range(0, outputs.size())
                        .filter(index -> outputs.get(index) == key.columns().get(0))
                        .forEach(index -> keys.add(key.in(List.of(index))));
            } else if (outputs.containsAll(key.columns())) {
                keys.add(key.in(key.columns().stream().map(outputs::indexOf).toList()));
            }
        }
        return new Spread<>(rows.group(), keys);
    }

    private Optional<Spread<Integer>> ofSetOperation(Block block, QueryBody.SetOperation operation) {
        Spread<Integer> result = null;
        for (Block branch : block.branches()) {
            Spread<Integer> next = ofResult(branch).orElse(null);
            if (next == null) {
                return Optional.empty();
            }
            result = result == null ? next : new Spread<>(result.group(), commonKeys(result, next));
        }
        boolean concatenates = operation.operator() == QueryBody.SetOperator.UNION && operation.all();
        return Optional.ofNullable(result)
                .filter(spread -> block.subqueries().isEmpty())
                .filter(spread -> concatenates || spread.keys().stream().anyMatch(Locator::total));
    }

    private static List<Locator<Integer>> commonKeys(Spread<Integer> first, Spread<Integer> second) {
        return first.keys().stream()
                .filter(key -> first.isIn(second.group()))
                .flatMap(key -> second.keys().stream().flatMap(other -> key.union(other).stream()))
                .distinct()
                .toList();
    }
}
