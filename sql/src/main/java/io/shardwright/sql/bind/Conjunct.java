package io.shardwright.sql.bind;

import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One of the conditions that AND joins in a WHERE or ON, or one column of a USING. */
public final class Conjunct {
    /** Two fields that the condition makes equal, and whose types agree. */
    public record Equality(Field left, Field right) {}

    private final Block block;
    private final @Nullable Expression expression;
    private final List<Equality> equalities = new ArrayList<>();
    final List<Reference> references = new ArrayList<>();
    private int first;
    private int last = -1;
    private int nullDepth;

    Conjunct(Block block, @Nullable Expression expression) {
        this.block = block;
        this.expression = expression;
    }

    /** Records that it filters these sources, which outer joins above it may replace by NULLs so many times. */
    void appliesTo(List<Source> sources, int depth) {
        if (sources.isEmpty()) {
            return;
        }
        first = sources.get(0).position;
        last = sources.get(sources.size() - 1).position;
        nullDepth = depth;
        references.stream()
                .flatMap(reference -> reference.sources().stream())
                .distinct()
                .filter(this::filters)
                .forEach(source -> source.filters.add(this));
    }

    void equate(@Nullable Field left, @Nullable Field right) {
        if (left != null && right != null && left.agreesWith(right)) {
            equalities.add(new Equality(left, right));
        }
    }

    public Block block() {
        return block;
    }

    /** Null for USING. */
    public @Nullable Expression expression() {
        return expression;
    }

    public List<Equality> equalities() {
        return equalities;
    }

    /** Its references to its own block and those around it, also from inside subqueries. */
    public List<Reference> references() {
        return references;
    }

    /** Whether rows of the source that fail it are dropped, which is not so on the kept side of an outer join. */
    public boolean filters(Source source) {
        return source.block() == block && source.position >= first && source.position <= last;
    }

    /** Whether it sees NULLs in place of the input's rows, put there by an outer join. */
    public boolean seesNullsFor(Input input) {
        return input.nullDepth() > nullDepth;
    }
}
