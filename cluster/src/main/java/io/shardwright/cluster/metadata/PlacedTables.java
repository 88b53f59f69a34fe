package io.shardwright.cluster.metadata;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.layout.Ancestry;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The home node's list of sharded and reference tables. It holds OIDs and column numbers, so it follows a rename or a
 * drop within that statement's transaction. A dump and restore renumbers both; there the stored names take over.
 */
public final class PlacedTables {
    /** A SELECT of one JSON text, for {@link #parse}. */
    public static final String QUERY = """
            SELECT coalesce(json_agg(json_build_object(
                'schema', n.nspname, 'name', c.relname, 'group', p.group_name, 'pending', p.pending, 'salts', p.salt_count,
                'key', CASE WHEN p.relation_oid <> c.oid THEN p.key_names ELSE ARRAY(
                    SELECT a.attname::text FROM pg_catalog.pg_attribute a
                    WHERE a.attrelid = c.oid AND a.attnum = ANY (p.key_numbers)
                    ORDER BY array_position(p.key_numbers, a.attnum)) END,
                'parent', (SELECT json_build_object(
                               'schema', pn.nspname, 'name', pc.relname, 'by', l.link_columns, 'references', l.parent_columns)
                           FROM shardwright.parent_link l JOIN pg_catalog.pg_class pc ON pc.oid = l.parent
                           JOIN pg_catalog.pg_namespace pn ON pn.oid = pc.relnamespace
                           WHERE l.child = p.relation AND p.group_name IS NOT NULL AND p.key_names = '{}')) ORDER BY n.nspname, c.relname), '[]')::text
            FROM shardwright.placed_table p
            JOIN pg_catalog.pg_class c ON c.oid = p.relation
            JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace""";

    /**
     * One entry.
     *
     * @param group empty for a reference table
     * @param pending for a reference table, whether only the home node is known to have its rows, and so reads it
     * @param parent the placing link of a child table, which has no key columns
     */
    public record Placed(
            TableName table,
            Optional<String> group,
            List<String> keyColumns,
            List<String> saltColumns,
            boolean pending,
            Optional<Link> parent) {
        public Placed {
            keyColumns = List.copyOf(keyColumns);
            saltColumns = List.copyOf(saltColumns);
        }

        public Placed(TableName table, Optional<String> group, List<String> keyColumns, boolean pending) {
            this(table, group, keyColumns, List.of(), pending, Optional.empty());
        }

        public static Placed child(String group, Link parent) {
            return new Placed(parent.child(), Optional.of(group), List.of(), List.of(), false, Optional.of(parent));
        }

        public Placed inGroup(String other) {
            return new Placed(table, Optional.of(other), keyColumns, saltColumns, false, parent);
        }

        /** Rows that are equal in these have one key: the key's columns, or those of a child's link. */
        public List<String> decidingColumns() {
            return parent.map(Link::columns).orElse(keyColumns);
        }

        public Placed withSalt(List<String> columns) {
            return new Placed(table, group, keyColumns, columns, pending, parent);
        }

        /** The key's columns, then the salt's. */
        public List<String> tokenColumns() {
            return Stream.concat(keyColumns.stream(), saltColumns.stream()).toList();
        }

        /** Whether it holds the entries of a global index. */
        public boolean isIndex() {
            return group.filter(GlobalIndex::isIndexGroup).isPresent();
        }

        public boolean isReference() {
            return group.isEmpty();
        }

        public boolean isIn(String groupName) {
            return group.equals(Optional.of(groupName));
        }
    }

    private PlacedTables() {}

    public static List<Placed> read(NodeSession home) {
        return parse(home.text(QUERY));
    }

    public static Ancestry ancestry(List<Placed> all, TableName member) {
        return Ancestry.of(member, table -> find(all, table).flatMap(Placed::parent));
    }

    public static Optional<Placed> find(List<Placed> all, TableName table) {
        return all.stream().filter(placed -> placed.table().equals(table)).findFirst();
    }

    public static Comparator<Placed> parentsFirst(List<Placed> all) {
        return Comparator.comparing(
                placed -> ancestry(all, placed.table()).links().size());
    }

    static List<Placed> parse(String json) {
        return Json.tree(json).valueStream().map(PlacedTables::entry).toList();
    }

    private static Placed entry(JsonNode entry) {
        List<String> columns = texts(entry.path("key"));
        int keySize = columns.size() - entry.path("salts").asInt();
        return new Placed(
                name(entry),
                Optional.ofNullable(entry.path("group").textValue()),
                columns.subList(0, keySize),
                columns.subList(keySize, columns.size()),
                entry.path("pending").asBoolean(),
                Optional.of(entry.path("parent"))
                        .filter(JsonNode::isObject)
                        .map(parent -> new Link(
                                name(entry),
                                texts(parent.path("by")),
                                name(parent),
                                texts(parent.path("references")))));
    }

    private static TableName name(JsonNode table) {
        return new TableName(table.path("schema").asText(), table.path("name").asText());
    }

    private static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }

    /** Adds the entry, or replaces the one of its table. */
    public static void put(NodeSession home, Placed placed) {
        remove(home, placed.table());
        home.execute(
                """
                INSERT INTO shardwright.placed_table
                SELECT relation, relation, group_name, shardwright.column_numbers(relation, key), key, pending, ?
                FROM (VALUES (?::regclass, ?::text, ?::text[], ?::boolean)) entry (relation, group_name, key, pending)""",
                placed.saltColumns().size(),
                placed.table().sql(),
                placed.group().orElse(null),
                placed.tokenColumns().toArray(String[]::new),
                placed.pending());
        placed.parent().ifPresent(link -> setParent(home, link));
    }

    /** Stores a placing link on any node. */
    public static void setParent(NodeSession node, Link link) {
        node.execute(
                "SELECT shardwright.set_parent(?::regclass, ?::text[], ?::regclass, ?::text[])",
                link.child().sql(),
                link.columns().toArray(String[]::new),
                link.parent().sql(),
                link.parentColumns().toArray(String[]::new));
    }

    public static void remove(NodeSession home, TableName table) {
        home.execute("DELETE FROM shardwright.placed_table WHERE relation = ?::regclass", table.sql());
    }

    public static void setPending(NodeSession home, TableName table, boolean pending) {
        home.execute(
                "UPDATE shardwright.placed_table SET pending = ? WHERE relation = ?::regclass", pending, table.sql());
    }
}
