package io.shardwright.sql.planner.rewrite;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.Column;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Casts;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.route.NeedsAnalysis;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Writes into a statement the defaults that a node cannot be left to compute: those of the shard key, those that draw
 * from a sequence, and those that read the start of the transaction.
 *
 * <pre>
 * INSERT INTO t (a) VALUES (1)
 * INSERT INTO t (a, id, at) VALUES (1, nextval('t_id_seq'), now())
 * </pre>
 */
record SpellOutDefaults(Analysis analysis, Block write, WriteTarget target, Edits edits) {
    static Optional<String> apply(Analysis analysis) {
        Edits edits = new Edits(analysis.text);
        for (Block block : analysis.ownBlocks()) {
            WriteTarget.of(block).ifPresent(target -> new SpellOutDefaults(analysis, block, target, edits).apply());
        }
        return edits.result(analysis.bindings);
    }

    private void apply() {
        target.resetBy(write).forEach((span, column) -> {
            if (needs(column).has(Effect.READS_NOW)) {
                edits.replace(span, defaultOf(column));
            }
        });
        for (Insertion insertion : Insertion.of(write, target)) {
            Optional<Column> hidden = insertion.defaulted().stream()
                    .filter(column -> target.nameOf(column.name()).isEmpty() && isVital(column))
                    .findFirst();
            if (hidden.isEmpty()) {
                spellOut(insertion);
            } else if (!InsertUnderView.apply(analysis, write, insertion, edits)) {
                throw ShardwrightException.refusal(
                        "The view " + target.named().table().name() + " hides the column "
                                + hidden.get().name()
                                + ", whose default must be computed before the row goes to its node.",
                        "Insert into " + target.table().name() + ", or add the column to the view.");
            }
        }
    }

    private Needs needs(Column column) {
        return NeedsAnalysis.ofExpression(defaultOf(column), analysis.context);
    }

    private String defaultOf(Column column) {
        return Insertion.defaultOf(target, column).orElse("NULL");
    }

    private boolean mustBeSpelledOut(Column column) {
        return Insertion.defaultOf(target, column).isPresent()
                && target.nameOf(column.name()).isPresent()
                && (needs(column).has(Effect.READS_NOW) || isVital(column));
    }

    /** Whether it has a default that must be computed before a row goes to its node. */
    private boolean isVital(Column column) {
        return Insertion.defaultOf(target, column).isPresent()
                && analysis.context.distribution(target.table()) instanceof Distribution.Sharded sharded
                && (needs(column).has(Needs.Mark.HOME)
                        || sharded.decidingColumns().contains(column.name()));
    }

    private void spellOut(Insertion insertion) {
        List<Column> columns =
                insertion.defaulted().stream().filter(this::mustBeSpelledOut).toList();
        if (columns.isEmpty()) {
            return;
        }
        boolean identity = columns.stream().anyMatch(column -> column.identity() != Column.Identity.NONE);
        if (identity && insertion.overriding() == Dml.Overriding.USER_VALUE) {
            throw ShardwrightException.refusal(
                    "OVERRIDING USER VALUE would have each node draw identity values of its own.",
                    "Leave the identity column out of the INSERT.");
        }
        List<String> names = new ArrayList<>(insertion.listed());
        List<String> added = new ArrayList<>();
        for (Column column : columns) {
            int position = insertion.position(column);
            String sql = defaultOf(column);
            if (position < 0) {
                names.add(target.nameOf(column.name()).orElseThrow());
                added.add(sql);
            }
            for (List<Expression> row : position < 0 ? List.<List<Expression>>of() : insertion.rows()) {
                if (Insertion.isDefault(row.get(position))) {
                    edits.replace(row.get(position).span(), sql);
                }
            }
        }
        boolean overrides = insertion.overriding() == Dml.Overriding.NONE
                && columns.stream().anyMatch(column -> column.identity() == Column.Identity.ALWAYS);
        listColumns(insertion, names, overrides ? " OVERRIDING SYSTEM VALUE " : "");
        if (!added.isEmpty()) {
            addValues(insertion, String.join(", ", added));
        }
    }

    private void listColumns(Insertion insertion, List<String> names, String overriding) {
        Span span = insertion.columns().span();
        List<String> added = names.subList(insertion.listed().size(), names.size());
        if (!insertion.columns().isPresent()) {
            edits.insert(span.start(), " (" + Quoting.identifiers(names) + ") " + overriding);
        } else {
            String more = added.isEmpty() ? "" : ", " + Quoting.identifiers(added);
            edits.replace(new Span(span.end() - 1, span.end()), more + ")" + overriding);
        }
    }

    private void addValues(Insertion insertion, String values) {
        Block query = insertion.query();
        if (query != null) {
            Edits typed = new Edits(analysis.text);
            Casts.typeLiterals(insertion, query, typed);
            String alias = analysis.names.relation();
            edits.replace(
                    query,
                    "SELECT " + alias + ".*, " + values + " FROM (" + typed.render(query.span()) + ") AS " + alias);
        } else if (!insertion.rows().get(0).isEmpty()) {
            insertion
                    .rows()
                    .forEach(row -> edits.insert(row.get(row.size() - 1).span().end(), ", " + values));
        } else if (write.core() instanceof Dml.Insert insert) {
            edits.replace(insert.sourceSpan(), "VALUES (" + values + ")");
        } else {
            throw ShardwrightException.refusal(
                    "MERGE cannot INSERT DEFAULT VALUES into " + target.table().name() + " across nodes.",
                    "List at least one column and its value.");
        }
    }
}
