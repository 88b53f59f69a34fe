package io.shardwright.router.schema;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.collect.Lists;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.TwinGroup;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.statement.Description;
import io.shardwright.sql.route.Routing;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** The schema and layout at one moment, with all that has been worked out from them. A change replaces it whole. */
public final class SchemaSnapshot {
    /** Longer statements are rare and seldom repeat. */
    static final int LONGEST_CACHED_TEXT = 32 * 1024;

    private static final int CACHED_CHARACTERS = 1024 * 1024;

    /** @param scope stands for the role and search path that give names their meaning */
    public record ShapeKey(String scope, String shape) {}

    record TextKey(String scope, String sql, List<Integer> types) {}

    public final long version;
    /** The {@link System#nanoTime} by which the nodes had all that this says of them. */
    public final long loaded = System.nanoTime();

    public final ClusterState state;
    public final Schema schema;
    public final Layout layout;

    /** Null unless a column is being rolled out. */
    final @Nullable MixedNodes mixed;

    public final Cache<ShapeKey, Routing> routings = cache(key -> key.shape.length());
    final Cache<TextKey, Boolean> privileges = cache(key -> key.sql.length());
    public final PlanCache plans = new PlanCache();
    final Cache<TextKey, Description> descriptions;
    final Cache<List<Object>, List<String>> searchPaths;
    final Map<String, NodeCatalog> catalogs;

    /** For each node, the latest version of its ownership list that was seen to confirm the layout. */
    public final Map<String, Long> confirmed = new ConcurrentHashMap<>();

    private final ClusterSchema tables;

    public SchemaSnapshot(ClusterState state, ClusterSchema tables) {
        this(state, tables, cache(key -> key.sql.length()), cache(key -> 0), new ConcurrentHashMap<>());
    }

    private SchemaSnapshot(
            ClusterState state,
            ClusterSchema tables,
            Cache<TextKey, Description> descriptions,
            Cache<List<Object>, List<String>> searchPaths,
            Map<String, NodeCatalog> catalogs) {
        this.version = tables.version();
        this.state = state;
        this.tables = tables;
        this.schema = tables.partialColumn()
                .map(column -> column.addTo(tables.schema()))
                .orElse(tables.schema());
        this.mixed = tables.partialColumn()
                .map(column -> new MixedNodes(column, schema))
                .orElse(null);
        this.layout = tables.layout(state);
        this.descriptions = descriptions;
        this.searchPaths = searchPaths;
        this.catalogs = catalogs;
    }

    /** Whether the state is too old for the schema, and so may lack a node. */
    public boolean isBehindCatalog() {
        return state.revision() < tables.catalogRevision();
    }

    /** Whether a group has a table. The nodes may know nothing of one that has none, if an apply was cut short. */
    boolean hasTables(Group group) {
        return tables.placed().stream().anyMatch(table -> table.isIn(group.name()));
    }

    /**
     * Whether a migration has placed a table in another way since an earlier snapshot. The rows went in its own
     * transaction, which did not wait for readers of older snapshots as {@code apply} does.
     */
    boolean movesRowsOf(SchemaSnapshot earlier) {
        return schema.tables().stream()
                .anyMatch(table -> earlier.schema
                        .table(table.name())
                        .filter(was -> differ(earlier, was, table))
                        .isPresent());
    }

    private boolean differ(SchemaSnapshot earlier, Table was, Table table) {
        Distribution before = earlier.layout.distribution(earlier.schema, was);
        Distribution now = layout.distribution(schema, table);
        if (before instanceof Distribution.Sharded first && now instanceof Distribution.Sharded second) {
            List<String> from = first.decidingColumns();
            List<String> to = second.decidingColumns();
            boolean sameKey = from.equals(to)
                    || Lists.transform(from, was::columnIndex).equals(Lists.transform(to, table::columnIndex));
            boolean sameGroup = first.group().name().equals(second.group().name())
                    || TwinGroup.isTwin(first.group().name());
            return !(sameKey && sameGroup) && !(isAtHome(before) && isAtHome(now));
        }
        boolean copied = now instanceof Distribution.Reference && earlier.layout.feedsAnyWrite();
        return !before.equals(now) && !copied && !(isAtHome(before) && isAtHome(now));
    }

    private boolean isAtHome(Distribution distribution) {
        return distribution instanceof Distribution.Unsharded
                || (distribution instanceof Distribution.Sharded sharded
                        && sharded.group().map().nodes().equals(Set.of(layout.home())));
    }

    /** The same schema with other shard maps. */
    SchemaSnapshot withMaps(ClusterState other) {
        return new SchemaSnapshot(other, tables, descriptions, searchPaths, catalogs);
    }

    public static ClusterSchema read(NodeConnection home) {
        return ClusterSchema.parse(home.select(ClusterSchema.QUERY).get(0).strings());
    }

    static <K, V> Cache<K, V> cache(ToIntFunction<K> characters) {
        return Caffeine.newBuilder()
                .executor(Runnable::run)
                .maximumWeight(CACHED_CHARACTERS)
                .<K, V>weigher((key, value) -> 100 + characters.applyAsInt(key))
                .build();
    }
}
