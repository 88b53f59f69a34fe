package io.shardwright.app.applications;

import static org.junit.jupiter.api.Assertions.assertAll;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Debian's Redmine, unchanged, sharded by project. */
class RedmineSuite {
    @Test
    void worksAsOnOneServer(@TempDir Path directory) throws Exception {
        try (Trial redmine = new Trial(directory, "/usr/bin/ruby", "redmine/workload.rb")) {
            redmine.setUpAndShard();
            assertAll(
                    () -> redmine.run("work"),
                    () -> redmine.assertSpread(
                            "issues",
                            "journals",
                            "journal_details",
                            "time_entries",
                            "wiki_content_versions",
                            "checklist_items"),
                    redmine::assertSameRows,
                    redmine::assertDumpRestores,
                    redmine::assertMostStatementsReachAtMostTwoNodes);
        }
    }
}
