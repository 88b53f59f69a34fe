package io.shardwright.sql.bind;

import io.shardwright.sql.syntax.With;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A common table expression with its uses. */
public final class CommonTable {
    private final With with;
    private final With.CommonTable definition;
    private final Block owner;
    final List<Source> uses = new ArrayList<>();

    @Nullable
    Block body;

    boolean recursive;

    CommonTable(With with, With.CommonTable definition, Block owner) {
        this.with = with;
        this.definition = definition;
        this.owner = owner;
    }

    public With with() {
        return with;
    }

    public With.CommonTable definition() {
        return definition;
    }

    /** The block whose WITH defines it. */
    public Block owner() {
        return owner;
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
