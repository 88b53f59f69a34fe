package io.shardwright.app.benchmark;

import io.shardwright.app.Launcher;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import java.io.File;
import java.nio.file.Path;

/** ShardingSphere-JDBC on pgbench's accounts, in a database of its own on each of two nodes. */
final class ShardingSphere {
    private static final String RULES = """
            rules:
            - !SHARDING
              tables:
                pgbench_accounts:
                  actualDataNodes: ds${0..1}.pgbench_accounts
                  databaseStrategy: {standard: {shardingColumn: aid, shardingAlgorithmName: modulo}}
              shardingAlgorithms:
                modulo: {type: INLINE, props: {algorithm-expression: 'ds${aid % 2}'}}
            """;

    private ShardingSphere() {}

    /** @param jars the folder that holds it and all that it needs */
    static JdbcClient start(Launcher launcher, TestCluster nodes, Path jars, int accounts) throws Exception {
        StringBuilder settings = new StringBuilder("dataSources:\n");
        for (int number = 0; number < 2; number++) {
            NodeLogin user = nodes.node(number);
            NodeAddress address = user.address();
            Jdbc.execute(nodes.superuser(number), "CREATE DATABASE peer OWNER " + address.user());
            launcher.psql("postgresql://%s@127.0.0.1:%d/peer".formatted(address.user(), address.port()), """
                    CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, bid int, abalance int, filler char(84));
                    INSERT INTO pgbench_accounts SELECT i, 1, 0, '' FROM generate_series(2 - %d, %d, 2) i;
                    ANALYZE""".formatted(
                            number, accounts));
            settings.append("""
                      ds%d:
                        dataSourceClassName: com.zaxxer.hikari.HikariDataSource
                        jdbcUrl: jdbc:postgresql://127.0.0.1:%d/peer
                        username: %s
                        password: '%s'
                        minimumIdle: 0
                        maximumPoolSize: 128
                    """.formatted(number, address.port(), address.user(), user.password()));
        }
        Path classes = Path.of(PointSelects.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI());
        return JdbcClient.start(
                classes + File.pathSeparator + jars.resolve("*"),
                "jdbc:shardingsphere:absolutepath:" + launcher.file("peer.yaml", settings + RULES),
                accounts);
    }
}
