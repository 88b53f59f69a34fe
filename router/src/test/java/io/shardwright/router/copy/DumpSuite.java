package io.shardwright.router.copy;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Programs;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.router.testing.PaymentsCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DumpSuite {
    private static final List<String> TABLES =
            List.of("customers", "transactions", "refunds", "events", "sessions", "merchants", "settings");

    @ParameterizedTest
    @ValueSource(strings = {"--no-comments", "--rows-per-insert=500"})
    void aDumpTakenUnderTransfersRestoresIntoOnePostgres(String option, @TempDir Path directory) throws Exception {
        try (PaymentsCluster cluster = new PaymentsCluster(PaymentsCluster.file("design.yaml"));
                Programs programs = new Programs(directory)) {
            programs.environment().put("PGPASSWORD", cluster.routed().password());
            execute(cluster.routed(), "CREATE SEQUENCE tickets; SELECT nextval('tickets'), nextval('tickets')");
            String transfer = "UPDATE customers SET balance = balance + CASE customer_id WHEN %1$d THEN 1 ELSE -1 END"
                    + " WHERE customer_id IN (%1$d, %2$d)";
            String sql = transfer.formatted(cluster.customerOn(1), cluster.customerOn(2));
            Path dump = directory.resolve("dump.sql");
            try (Traffic traffic = new Traffic()) {
                traffic.awaitMore(5, List.of(traffic.add(cluster::routed, (client, random) -> Jdbc.run(client, sql))));
                programs.program(
                                Programs.postgres17("pg_dump"),
                                option,
                                "--file",
                                dump,
                                cluster.routed().address().url())
                        .succeeds();
            }
            assertThat(Files.readAllLines(dump).stream().filter(line -> line.contains("shardwright")))
                    .isEmpty();

            NodeLogin plain = cluster.plain();
            NodeAddress server = plain.address();
            NodeLogin restored = new NodeLogin(
                    new NodeAddress(server.host(), server.port(), "restored", server.user()), plain.password());
            execute(cluster.nodes().plainSuperuser(), "CREATE DATABASE restored OWNER postgres");
            programs.program(
                            Programs.postgres17("psql"),
                            "-Xq",
                            "-v",
                            "ON_ERROR_STOP=1",
                            "-f",
                            dump,
                            restored.address().url())
                    .succeeds();

            for (String table : TABLES) {
                String digest = "SELECT count(*), sum(hashtext((to_jsonb(t) - 'balance')::text)) FROM " + table + " t";
                assertThat(rows(restored, digest)).as(table).isEqualTo(rows(plain, digest));
            }
            String total = "SELECT sum(balance) FROM customers";
            assertThat(rows(restored, total)).isEqualTo(rows(plain, total));
            assertThat(rows(restored, "SELECT nextval('tickets')")).containsExactly("3");
        }
    }
}
