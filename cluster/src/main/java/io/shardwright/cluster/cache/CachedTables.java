package io.shardwright.cluster.cache;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.design.RedisUrl;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** The home node's list of cached tables, made at its first use. It holds OIDs, so it follows a rename or a drop. */
public final class CachedTables {
    private static final int FORMAT = 1;

    private static final String QUERY = """
            SELECT coalesce(json_agg(json_build_object(
                'format', t.format, 'schema', n.nspname, 'name', c.relname, 'staleness', t.staleness, 'redis', t.redis,
                'adaptive', t.adaptive) ORDER BY n.nspname, c.relname), '[]')::text
            FROM shardwright.cached_table t
            JOIN pg_class c ON c.oid = t.relation
            JOIN pg_namespace n ON n.oid = c.relnamespace""";

    /** @param adaptive whether adaptive mode has cached the table, and so will stop that */
    public record Entry(CacheDesign design, boolean adaptive) {}

    private CachedTables() {}

    public static List<Entry> read(NodeSession home) {
        return read(home::text);
    }

    /** @param home runs a query of one text on the home node, as the router's role */
    public static List<Entry> read(UnaryOperator<String> home) {
        if (home.apply("SELECT (to_regclass('shardwright.cached_table') IS NULL)::text")
                .equals("true")) {
            return List.of();
        }
        return Json.tree(home.apply(QUERY))
                .valueStream()
                .map(CachedTables::entry)
                .toList();
    }

    private static Entry entry(JsonNode row) {
        FormatVersions.require("The list of cached tables", row.path("format").asInt(), FORMAT);
        return new Entry(
                new CacheDesign(
                        new TableName(
                                row.path("schema").asText(), row.path("name").asText()),
                        row.path("staleness").asInt(),
                        Optional.ofNullable(row.path("redis").textValue()).map(RedisUrl::parse)),
                row.path("adaptive").asBoolean());
    }

    /** An adaptive entry never replaces one that a user has made. */
    static void put(NodeSession home, Entry entry) {
        CacheDesign design = entry.design();
        home.execute(
                """
                INSERT INTO shardwright.cached_table AS old VALUES (?::regclass, ?, ?, ?, ?) ON CONFLICT (relation)
                DO UPDATE SET format = excluded.format, staleness = excluded.staleness, redis = excluded.redis,
                              adaptive = excluded.adaptive
                WHERE old.adaptive OR NOT excluded.adaptive""",
                design.table().sql(),
                FORMAT,
                design.staleness(),
                design.redis().map(RedisUrl::toString).orElse(null),
                entry.adaptive());
    }

    /** Removes the entry, unless it has changed hands between a user and adaptive mode. */
    static void remove(NodeSession home, Entry entry) {
        home.execute(
                "DELETE FROM shardwright.cached_table WHERE relation = to_regclass(?) AND adaptive = ?",
                entry.design().table().sql(),
                entry.adaptive());
    }
}
