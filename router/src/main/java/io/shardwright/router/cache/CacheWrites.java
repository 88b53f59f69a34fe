package io.shardwright.router.cache;

import com.google.common.primitives.Ints;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Route;
import io.shardwright.sql.route.TableUse;
import java.util.Collections;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Gathers what one client's transaction may write to cached tables, and tells the cache when that has ended. */
public final class CacheWrites {
    private final SharedCache cache;
    private final SchemaView schema;
    private final Set<Integer> stripes = new HashSet<>();
    private boolean wrote;
    private @Nullable CachePolicy atFirstWrite;
    private @Nullable Route last;

    public CacheWrites(SharedCache cache, SchemaView schema) {
        this.cache = cache;
        this.schema = schema;
    }

    /** Precedes a routed write. A plan calls it for each node. */
    @SuppressWarnings("ReferenceEquality")
    public void before(Route route) {
        CachePolicy policy = begin();
        if (policy == null || route == last || stripes.contains(InvalidationStripes.ALL)) {
            return;
        }
        last = route;
        TableUse use = route.routing().tables();
        if (use.opaque() || policy.version() != schema.snapshot().version) {
            stripes.add(InvalidationStripes.ALL);
        } else if (!Collections.disjoint(policy.tables().keySet(), use.writes())) {
            Optional<Set<KeyValue>> keys =
                    route.firstValues().filter(values -> values.size() < InvalidationStripes.MOST_AT_ONCE);
            for (TableName table : use.writes()) {
                if (policy.tables().containsKey(table)) {
                    keys.ifPresentOrElse(
                            values -> values.forEach(value -> stripes.add(InvalidationStripes.of(table, value))),
                            () -> stripes.add(InvalidationStripes.of(table)));
                }
            }
        }
        if (stripes.size() > InvalidationStripes.MOST_AT_ONCE) {
            stripes.add(InvalidationStripes.ALL);
        }
    }

    /** Precedes a statement that has no route, such as TRUNCATE, DO or DDL. */
    public void beforeAnything() {
        if (begin() != null) {
            stripes.add(InvalidationStripes.ALL);
        }
    }

    /** Follows a move of rows by the change feed, after which answers that were cached under their old keys are wrong. */
    public void moved(TableName table) {
        CachePolicy policy = begin();
        if (policy != null && policy.tables().containsKey(table)) {
            stripes.add(InvalidationStripes.of(table));
        }
    }

    private @Nullable CachePolicy begin() {
        CachePolicy policy = cache.policy();
        if (!wrote) {
            wrote = true;
            atFirstWrite = policy;
        }
        return policy;
    }

    /** Follows a rollback too: a procedure may have committed before it, and a commit may fail with an unknown outcome. */
    @SuppressWarnings("ReferenceEquality")
    public void ended() {
        if (!wrote) {
            return;
        }
        CachePolicy policy = cache.policy();
        if (policy != null && (policy != atFirstWrite || stripes.contains(InvalidationStripes.ALL))) {
            policy.results().written(new int[] {InvalidationStripes.ALL});
        } else if (policy != null && !stripes.isEmpty()) {
            policy.results().written(Ints.toArray(stripes));
        }
        stripes.clear();
        wrote = false;
        atFirstWrite = null;
        last = null;
    }
}
