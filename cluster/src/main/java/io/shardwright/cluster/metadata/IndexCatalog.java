package io.shardwright.cluster.metadata;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import io.shardwright.core.text.Quoting;
import java.util.List;
import java.util.UUID;

/** The definitions of the global indexes. Every node has them all, and changes them with its triggers. */
public final class IndexCatalog {
    /** A SELECT of one JSON text, for {@link #parse}. Any role can run it. */
    public static final String QUERY = """
            SELECT coalesce(json_agg(json_build_object(
                'id', i.id, 'table', json_build_object('schema', n.nspname, 'name', c.relname), 'ready', i.ready,
                'definition', i.definition::json) ORDER BY n.nspname, c.relname, i.id), '[]')::text
            FROM shardwright.global_index i
            JOIN pg_catalog.pg_class c ON c.oid = i.relation
            JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace""";

    private record Definition(String group, GlobalIndex.Options options, GlobalIndex.Source source) {}

    private record Row(String id, TableName table, boolean ready, Definition definition) {}

    private IndexCatalog() {}

    public static List<GlobalIndex> parse(String json) {
        return Json.read(json, new TypeReference<List<Row>>() {}).stream()
                .map(row -> new GlobalIndex(
                        row.id,
                        row.definition.group,
                        row.table,
                        row.definition.options,
                        row.definition.source,
                        row.ready))
                .toList();
    }

    public static List<GlobalIndex> read(NodeSession node) {
        return parse(node.text(QUERY));
    }

    /** The indexes of this name: one, and a second while it is built anew. */
    public static List<GlobalIndex> named(NodeSession node, String name) {
        List<GlobalIndex> found =
                read(node).stream().filter(index -> index.name().equals(name)).toList();
        if (found.isEmpty()) {
            throw ShardwrightException.badInput(
                    "There is no global index " + name + ".", "\"shardwright index list\" lists them.");
        }
        return found;
    }

    /** An index with a new id. */
    public static GlobalIndex create(TableName table, GlobalIndex.Options options, GlobalIndex.Source source) {
        return GlobalIndex.create(UUID.randomUUID().toString().substring(0, 8), table, options, source);
    }

    /** The statement that stores a definition. */
    public static String putSql(GlobalIndex index) {
        return """
                INSERT INTO shardwright.global_index VALUES (%s, %s, %s, %s) ON CONFLICT (id) DO UPDATE
                SET relation = excluded.relation, ready = excluded.ready, definition = excluded.definition""".formatted(
                Quoting.literal(index.id()),
                Quoting.literal(index.table().sql()),
                index.ready(),
                Quoting.literal(Json.write(new Definition(index.groupName(), index.options(), index.source()))));
    }
}
