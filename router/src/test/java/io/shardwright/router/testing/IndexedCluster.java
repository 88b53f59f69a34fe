package io.shardwright.router.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.index.IndexStatus;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Resource;
import io.shardwright.router.Router;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Four nodes behind a router. */
public final class IndexedCluster implements AutoCloseable {
    public final TestCluster nodes = TestCluster.start(4);
    private final Router router = startRouter();

    public IndexedCluster() throws IOException, SQLException {}

    /** A file of indexes/. */
    public static String file(String name) {
        return Resource.text(IndexedCluster.class, "/indexes/" + name);
    }

    Router startRouter() {
        return Router.start(nodes.cluster(), Loopback.address(0));
    }

    public NodeLogin routed() {
        return nodes.user(router.port());
    }

    public void execute(String sql) throws SQLException {
        Jdbc.execute(routed(), sql);
    }

    public List<String> rows(String sql) throws SQLException {
        return Jdbc.rows(routed(), sql);
    }

    public void create(String name, String table, IndexDesign.Mode mode, boolean unique, String... columns) {
        Indexes.create(
                nodes.cluster(),
                new IndexDesign(name, TableName.of(table), List.of(columns), unique, mode),
                Progress.NONE);
    }

    /** The names of a table's global indexes. */
    public List<String> indexes(String table) {
        return IndexStatus.read(nodes.cluster()).stream()
                .filter(index -> index.table().equals(table))
                .map(IndexStatus::name)
                .sorted()
                .toList();
    }

    public IndexStatus status(String name) {
        return IndexStatus.read(nodes.cluster()).stream()
                .filter(index -> index.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** The node of a key of one field, in a group of tables or of an index. */
    public String nodeFor(String group, KeyValue key) {
        return nodes.cluster().state().groups().get(group).nodeFor(List.of(key));
    }

    /** The other nodes have the tables and their barriers shut, so a statement that reached one would time out. */
    public void assertReachesAtMostTwoNodes(String sql, String tables) throws SQLException {
        Set<String> named = new TreeSet<>();
        Pattern.compile("node\\d")
                .matcher(String.join("\n", rows("EXPLAIN (SHARDS) " + sql)))
                .results()
                .map(MatchResult::group)
                .forEach(named::add);
        assertThat(named).as(sql).hasSizeBetween(1, 2);
        List<Connection> locks = new ArrayList<>();
        try (Connection client = routed().connect()) {
            // The home node describes a new text once.
            List<String> rows = Jdbc.column(client, sql);
            for (int node = 0; node < 4; node++) {
                if (!named.contains("node" + (node + 1))) {
                    locks.add(nodes.superuser(node).connect());
                    Jdbc.run(locks.get(locks.size() - 1), "BEGIN; LOCK " + tables + "; " + Bank.SHUT_BARRIER);
                }
            }
            Jdbc.run(client, "SET statement_timeout = '10s'");
            assertThat(Jdbc.column(client, sql)).as(sql).hasSize(1).isEqualTo(rows);
        } finally {
            for (Connection lock : locks) {
                lock.close();
            }
        }
    }

    @Override
    public void close() {
        router.close();
        nodes.close();
    }
}
