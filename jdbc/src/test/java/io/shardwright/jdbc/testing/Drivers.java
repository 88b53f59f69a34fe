package io.shardwright.jdbc.testing;

import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.jdbc.ShardwrightDataSource;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Properties;

/** Ways into a test's cluster through the JDBC driver, as the users' role. */
public final class Drivers {
    private Drivers() {}

    public static String url(TestCluster nodes) {
        return "jdbc:shardwright:" + nodes.cluster().catalog().url();
    }

    /** The credentials. It needs neither the catalog nor a node to be up. */
    public static Properties properties(TestCluster nodes) {
        Cluster cluster = nodes.cluster();
        NodeLogin user = nodes.user(0);
        Properties properties = new Properties();
        properties.setProperty("user", user.address().user());
        properties.setProperty("password", user.password());
        properties.setProperty(
                "routerPassword",
                cluster.passwords().login(cluster.state().home().address()).password());
        properties.setProperty(
                "catalogPassword",
                cluster.catalog().url().credentials().password().orElseThrow());
        return properties;
    }

    public static Connection connect(TestCluster nodes, Properties extra) throws SQLException {
        Properties properties = properties(nodes);
        properties.putAll(extra);
        return DriverManager.getConnection(url(nodes), properties);
    }

    /** For the caller to close. Once it has given a connection, it keeps the router in this process running. */
    public static ShardwrightDataSource dataSource(TestCluster nodes) {
        ShardwrightDataSource source = new ShardwrightDataSource();
        source.setUrl(url(nodes));
        properties(nodes).forEach((name, value) -> source.setProperty((String) name, (String) value));
        return source;
    }

    /** The same for a local cluster that another process runs. */
    public static ShardwrightDataSource dataSource(LocalFolder folder) throws IOException {
        LocalFolder.Description cluster = folder.running();
        NodeLogin user = cluster.roles().user(0);
        ShardwrightDataSource source = new ShardwrightDataSource();
        source.setUrl("jdbc:shardwright:" + cluster.catalog());
        source.setUser(user.address().user());
        source.setPassword(user.password());
        source.setRouterPassword(cluster.roles().routerPassword());
        source.setProperty("catalogPassword", cluster.catalogPassword());
        return source;
    }
}
