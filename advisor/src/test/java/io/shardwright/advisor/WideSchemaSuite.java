package io.shardwright.advisor;

import static io.shardwright.advisor.Scenario.refers;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.core.design.Design;
import io.shardwright.sql.design.DesignCheck;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WideSchemaSuite {
    private static final int LOOKUPS = 49;
    private static final int TENANT_TABLES = 450;

    @Test
    void fiveHundredTablesMakeOneGroupWithItsLookupsCopied(@TempDir Path folder) throws Exception {
        try (Scenario wide = new Scenario(folder)) {
            wide.table("accounts", 250, "i AS id", table -> table.primaryKey("id"));
            for (int lookup = 0; lookup < LOOKUPS; lookup++) {
                wide.table("kind" + lookup, 10, "i AS id, 'k' || i AS label", table -> table.primaryKey("id"));
            }
            StringBuilder workload = new StringBuilder();
            for (int number = 0; number < TENANT_TABLES; number++) {
                String kind = "kind" + number % LOOKUPS;
                wide.table(
                        "t" + number,
                        250 * (1 + number % 4),
                        "i AS id, i % 250 AS account_id, i % 10 AS kind_id",
                        table -> refers(
                                refers(table.primaryKey("id"), "account_id", "accounts", "id"), "kind_id", kind, "id"));
                workload.append("""
                        -- weight: 9
                        SELECT * FROM t%1$s t JOIN %2$s k ON k.id = t.kind_id WHERE t.account_id = $1;
                        INSERT INTO t%1$s (account_id, kind_id) VALUES ($1, $2);
                        """.formatted(number, kind));
            }

            Advice advice = wide.advise(workload.toString(), 4);

            Design design = advice.recommended().design();
            assertThat(design.groups())
                    .singleElement()
                    .satisfies(group -> assertThat(group.tables()).hasSize(TENANT_TABLES + 1));
            assertThat(design.reference()).hasSize(LOOKUPS);
            assertThat(DesignCheck.check(design, wide.schema()).obstacles()).isEmpty();
        }
    }
}
