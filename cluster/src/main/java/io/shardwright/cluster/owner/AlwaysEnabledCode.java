package io.shardwright.cluster.owner;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.Collection;
import java.util.List;

/** The triggers and rules that a move cannot silence. They could change the rows that it moves, or keep some behind. */
public final class AlwaysEnabledCode {
    private static final String QUERY = """
            WITH tree AS (SELECT c.oid FROM (SELECT ?::oid) t (root), pg_class c
                          WHERE c.oid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root)))
            SELECT 'TRIGGER', quote_ident(tgname), tgrelid::regclass, tgenabled
            FROM tree JOIN pg_trigger ON tgrelid = tree.oid JOIN pg_proc p ON p.oid = tgfoid
            WHERE tgenabled IN ('A', 'R') AND tgparentid = 0 AND pronamespace <> 'shardwright'::regnamespace
            UNION ALL
            SELECT 'RULE', quote_ident(rulename), ev_class::regclass, ev_enabled
            FROM tree JOIN pg_rewrite ON ev_class = tree.oid WHERE ev_enabled IN ('A', 'R')""";

    private AlwaysEnabledCode() {}

    /** Those of a table and its partitions. */
    public static List<Obstacle> on(NodeSession node, long tableOid) {
        return node.query(
                QUERY,
                row -> new Obstacle(
                        "%s on %s is a %s enabled %s, so it would fire for rows that only move."
                                .formatted(
                                        row.getString(2),
                                        row.getString(3),
                                        row.getString(1).equals("RULE") ? "rule" : "trigger",
                                        row.getString(4).equals("A") ? "ALWAYS" : "for REPLICA"),
                        "ALTER TABLE %s ENABLE %s %s; or drop it."
                                .formatted(row.getString(3), row.getString(1), row.getString(2))),
                tableOid);
    }

    /** A migration may have enabled one since the design was applied. */
    public static void refuse(NodeSession node, Collection<TableName> tables) {
        Obstacle.refuseIfAny(
                "move rows to or from " + node.name(),
                tables.stream()
                        .flatMap(table -> on(node, node.number("SELECT ?::regclass::oid", table.sql())).stream())
                        .toList());
    }
}
