package io.shardwright.router.backend;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.node.PinnedSettings;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.router.testing.Bank;
import java.sql.Connection;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PinnedSettingsTest {
    @Test
    void theRoutersRoleIgnoresTheDefaultsThatOthersGiveIt() throws Exception {
        Bank bank = Bank.shared();
        String role =
                "ALTER ROLE " + bank.nodes().cluster().login("node2").address().user();
        Map<String, String> expected = new HashMap<>(PinnedSettings.AT_LOGIN);
        expected.put("transaction_timeout", "0");
        try {
            for (String setting : new String[] {
                "search_path = public, pg_catalog",
                "transaction_timeout = '2s'",
                "statement_timeout = '2s'",
                "role = postgres"
            }) {
                execute(bank.direct(1), role + " SET " + setting);
            }
            try (Connection connection = bank.nodes().cluster().connector().connect("node2")) {
                for (Map.Entry<String, String> setting : expected.entrySet()) {
                    assertThat(Jdbc.column(connection, "SELECT current_setting(?)", setting.getKey()))
                            .as(setting.getKey())
                            .containsExactly(setting.getValue());
                }
            }
        } finally {
            for (String setting : new String[] {"search_path", "transaction_timeout", "statement_timeout", "role"}) {
                execute(bank.direct(1), role + " RESET " + setting);
            }
        }
    }

    @Test
    void applyOutlastsTheDatabasesTransactionTimeout() throws Exception {
        try (TestCluster nodes = TestCluster.start(2)) {
            nodes.onEveryNode("""
                    CREATE FUNCTION slowly_true(int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
                    AS 'BEGIN PERFORM pg_sleep(0.2); RETURN true; END';
                    CREATE TABLE rates (id int CHECK (slowly_true(id)))""");
            execute(nodes.node(0), "INSERT INTO rates VALUES (1), (2)");
            nodes.onEveryNode("ALTER DATABASE postgres SET transaction_timeout = '300ms'");

            assertThat(nodes.apply("reference: [rates]").rowsCopied()).isEqualTo(2);
        }
    }
}
