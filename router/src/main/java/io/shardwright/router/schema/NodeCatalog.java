package io.shardwright.router.schema;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One node's types and relations by OID. What users create has another OID on each node, but the same name. */
public final class NodeCatalog {
    private static final int FIRST_USER_OID = 16384;

    private static final String TYPES = """
            SELECT t.oid::pg_catalog.int4, pg_catalog.format('%I.%I', n.nspname, t.typname), t.typtype,
                   CASE WHEN t.typlen = -1 THEN t.typelem::pg_catalog.int4 ELSE 0 END, t.typarray::pg_catalog.int4,
                   t.typbasetype::pg_catalog.int4, t.typcollation <> 0, t.typtype = 'd' AND EXISTS (
                       WITH RECURSIVE chain AS (
                           SELECT t.oid, t.typbasetype, t.typnotnull
                           UNION ALL
                           SELECT b.oid, b.typbasetype, b.typnotnull FROM chain JOIN pg_catalog.pg_type b ON b.oid = chain.typbasetype)
                       SELECT FROM chain LEFT JOIN pg_catalog.pg_constraint k ON k.contypid = chain.oid
                       WHERE typnotnull OR NOT convalidated OR conbin::pg_catalog.text ~ 'NULLTEST|SQLVALUEFUNCTION' OR EXISTS (
                           SELECT FROM pg_catalog.regexp_matches(conbin::pg_catalog.text, 'funcid ([0-9]+)', 'g') called
                           JOIN pg_catalog.pg_proc p ON p.oid = called[1]::pg_catalog.oid WHERE provolatile <> 'i')),
                   t.typsend::pg_catalog.oid <> 0 AND t.typreceive::pg_catalog.oid <> 0
            FROM pg_catalog.pg_type t JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace""";

    private static final String RELATIONS = """
            SELECT c.oid::pg_catalog.int4, pg_catalog.format('%I.%I', n.nspname, c.relname),
                   pg_catalog.array_to_string(ARRAY(
                       SELECT attnum FROM pg_catalog.pg_attribute
                       WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY 1), ',')
            FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'm', 'f')""";

    private static final String DEFERS = """
            SELECT EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgdeferrable AND tgname <> 'shardwright_drained')""";

    /**
     * @param name qualified and quoted
     * @param kind pg_type.typtype
     * @param element the type of its elements if it is an array, else 0
     * @param array the type of an array of it, or 0
     * @param base the type below it if it is a domain, else 0
     * @param notNull whether it is a domain that may reject the NULLs of an outer join, or values that it once took
     * @param binary whether it has a binary form
     */
    public record DataType(
            int oid,
            String name,
            char kind,
            int element,
            int array,
            int base,
            boolean collatable,
            boolean notNull,
            boolean binary) {}

    private record Relation(int oid, String name, List<String> columnNumbers) {}

    private final Map<Integer, DataType> types = new HashMap<>();
    private final Map<String, DataType> typesByName = new HashMap<>();
    private final Map<Integer, Relation> relations = new HashMap<>();
    private final Map<String, Relation> relationsByName = new HashMap<>();

    /** Whether any constraint can be deferred. */
    public final boolean defers;

    NodeCatalog(NodeConnection node) {
        defers = node.test(DEFERS);
        for (Row row : node.select(TYPES)) {
            DataType type = new DataType(
                    number(row, 0),
                    row.string(1),
                    row.string(2).charAt(0),
                    number(row, 3),
                    number(row, 4),
                    number(row, 5),
                    row.isTrue(6),
                    row.isTrue(7),
                    row.isTrue(8));
            types.put(type.oid, type);
            typesByName.put(type.name, type);
        }
        for (Row row : node.select(RELATIONS)) {
            Relation relation = new Relation(
                    number(row, 0), row.string(1), List.of(row.string(2).split(",")));
            relations.put(relation.oid, relation);
            relationsByName.put(relation.name, relation);
        }
    }

    private static int number(Row row, int column) {
        return Integer.parseInt(row.string(column));
    }

    static boolean isBuiltIn(int oid) {
        return oid >= 0 && oid < FIRST_USER_OID;
    }

    public DataType type(int oid) {
        return found(types.get(oid), "with OID " + Integer.toUnsignedString(oid));
    }

    /** The type below all domains. */
    public DataType baseType(int oid) {
        DataType type = type(oid);
        return type.base == 0 ? type : baseType(type.base);
    }

    /** The OID that one of this node's types has on another. */
    int typeOn(NodeCatalog other, int oid) {
        if (isBuiltIn(oid)) {
            return oid;
        }
        String name = type(oid).name;
        return found(other.typesByName.get(name), name).oid;
    }

    /** A result column of this node as another would describe it. */
    Field fieldOn(NodeCatalog other, Field field) {
        int table = field.table();
        int column = field.column();
        if (!isBuiltIn(table)) {
            Relation here = relations.get(table);
            Relation there = here == null ? null : other.relationsByName.get(here.name);
            int index = here == null ? -1 : here.columnNumbers.indexOf(String.valueOf(column));
            table = there == null ? 0 : there.oid;
            if (there != null && index >= 0 && index < there.columnNumbers.size()) {
                column = Integer.parseInt(there.columnNumbers.get(index));
            }
        }
        return new Field(
                field.name(),
                table,
                column,
                typeOn(other, field.type()),
                field.size(),
                field.modifier(),
                field.binary());
    }

    private static DataType found(@Nullable DataType type, String what) {
        if (type == null) {
            throw new ShardwrightException(
                    SqlState.FEATURE_NOT_SUPPORTED,
                    "type " + what + " is not known on every node",
                    "Create types through a router, and keep temporary ones out of statements on sharded tables.");
        }
        return type;
    }
}
