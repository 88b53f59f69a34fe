package io.shardwright.sql.planner.write;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Colocation;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Spread;
import io.shardwright.sql.planner.read.ShipInputs;
import io.shardwright.sql.prune.InsertedKeys;
import io.shardwright.sql.prune.Locator;
import io.shardwright.sql.prune.Locators;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Plans an INSERT, UPDATE, DELETE or MERGE that no one node can run. It runs where the rows that it writes belong. */
public record WritePlanner(Planning planning, Analysis analysis, Block write) {
    public int plan() {
        WriteTarget target = WriteTarget.of(write).orElse(null);
        if (target == null
                || !(analysis.context.distribution(target.table()) instanceof Distribution.Sharded sharded)) {
            return onHome();
        }
        Needs own = analysis.partNeeds.ofTarget(write);
        if (own.has(Needs.Mark.HOME)) {
            throw ShardwrightException.refusal(
                    "The write to " + target.table().name() + " runs on the nodes of its rows, but a default or a"
                            + " foreign key's action uses "
                            + own.homeReason().orElseThrow() + ", which needs the home node.",
                    "Get a default's value, or change the referencing rows, in a statement of its own.");
        }
        Remainder remainder = new Remainder(analysis.withStepsEverywhere(), planning.builder);
        List<Insertion> insertions = Insertion.of(write, target);
        return write.core() instanceof Dml.Insert insert
                ? insert(remainder, insert, insertions.get(0), sharded)
                : change(remainder, insertions, sharded);
    }

    private int onHome() {
        if (!(write.core() instanceof Dml.Insert) && !analysis.runsOnHome(analysis.partNeeds.of(write.target()))) {
            throw viewRefusal();
        }
        Remainder remainder = new Remainder(analysis, planning.builder);
        ShipInputs.toHome(planning, remainder, List.of(write.target()));
        return planning.builder.add(analysis.onHome("the write", Step.Access.WRITE, remainder.sql()));
    }

    private ShardwrightException viewRefusal() {
        return ShardwrightException.refusal(
                "The view " + write.target().name() + " needs rows of several nodes to tell which rows it has.",
                "Write to the table under the view.");
    }

    /** UPDATE, DELETE or MERGE. */
    private int change(Remainder remainder, List<Insertion> insertions, Distribution.Sharded sharded) {
        Colocation colocation = remainder.analysis.colocation;
        Spread<Field> targetRows = colocation.ofSource(write.target()).orElseThrow(this::viewRefusal);
        Needs needs = Needs.ofAll(List.of(analysis.partNeeds.of(write.target()), analysis.partNeeds.ofTarget(write)));
        Optional<Spread<Field>> joined = planning.builder.hasWrites()
                ? Optional.empty()
                : colocation
                        .ofInputs(write.from(), write.where(), write)
                        .filter(rows ->
                                insertions.stream().allMatch(insertion -> staysOnItsNode(insertion, sharded, rows)));
        if (joined.isPresent()) {
            ShipInputs.toNodes(planning, remainder, write.sources(), joined.get());
        } else if (insertions.isEmpty()) {
            ShipInputs.toNodes(planning, remainder, List.of(write.target()), targetRows);
        } else {
            return new PartitionMerge(planning, remainder.analysis, insertions, sharded)
                    .apply(remainder, targetRows, needs);
        }
        return planning.builder.add(analysis.write("each node's rows", needs, remainder.sql()));
    }

    private boolean staysOnItsNode(Insertion insertion, Distribution.Sharded sharded, Spread<Field> rows) {
        List<Expression> row = insertion.rows().get(0);
        IntFunction<@Nullable Field> fieldAt = position -> analysis.bindings.field(row.get(position));
        return row.stream()
                        .noneMatch(value ->
                                analysis.partNeeds.outsideSubqueries(value).has(Needs.Mark.HOME))
                && keepsKey(insertion, sharded, rows, fieldAt, fieldAt);
    }

    /** Whether each new row has the token of the row that it is made from. */
    private static <T> boolean keepsKey(
            Insertion insertion,
            Distribution.Sharded sharded,
            Spread<T> rows,
            IntFunction<@Nullable Field> fieldAt,
            IntFunction<@Nullable T> columnAt) {
        List<T> key = new ArrayList<>();
        boolean notNull = true;
        Locator<String> placing = Locators.placing(sharded);
        for (String name : placing.columns()) {
            Column column = insertion.target().table().column(name).orElseThrow();
            int position = insertion.valuePosition(column);
            Field field = position < 0 ? null : fieldAt.apply(position);
            T from = position < 0 ? null : columnAt.apply(position);
            if (field == null || from == null || !InsertedKeys.isStoredUnchanged(field, column)) {
                return false;
            }
            key.add(from);
            notNull &= column.notNull();
        }
        boolean nullFails = notNull;
        return rows.isIn(sharded.group())
                && rows.keys().stream()
                        .anyMatch(each ->
                                each.meets(placing) && each.columns().equals(key) && (each.total() || nullFails));
    }

    private int insert(Remainder remainder, Dml.Insert insert, Insertion insertion, Distribution.Sharded sharded) {
        WriteTarget target = insertion.target();
        if (insertion.placingColumns(sharded).stream().anyMatch(Column::generated)) {
            throw ShardwrightException.refusal(
                    "The shard key of " + target.table().name() + " is a generated column, so the node of a new row"
                            + " cannot be told beforehand.",
                    "Shard the table by an ordinary column.");
        }
        List<Field> key = sharded.placingColumns().stream()
                .flatMap(name -> target.nameOf(name).stream())
                .map(write.target()::field)
                .toList();
        Spread<Field> rows = key.size() == sharded.placingColumns().size()
                ? Spread.of(sharded.group(), key)
                : new Spread<>(sharded.group(), List.of());
        ShipInputs.toNodes(planning, remainder, List.of(), rows);
        Block query = insertion.query();
        if (query == null) {
            Optional<PlanBuilder.Pending> split = SplitValues.apply(remainder, insertion, sharded);
            if (split.isPresent()) {
                return planning.builder.add(split.get());
            }
        } else if (!planning.builder.hasWrites() && isMadeInPlace(remainder.analysis, query, insertion, sharded)) {
            return planning.builder.add(
                    analysis.write("each node's rows", analysis.partNeeds.of(query), remainder.sql()));
        }
        return PartitionInsert.apply(planning, remainder, insert, insertion, sharded);
    }

    private static boolean isMadeInPlace(
            Analysis analysis, Block query, Insertion insertion, Distribution.Sharded sharded) {
        List<Output> outputs = query.outputs();
        return analysis.colocation
                .ofResult(query)
                .filter(rows -> keepsKey(
                        insertion,
                        sharded,
                        rows,
                        position -> position < outputs.size()
                                ? outputs.get(position).field()
                                : null,
                        position -> position))
                .isPresent();
    }
}
