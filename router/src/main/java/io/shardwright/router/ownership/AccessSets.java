package io.shardwright.router.ownership;

import com.google.common.collect.Iterables;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.prune.KeyPoints;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.statement.Route;
import io.shardwright.sql.plan.IndexQuery;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.TableUse;
import java.util.Collection;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Works out the rows that a routed statement may use, for the commit barrier. */
public final class AccessSets {
    private AccessSets() {}

    /** All that it depends on: what it reads and writes, and the rows that its foreign keys point at. */
    public static AccessSet read(Route route, PlanningContext context) {
        TableUse tables = route.routing().tables();
        if (tables.opaque()) {
            return AccessSet.EVERYTHING;
        }
        Set<TableName> used = new HashSet<>(tables.reads());
        used.addAll(tables.writes());
        tables.writes().forEach(table -> referenced(table, context.schema()).forEach(used::add));
        // Keys that a global index has found will do, since the lookup has waited for the commits that change its
        // answer.
        return of(
                used,
                tables.keyed()
                        ? KeyPoints.firstValues(route.keys().values().iterator().next())
                        : Optional.empty(),
                context);
    }

    public static AccessSet written(Route route, PlanningContext context) {
        TableUse tables = route.routing().tables();
        if (tables.opaque()) {
            return AccessSet.EVERYTHING;
        }
        return tables.writes().isEmpty() ? AccessSet.NOTHING : of(tables.writes(), route.firstValues(), context);
    }

    /**
     * Whether a write reads only the table and key that it writes. Whatever it can read was then written by commits that
     * wait for the same readers, so it may pass the barrier before it runs instead of after.
     */
    public static boolean readsOnlyWhatItWrites(Route route, PlanningContext context) {
        TableUse tables = route.routing().tables();
        return !tables.opaque()
                && tables.writes().size() == 1
                && tables.writes().containsAll(tables.reads())
                && (!context.layout().shardedTables().containsKey(Iterables.getOnlyElement(tables.writes()))
                        || route.firstValues().filter(keys -> keys.size() == 1).isPresent());
    }

    /** The entries that some lookups may find. */
    public static AccessSet entries(Collection<IndexQuery> queries) {
        return queries.stream()
                .map(query -> AccessSet.of(
                        query.index().groupName(),
                        KeyPoints.firstValues(query.condition()).orElse(Set.of())))
                .reduce(AccessSet.NOTHING, AccessSet::union);
    }

    private static Stream<TableName> referenced(TableName name, Schema schema) {
        return Stream.concat(schema.table(name).stream(), schema.descendants(name).stream())
                .flatMap(table -> table.foreignKeys().stream())
                .map(ForeignKey::target)
                .flatMap(target -> schema.table(target).stream())
                .map(target -> schema.root(target).name());
    }

    private static AccessSet of(Set<TableName> tables, Optional<Set<KeyValue>> keys, PlanningContext context) {
        AccessSet all = AccessSet.NOTHING;
        for (TableName table : tables) {
            boolean byKey = keys.isPresent() && context.layout().shardedTables().containsKey(table);
            all = all.union(byKey ? AccessSet.of(table.sql(), keys.get()) : AccessSet.of(table.sql()));
        }
        return all;
    }
}
