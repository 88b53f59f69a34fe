package io.shardwright.sql.bind;

import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem.JoinType;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Two inputs joined. A MERGE has one too, of its target and its source. */
public final class Joined implements Input {
    private final Span span;
    private final JoinType type;
    private final Input left;
    private final Input right;
    private final List<Source> sources = new ArrayList<>();
    final List<Conjunct> conditions = new ArrayList<>();

    @Nullable
    Source computed;

    boolean usesNames;
    int nullDepth;

    Joined(Span span, JoinType type, Input left, Input right) {
        this.span = span;
        this.type = type;
        this.left = left;
        this.right = right;
        sources.addAll(left.sources());
        sources.addAll(right.sources());
    }

    public Input left() {
        return left;
    }

    public Input right() {
        return right;
    }

    /** Whether rows of the left side stay when they match nothing. */
    public boolean keepsLeft() {
        return type == JoinType.LEFT || type == JoinType.FULL;
    }

    public boolean keepsRight() {
        return type == JoinType.RIGHT || type == JoinType.FULL;
    }

    public List<Conjunct> conditions() {
        return conditions;
    }

    /** Those of its conditions that are written in ON. */
    public List<Expression> on() {
        return conditions.stream()
                .map(Conjunct::expression)
                .filter(Objects::nonNull)
                .toList();
    }

    /** The holder of the columns that its USING computes from both sides. */
    public Optional<Source> computed() {
        return Optional.ofNullable(computed);
    }

    /** Whether it depends on the names of its sides' columns: by USING, NATURAL or an alias. */
    public boolean usesNames() {
        return usesNames;
    }

    @Override
    public Span span() {
        return span;
    }

    @Override
    public List<Source> sources() {
        return sources;
    }

    @Override
    public int nullDepth() {
        return nullDepth;
    }
}
