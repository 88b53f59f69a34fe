package io.shardwright.app.applications;

import static org.junit.jupiter.api.Assertions.assertAll;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A Django application that was written with no thought of sharding, sharded by organization. */
class DjangoSuite {
    @Test
    void worksAsOnOneServer(@TempDir Path directory) throws Exception {
        try (Trial tracker = new Trial(directory, "/usr/bin/python3", "django/workload.py")) {
            tracker.setUpAndShard();
            assertAll(
                    () -> tracker.run("work"),
                    () -> tracker.run("upgrade"),
                    () -> tracker.assertSpread(
                            "tracker_task",
                            "tracker_task_labels",
                            "tracker_comment",
                            "tracker_checklistitem",
                            "tracker_task_watchers"),
                    tracker::assertSameRows,
                    tracker::assertDumpRestores,
                    tracker::assertMostStatementsReachAtMostTwoNodes);
        }
    }
}
