package io.shardwright.cluster.metadata;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import io.shardwright.sql.ddl.Addition;
import io.shardwright.sql.planner.rewrite.PartialColumn;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The record of an unfinished rollout, which every node keeps. It is stored before any node changes and removed after
 * the last has, so nodes differ only while it is there.
 *
 * @param commands what each node runs, in one transaction unless {@code concurrent}
 * @param nodes those that are known to have the change; after a crash, one more may
 */
public record Rollout(
        String group,
        String tenant,
        String statement,
        List<String> commands,
        boolean concurrent,
        Addition addition,
        List<String> nodes) {
    /** A SELECT of one text, for {@link #parseColumn}. Any role can run it. */
    static final String COLUMN_QUERY = """
            SELECT coalesce((SELECT pg_catalog.to_json(ARRAY[table_schema, table_name, name, column_type] || nodes)::text
                             FROM shardwright.rollout WHERE kind = 'COLUMN'), '')""";

    /** The column that is being rolled out, if one is. */
    static Optional<PartialColumn> parseColumn(String json) {
        if (json.isEmpty()) {
            return Optional.empty();
        }
        List<String> fields = List.of(Json.read(json, String[].class));
        return Optional.of(new PartialColumn(
                new TableName(fields.get(0), fields.get(1)),
                fields.get(2),
                fields.get(3),
                Set.copyOf(fields.subList(4, fields.size()))));
    }

    public static Optional<Rollout> read(NodeSession node) {
        return node.find(
                "SELECT * FROM shardwright.rollout",
                row -> new Rollout(
                        row.getString("group_name"),
                        row.getString("tenant"),
                        row.getString("statement"),
                        List.of((String[]) row.getArray("commands").getArray()),
                        row.getBoolean("concurrent"),
                        new Addition(
                                new TableName(row.getString("table_schema"), row.getString("table_name")),
                                Addition.Kind.valueOf(row.getString("kind")),
                                row.getString("name"),
                                row.getString("column_type")),
                        List.of((String[]) row.getArray("nodes").getArray())));
    }

    /** Refuses whatever needs the nodes to be alike. */
    public static void requireNone(NodeSession home) {
        read(home).ifPresent(rollout -> {
            throw ShardwrightException.notReady(
                    "The nodes differ while " + rollout.addition() + " is being rolled out.",
                    "First run \"shardwright tenant rollout continue --all\" or \"shardwright tenant rollout cancel\".");
        });
    }

    public Rollout on(List<String> changed) {
        return new Rollout(group, tenant, statement, commands, concurrent, addition, changed);
    }

    public void insert(NodeSession node) {
        node.execute(
                "INSERT INTO shardwright.rollout VALUES (true, ?, ?, ?, ?::text[], ?, ?, ?, ?, ?, ?, ?::text[])",
                group,
                tenant,
                statement,
                commands.toArray(String[]::new),
                concurrent,
                addition.table().schema(),
                addition.table().name(),
                addition.kind().name(),
                addition.name(),
                addition.columnType(),
                nodes.toArray(String[]::new));
    }
}
