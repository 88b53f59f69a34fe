package io.shardwright.router.testing;

import io.shardwright.cluster.index.IndexStatus;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.design.IndexDesign;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.Router;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.sql.SQLException;
import java.util.List;

/** Four nodes behind a router. */
public final class IndexedCluster implements AutoCloseable {
    public final TestCluster nodes = TestCluster.start(4);
    private final Router router = startRouter();

    public IndexedCluster() throws IOException, SQLException {}

    Router startRouter() {
        return Router.start(nodes.cluster(), new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    public NodeLogin routed() {
        return nodes.user(router.port());
    }

    public void execute(String sql) throws SQLException {
        TestCluster.execute(routed(), sql);
    }

    public List<String> rows(String sql) throws SQLException {
        return TestCluster.rows(routed(), sql);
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

    @Override
    public void close() {
        router.close();
        nodes.close();
    }
}
