package io.shardwright.sql.planner.analysis;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.syntax.Node;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;

/** What is left of a statement as parts of it become steps: its edits, and the new names of the fields that moved. */
public final class Remainder {
    public final Analysis analysis;
    public final PlanBuilder builder;
    public final Edits edits;
    private final Map<Field, String> spellings = new HashMap<>();
    private final IdentityHashMap<Node, Bindings.Expansion> stars = new IdentityHashMap<>();

    public Remainder(Analysis analysis, PlanBuilder builder) {
        this.analysis = analysis;
        this.builder = builder;
        this.edits = new Edits(analysis.text);
    }

    /** Records what stands for a field where a star is written out. */
    public void spell(Field field, String sql) {
        spellings.put(field, sql);
    }

    public boolean canWriteOut(Node star) {
        return analysis.bindings
                .expansion(star)
                .filter(Bindings.Expansion::nameable)
                .isPresent();
    }

    /** How the original statement could name a field of a star. */
    public String nameIn(Node star, Field field) {
        return analysis.bindings.expansion(star).orElseThrow().columns().stream()
                .filter(column -> column.field() == field)
                .findFirst()
                .orElseThrow()
                .sql();
    }

    public void writeOut(Node star) {
        stars.put(star, analysis.bindings.expansion(star).orElseThrow());
    }

    /** Makes the last edits, which had to wait until every field had its place. */
    public Edits finish() {
        stars.forEach((star, expansion) -> edits.replace(
                star.span(),
                expansion.columns().stream()
                        .map(column -> spellings.getOrDefault(column.field(), column.sql()) + " AS "
                                + Quoting.identifier(column.name()))
                        .collect(joining(", "))));
        edits.keepOutputNames(analysis.bindings);
        return edits;
    }

    public String sql() {
        return finish().render(analysis.root().span());
    }
}
