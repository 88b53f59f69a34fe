package io.shardwright.cluster.move;

import io.shardwright.cluster.metadata.KeyedTable;
import io.shardwright.cluster.metadata.LinkValues;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.core.layout.Link;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The child tables whose parentless rows a move must look for. That costs the slice with the NULL key a scan, while
 * clients wait. A table is spared it if constraints allow no such row, and a scan beforehand has found none.
 */
record Parentless(List<KeyedTable> tables) {
    private static final String IS_ENFORCED = """
            SELECT EXISTS (
                SELECT FROM pg_constraint
                WHERE contype = 'f' AND convalidated AND conrelid = ?::regclass AND confrelid = ?::regclass
                  AND conkey = shardwright.column_numbers(conrelid, ?::text[])
                  AND confkey = shardwright.column_numbers(confrelid, ?::text[])
                  AND (SELECT bool_and(attnotnull) FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)))""";

    /** It holds until the tables are altered. */
    static Parentless among(List<KeyedTable> tables, NodeSession source, List<TokenRange> leaving) {
        List<KeyedTable> children =
                tables.stream().filter(table -> table.hasParentlessIn(leaving)).toList();
        Set<Link> loose = children.stream()
                .map(table -> table.ancestry().links().get(0))
                .filter(link -> !isEnforced(source, link) || hasAny(source, link))
                .collect(Collectors.toSet());
        return new Parentless(children.stream()
                .filter(table -> table.ancestry().links().stream().anyMatch(loose::contains))
                .toList());
    }

    private static boolean isEnforced(NodeSession node, Link link) {
        return node.test(
                IS_ENFORCED,
                link.child().sql(),
                link.parent().sql(),
                link.columns().toArray(String[]::new),
                link.parentColumns().toArray(String[]::new));
    }

    /** Rows may have been loaded while the constraint's triggers were off. */
    private static boolean hasAny(NodeSession node, Link link) {
        String child = link.child().sql();
        return node.number(AsOwner.over(List.of(child, link.parent().sql()), child, LinkValues.lacksParent(link))
                        .count("true"))
                > 0;
    }

    /** A condition for a table's rows in a slice. */
    String within(KeyedTable table, List<TokenRange> slice) {
        String ofRoot = IndexedRanges.predicate(table.tokens(), slice);
        return tables.contains(table)
                ? table.within(slice, ofRoot)
                : table.ancestry().descendsFrom(ofRoot);
    }

    /**
     * Readies the source's transaction for a slice. A client that inserts or deletes a parent takes rows from the NULL key
     * or gives it some, and may have locked only the parent's shard.
     */
    void lockParents(NodeSession source, List<TokenRange> slice) {
        String parents = tables.stream()
                .filter(table -> table.hasParentlessIn(slice))
                .map(table -> table.ancestry().links().get(0).parent())
                .distinct()
                .map(TableName::sql)
                .collect(Collectors.joining(", "));
        if (!parents.isEmpty()) {
            source.execute("LOCK TABLE " + parents
                    + " IN SHARE MODE; SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on");
        }
    }
}
