package io.shardwright.sql.bind;

import io.shardwright.sql.syntax.With;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A common table expression with its uses. */
public final class CommonTable {
    private final With.CommonTable definition;
    private final Block owner;
    final List<Source> uses = new ArrayList<>();

    @Nullable
    Block body;

    boolean recursive;

    CommonTable(With.CommonTable definition, Block owner) {
        this.definition = definition;
        this.owner = owner;
    }

    public With.CommonTable definition() {
        return definition;
    }

    /** The block whose WITH defines it. */
    public Block owner() {
        return owner;
    }

    /** The start of the clause that defines it. */
    public String keywords() {
        return owner.with().orElseThrow().recursive() ? "WITH RECURSIVE " : "WITH ";
    }

    public Block body() {
        return Objects.requireNonNull(body);
    }

    public List<Source> uses() {
        return uses;
    }

    /** Whether it refers to itself. */
    public boolean isRecursive() {
        return recursive;
    }
}
