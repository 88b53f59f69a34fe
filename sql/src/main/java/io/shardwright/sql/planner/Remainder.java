package io.shardwright.sql.planner;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.schema.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.syntax.Node;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;

/** What is left of a statement as parts of it become steps: its edits, and the new names of the fields that moved. */
final class Remainder {
    final Analysis analysis;
    final Draft draft;
    final Edits edits;
    private final Map<Field, String> spellings = new HashMap<>();
    private final IdentityHashMap<Node, Bindings.Expansion> stars = new IdentityHashMap<>();

    Remainder(Analysis analysis, Draft draft) {
        this.analysis = analysis;
        this.draft = draft;
        this.edits = new Edits(analysis.text);
    }

    /** Records what stands for a field where a star is written out. */
    void spell(Field field, String sql) {
        spellings.put(field, sql);
    }

    boolean canWriteOut(Node star) {
        return analysis.bindings
                .expansion(star)
                .filter(Bindings.Expansion::nameable)
                .isPresent();
    }

    /** How the original statement could name a field of a star. */
    String nameIn(Node star, Field field) {
        return analysis.bindings.expansion(star).orElseThrow().columns().stream()
                .filter(column -> column.field() == field)
                .findFirst()
                .orElseThrow()
                .sql();
    }

    boolean isWrittenOut(Node star) {
        return stars.containsKey(star);
    }

    void writeOut(Node star) {
        stars.put(star, analysis.bindings.expansion(star).orElseThrow());
    }

    /** Makes the last edits, which had to wait until every field had its place. */
    Edits finish() {
        stars.forEach((star, expansion) -> edits.replace(
                star.span(),
                expansion.columns().stream()
                        .map(column -> spellings.getOrDefault(column.field(), column.sql()) + " AS "
                                + Quoting.identifier(column.name()))
                        .collect(joining(", "))));
        edits.keepOutputNames(analysis.bindings);
        return edits;
    }

    String sql() {
        return finish().render(analysis.root().span());
    }
}
