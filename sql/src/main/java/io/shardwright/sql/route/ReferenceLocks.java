package io.shardwright.sql.route;

import io.shardwright.core.layout.Distribution;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.syntax.Query;
import java.util.List;

/**
 * Finds the reference rows that a query must lock on every node.
 *
 * <p>Foreign keys and FOR SHARE lock the copy of a reference row that is on their own node. A lock that must conflict with
 * theirs has to be taken on every copy.
 */
public final class ReferenceLocks {
    private ReferenceLocks() {}

    /** The reference tables whose rows a query waits to lock for an update. */
    public static List<Source> of(Block query, PlanningContext context) {
        return query.sources().stream()
                .filter(source -> source.kind() == Source.Kind.TABLE
                        && query.locking().stream().anyMatch(locking -> locksForUpdate(locking, source))
                        && context.distribution(source.table()) instanceof Distribution.Reference)
                .toList();
    }

    private static boolean locksForUpdate(Query.Locking locking, Source source) {
        return locking.strength().endsWith("update") && !locking.skipLocked() && locking.appliesTo(source.name());
    }
}
