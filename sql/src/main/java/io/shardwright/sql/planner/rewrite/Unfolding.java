package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import java.util.Collections;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Puts the definitions of some views and functions in their place, so that they can be taken apart. */
public final class Unfolding {
    /** Abandons an attempt at a plan, for another on the unfolded text. */
    public static final class Restart extends RuntimeException {
        private final String text;

        private Restart(String text) {
            super(null, null, false, false);
            this.text = text;
        }

        public String text() {
            return text;
        }
    }

    private final Analysis analysis;
    private final Edits edits;

    public Unfolding(Analysis analysis) {
        this.analysis = analysis;
        this.edits = new Edits(analysis.text);
    }

    /** Unfolds the functions that read sharded tables, and the views that call those or read the clock. */
    static Optional<String> ofWhatNoNodeCanRun(Analysis analysis) {
        refuseCallsThatSeeWrites(analysis);
        if (!analysis.needs().asksForInlining() && !analysis.needs().has(Effect.READS_NOW)) {
            return Optional.empty();
        }
        Unfolding unfolding = new Unfolding(analysis);
        for (Block block : analysis.ownBlocks()) {
            for (Source source : block.sources()) {
                Needs needs = analysis.partNeeds.of(source);
                boolean isTarget = block.isWrite() && block.target() == source;
                if (source.kind() == Source.Kind.VIEW
                        && !isTarget
                        && (needs.has(Effect.READS_NOW) || needs.asksForInlining())) {
                    unfolding.view(source);
                }
            }
            for (Expression call : block.calls()) {
                if (analysis.partNeeds.own(call).asksForInlining()) {
                    unfolding.function(call, block);
                }
            }
        }
        return unfolding.edits.result(analysis.bindings);
    }

    /** A plan reads a write's inputs first, and a volatile function among them would have seen the rows written so far. */
    private static void refuseCallsThatSeeWrites(Analysis analysis) {
        if (!analysis.needs().has(Effect.WRITES)
                || analysis.onlyNode(analysis.needs()).isPresent()) {
            return;
        }
        Schema schema = analysis.context.schema();
        CodeAnalysis code = CodeAnalysis.of(schema);
        Set<TableName> written = analysis.ownBlocks().stream()
                .flatMap(write -> WriteTarget.of(write).stream())
                .map(target -> schema.root(target.table()).name())
                .collect(Collectors.toSet());
        analysis.bindings.blocks().stream()
                .filter(block -> !block.isWrite())
                .flatMap(analysis.bindings::routinesCalledIn)
                .filter(routine -> routine.volatility() == Routine.Volatility.VOLATILE
                        && !Collections.disjoint(code.routine(routine).reads(), written))
                .findFirst()
                .ifPresent(routine -> {
                    throw ShardwrightException.refusal(
                            "The volatile function " + routine.name() + " reads a table that this statement writes,"
                                    + " and across nodes it would not see the rows that have been written so far.",
                            "Write the rows of one key at a time or, if it need not see them, make the function STABLE.");
                });
    }

    public void view(Source view) {
        ExpandView.apply(analysis, view, edits);
    }

    /** False if the function is not simple enough. */
    public boolean function(Expression expression, Block block) {
        return expression instanceof Expression.Call call && InlineFunction.apply(analysis, call, block, edits);
    }

    /** Restarts the planning if anything was unfolded. */
    public void restartIfAny() {
        Optional<String> text = edits.result(analysis.bindings);
        if (text.isPresent()) {
            throw new Restart(text.get());
        }
    }
}
