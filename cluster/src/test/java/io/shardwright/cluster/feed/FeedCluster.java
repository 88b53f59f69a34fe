package io.shardwright.cluster.feed;

import static io.shardwright.cluster.commit.TestNodes.NODES;
import static io.shardwright.cluster.commit.TestNodes.PLAIN;
import static io.shardwright.cluster.commit.TestNodes.column;
import static io.shardwright.cluster.commit.TestNodes.execute;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.commit.TestNodes;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Nodes with a test's own tables, driven as a router drives them, next to one plain database with the same tables. The
 * one group has an integer key: below 100 on node1, below 200 on node2, and the rest with NULL on node3.
 */
final class FeedCluster implements AutoCloseable {
    static final Placement RANGE = Placement.of(Placement.Kind.RANGE);
    static final Group GROUP = new Group(
            "owner's group",
            List.of(new KeyField(KeyType.INT4, false)),
            RANGE,
            RANGE.draw(NODES, List.of(Token.of(KeyValue.of(100)), Token.of(KeyValue.of(200)))));
    static final List<String> HOME = List.of("node1");

    final TestNodes nodes = new TestNodes();
    final ChangeFeed feed = new ChangeFeed(nodes);
    final Layout layout = new Layout(NODES, Map.of(GROUP.name(), GROUP), Map.of(), Set.of(), List.of());

    private final List<String> referenceTables = new ArrayList<>();
    private final List<String> shardedTables = new ArrayList<>();
    private final Map<String, Connection> administration = new LinkedHashMap<>();
    private Map<String, Connection> client = Map.of();
    private Connection plain;

    FeedCluster() throws SQLException {
        for (String node : NODES) {
            administration.put(node, nodes.connect(node));
        }
    }

    /** Drops the last test's tables, and runs DDL everywhere. */
    void reset(String ddl) throws SQLException {
        nodes.close();
        referenceTables.clear();
        shardedTables.clear();
        client = nodes.beginOnAll("app");
        plain = nodes.begin(PLAIN, "app");
        define("DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT ALL ON SCHEMA public TO PUBLIC;" + ddl);
    }

    void define(String ddl) throws SQLException {
        for (Connection connection : client.values()) {
            execute(connection, ddl + ";" + NodeRules.REFRESH);
            connection.commit();
        }
        execute(plain, ddl);
        plain.commit();
    }

    void reference(String... tables) throws SQLException {
        for (String table : tables) {
            for (Connection connection : administration.values()) {
                NodeRules.reference(connection, TableName.parse(table));
            }
            referenceTables.add(table);
        }
    }

    void shard(String table, String key) throws SQLException {
        for (String node : NODES) {
            NodeRules.shard(router(node), TableName.parse(table), List.of(key), GROUP, node);
        }
        shardedTables.add(table);
    }

    Connection router(String node) {
        return administration.get(node);
    }

    Map<String, Connection> client() {
        return client;
    }

    /** Runs a statement on some nodes and drains the feed, in the client's open transaction. */
    void run(Map<String, Connection> connections, List<String> on, String sql) throws SQLException {
        for (String node : on) {
            execute(connections.get(node), sql);
        }
        drain(connections);
    }

    void drain(Map<String, Connection> connections) throws SQLException {
        drain(NODES, (node, sql, parameters) -> value(connections.get(node), sql, parameters));
    }

    void drain(List<String> sources, ChangeFeed.Transaction<SQLException> transaction) throws SQLException {
        feed.drain(sources, layout, new FeedTransaction<SQLException>() {
            @Override
            public String query(String node, String sql, List<String> parameters) throws SQLException {
                return transaction.query(node, sql, parameters);
            }

            @Override
            public String lock(String node, TableName table, String sql, List<String> parameters) throws SQLException {
                return query(node, sql, parameters);
            }

            @Override
            public String aside(String node, String sql, String parameter) throws SQLException {
                return value(router(node), sql, List.of(parameter));
            }

            // These tests have no readers to hold back, no cache and no ids that must be unique across nodes.
            @Override
            public void moving(TableName table, String source, String target, Cause cause) {}

            @Override
            public void checkKeys() {}
        });
    }

    private static String value(Connection connection, String sql, List<String> parameters) throws SQLException {
        return column(connection, sql.replaceAll("\\$\\d", "?"), parameters.toArray(String[]::new))
                .get(0);
    }

    /** Runs and commits a statement on the cluster alone. */
    void commit(List<String> on, String sql) throws SQLException {
        try {
            run(client, on, sql);
            nodes.commit(client);
        } finally {
            for (Connection connection : client.values()) {
                connection.rollback();
            }
        }
    }

    /** Commits a statement on the cluster and on the plain database, and checks that they then agree. */
    void same(List<String> on, String sql) throws SQLException {
        commit(on, sql);
        execute(plain, sql);
        plain.commit();
        assertSame();
    }

    void assertSame() throws SQLException {
        for (String table : referenceTables) {
            for (String node : NODES) {
                assertThat(rows(client.get(node), table))
                        .as("%s on %s", table, node)
                        .isEqualTo(rows(plain, table));
            }
        }
        for (String table : shardedTables) {
            List<String> all = new ArrayList<>();
            for (String node : NODES) {
                all.addAll(rows(client.get(node), table));
            }
            assertThat(all.stream().sorted().toList()).as(table).isEqualTo(rows(plain, table));
        }
    }

    List<String> rows(String node, String table) throws SQLException {
        return rows(client.get(node), table);
    }

    private static List<String> rows(Connection connection, String table) throws SQLException {
        List<String> rows = column(connection, "SELECT (t.*)::text FROM " + table + " t");
        connection.rollback();
        return rows.stream().sorted().toList();
    }

    @Override
    public void close() throws SQLException {
        nodes.close();
        for (Connection connection : administration.values()) {
            connection.close();
        }
    }
}
