package io.shardwright.cluster.owner;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds the stored generated values that their expressions no longer give, as after a function has been replaced. Another
 * node would compute them anew, and PostgreSQL has no way to make it store the old ones.
 */
public final class GeneratedValues {
    private static final String COLUMNS = """
            SELECT g.relation, g.name, g.is_stale, g.remedy
            FROM (SELECT ?::regclass) t (root), pg_class c JOIN shardwright.generated_column g ON g.relation::oid = c.oid
            WHERE c.relkind = 'r' AND c.oid IN (SELECT root UNION SELECT relid FROM pg_partition_tree(root))
            ORDER BY c.oid, g.position""";

    private record Column(String partition, String name, String isStale, String remedy) {}

    private GeneratedValues() {}

    /** Reads the table once for each stored generated column. */
    public static List<Obstacle> obstacles(NodeSession node, TableName table, String leaving) {
        return obstacles(node, table, List.of(table.sql()), leaving);
    }

    /**
     * The same for a condition that reads other tables.
     *
     * @param leaving a condition for the rows that are to go to another node
     * @param tablesRead by that condition, the table itself first
     */
    public static List<Obstacle> obstacles(NodeSession node, TableName table, List<String> tablesRead, String leaving) {
        List<Obstacle> obstacles = new ArrayList<>();
        for (Column column : node.query(
                COLUMNS,
                row -> new Column(row.getString(1), row.getString(2), row.getString(3), row.getString(4)),
                table.sql())) {
            List<String> read = new ArrayList<>(tablesRead);
            read.set(0, column.partition());
            String isStale = "CASE WHEN " + leaving + " THEN " + column.isStale() + " END";
            long stale = node.number(
                    AsOwner.over(read, "ONLY " + column.partition(), isStale).count("true"));
            if (stale > 0) {
                obstacles.add(new Obstacle(
                        "In %d %s of %s on %s, generated column %s has a value that its expression no longer gives, and another node would compute it anew."
                                .formatted(
                                        stale,
                                        stale == 1 ? "row" : "rows",
                                        column.partition(),
                                        node.name(),
                                        column.name()),
                        column.remedy()));
            }
        }
        return obstacles;
    }
}
