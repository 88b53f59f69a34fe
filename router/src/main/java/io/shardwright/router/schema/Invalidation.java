package io.shardwright.router.schema;

import io.shardwright.router.statement.ClientStatement;
import io.shardwright.sql.effects.ChangedNames;
import org.jspecify.annotations.Nullable;

/** One schema change that gives names another meaning, as this router knows of it. Each links to the next. */
final class Invalidation {
    final long number;
    /** Null if they are not known, as the router has missed a change. */
    private final @Nullable ChangedNames names;
    /** Whether it may yet commit. Once it is false, the router has the schema that came of it. */
    volatile boolean open;

    volatile @Nullable Invalidation next;

    Invalidation(long number, @Nullable ChangedNames names, boolean open) {
        this.number = number;
        this.names = names;
        this.open = open;
    }

    boolean concerns(ClientStatement sql) {
        return names == null || names.areUsedBy(sql.text());
    }

    /** Whether a later change concerns a statement that was routed while this was the latest. */
    boolean isOvertakenFor(ClientStatement sql) {
        for (Invalidation later = next; later != null; later = later.next) {
            if (later.concerns(sql)) {
                return true;
            }
        }
        return false;
    }
}
