package io.shardwright.router.statement;

import io.shardwright.router.wire.Field;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the home node says of a statement, in the home node's OIDs. One instance stands for one text under one schema
 * and search path, so it is compared by identity.
 */
public final class Description {
    public static final Description NOTHING = new Description(new int[0], null);

    private final int[] parameterTypes;
    private final @Nullable List<Field> columns;

    public Description(int[] parameterTypes, @Nullable List<Field> columns) {
        this.parameterTypes = parameterTypes;
        this.columns = columns;
    }

    /** Not to be changed. */
    public int[] parameterTypes() {
        return parameterTypes;
    }

    /** Null for a statement that returns no rows. */
    public @Nullable List<Field> columns() {
        return columns;
    }
}
