package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.schema.StandIns;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.route.Clock;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Span;
import java.util.Optional;

/**
 * Gives every node the same start of the transaction, and of the statement.
 *
 * <pre>
 * SELECT now(), current_date, age(born)
 * SELECT {now} AS now, CAST({now} AS date) AS current_date, age(CAST({now} AS date), born) AS age
 * </pre>
 */
final class PinClock {
    private PinClock() {}

    static Optional<String> apply(Analysis analysis) {
        if (!analysis.needs().has(Effect.READS_NOW)) {
            return Optional.empty();
        }
        Edits edits = new Edits(analysis.text);
        for (Block block : analysis.ownBlocks()) {
            for (Expression call : block.calls()) {
                if (call instanceof Expression.Call age && Clock.isAge(age)) {
                    int open = age.arguments().span().start();
                    edits.replace(new Span(open, open + 1), "(CAST(" + Markers.NOW + " AS pg_catalog.date), ");
                } else if (call instanceof Expression.Call start && Clock.isStatementStart(start)) {
                    edits.replace(call.span(), StandIns.SCHEMA + ".statement_timestamp()");
                } else {
                    Clock.replacement(call, analysis.text, () -> Markers.NOW)
                            .ifPresent(sql -> edits.replace(call.span(), sql));
                }
            }
            block.sources().forEach(source -> keepName(source, edits));
        }
        return edits.result(analysis.bindings);
    }

    private static void keepName(Source source, Edits edits) {
        if (source.item() instanceof FromItem.FunctionTable table
                && table.alias() == null
                && edits.covers(table.functions().get(0).span())) {
            edits.insert(table.span().end(), " AS " + Quoting.identifier(source.name()));
        }
    }
}
