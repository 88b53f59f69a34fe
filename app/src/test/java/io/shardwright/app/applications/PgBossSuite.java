package io.shardwright.app.applications;

import static org.junit.jupiter.api.Assertions.assertAll;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** pg-boss and its upgrade from one major version to the next, beside sharded tables. */
class PgBossSuite {
    /** pg-boss takes its ids and times from the database, and records its processes and statistics by time. */
    private static final String DIFFERENT_IN_EACH_RUN = String.join(
            "|",
            ".* (uuid|timestamp with time zone)",
            "\\w+\\.instance\\..*",
            "\\w+\\.queue\\.(\\w+_bins|\\w+_delta|delta_seconds|ready_oldest_seconds|retained_count) .*");

    @Test
    void worksAsOnOneServer(@TempDir Path directory) throws Exception {
        try (Trial billing = new Trial(directory, "node", "pgboss/workload.js")) {
            billing.setUpAndShard();
            assertAll(
                    () -> billing.run("work"),
                    () -> billing.assertSpread("accounts", "invoices", "deliveries"),
                    () -> billing.assertSameRowsExcept(DIFFERENT_IN_EACH_RUN),
                    billing::assertDumpRestores);
        }
    }
}
