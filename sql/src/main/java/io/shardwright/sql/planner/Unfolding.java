package io.shardwright.sql.planner;

import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import java.util.Optional;

/** Puts the definitions of some views and functions in their place, so that they can be taken apart. */
final class Unfolding {
    /** Abandons an attempt at a plan, for another on the unfolded text. */
    static final class Restart extends RuntimeException {
        private final String text;

        private Restart(String text) {
            super(null, null, false, false);
            this.text = text;
        }

        String text() {
            return text;
        }
    }

    private final Analysis analysis;
    private final Edits edits;

    Unfolding(Analysis analysis) {
        this.analysis = analysis;
        this.edits = new Edits(analysis.text);
    }

    /** Unfolds the functions that read sharded tables, and the views that call those or read the clock. */
    static Optional<String> ofWhatNoNodeCanRun(Analysis analysis) {
        if (analysis.needs().obstacle().isEmpty() && !analysis.needs().has(Effect.READS_NOW)) {
            return Optional.empty();
        }
        Unfolding unfolding = new Unfolding(analysis);
        for (Block block : analysis.ownBlocks()) {
            for (Source source : block.sources()) {
                Needs needs = analysis.survey.of(source);
                boolean isTarget = block.isWrite() && block.target() == source;
                if (source.kind() == Source.Kind.VIEW
                        && !isTarget
                        && (needs.has(Effect.READS_NOW) || needs.obstacle().isPresent())) {
                    unfolding.view(source);
                }
            }
            for (Expression call : block.calls()) {
                if (analysis.survey.own(call).obstacle().isPresent()) {
                    unfolding.function(call, block);
                }
            }
        }
        return unfolding.edits.result(analysis.bindings);
    }

    void view(Source view) {
        ExpandView.apply(view, edits);
    }

    /** False if the function is not simple enough. */
    boolean function(Expression expression, Block block) {
        return expression instanceof Expression.Call call && InlineFunction.apply(analysis, call, block, edits);
    }

    /** Restarts the planning if anything was unfolded. */
    void restartIfAny() {
        Optional<String> text = edits.result(analysis.bindings);
        if (text.isPresent()) {
            throw new Restart(text.get());
        }
    }
}
