package io.shardwright.cluster.metadata;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import java.util.List;
import java.util.Map;

/** The foreign keys that the home node knows to be links. */
final class LinkCatalog {
    /** A SELECT of one JSON text, for {@link #parse}. Any role can run it. */
    static final String QUERY = """
            SELECT coalesce(json_agg(json_build_object(
                'child', json_build_object('schema', cn.nspname, 'name', c.relname), 'columns', l.child_columns,
                'parent', json_build_object('schema', pn.nspname, 'name', p.relname), 'parentColumns', l.parent_columns)
                ORDER BY cn.nspname, c.relname, l.child_columns, pn.nspname, p.relname), '[]')::text
            FROM shardwright.link l
            JOIN pg_catalog.pg_constraint f ON f.oid = l.id AND f.conrelid = l.child
            JOIN pg_catalog.pg_class c ON c.oid = l.child JOIN pg_catalog.pg_namespace cn ON cn.oid = c.relnamespace
            JOIN pg_catalog.pg_class p ON p.oid = l.parent JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace""";

    private LinkCatalog() {}

    static List<Link> parse(String json) {
        return Json.read(json, new TypeReference<>() {});
    }

    /** Routers learn before the nodes do that a table has left its group, or that a key is salted. */
    static boolean holds(Link link, Map<TableName, ShardedTable> sharded, Map<String, Group> groups) {
        ShardedTable child = sharded.get(link.child());
        ShardedTable parent = sharded.get(link.parent());
        Group group = child == null ? null : groups.get(child.group());
        return group != null
                && parent != null
                && parent.group().equals(group.name())
                && !group.isPlaceholder()
                && !group.salted();
    }
}
