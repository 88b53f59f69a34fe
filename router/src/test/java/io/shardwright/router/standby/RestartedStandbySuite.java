package io.shardwright.router.standby;

import static io.shardwright.cluster.testing.Jdbc.execute;
import static io.shardwright.cluster.testing.Jdbc.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.standby.Promotion;
import io.shardwright.cluster.testing.Signals;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.cluster.testing.Waiting;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** A standby that has restarted reports less of the log than it has, so it cannot be compared with another. */
class RestartedStandbySuite {
    @Test
    void noStandbyIsChosenWhileOneIsStillReplayingItsOwnLog() throws Exception {
        try (TestCluster nodes = TestCluster.start(1, 2)) {
            NodeLogin standby = new LocalFolder(nodes.folder())
                    .running()
                    .roles()
                    .administrator(
                            nodes.cluster().refresh().home().standbys().get(0).port());
            execute(standby, "ALTER SYSTEM SET recovery_min_apply_delay = '1h'");
            execute(standby, "SELECT pg_reload_conf()");
            Waiting.await("the delay", () -> says(standby, "current_setting('recovery_min_apply_delay') = '1h'"));
            execute(nodes.node(0), "CREATE TABLE acknowledged ()");
            String end = rows(nodes.superuser(0), "SELECT pg_current_wal_lsn()").get(0);
            Waiting.await("the commit's arrival", () -> says(standby, "pg_last_wal_receive_lsn() >= '" + end + "'"));

            long server = Long.parseLong(rows(standby, "SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)")
                    .get(0));
            Signals.send(
                    "INT",
                    ProcessHandle.current()
                            .children()
                            .filter(child -> child.pid() == server)
                            .toList());
            Waiting.await("the restart", () -> says(standby, "pg_last_wal_receive_lsn() IS NULL"));
            assertThat(says(standby, "pg_last_wal_replay_lsn() < '" + end + "'"))
                    .isTrue();

            Promotion.Fence tooEarly = primary -> {
                throw new AssertionError("the primary was to be stopped");
            };
            assertThatThrownBy(() -> new Promotion(nodes.cluster(), false, false).run("node1", Optional.of(tooEarly)))
                    .hasMessageContaining("still replaying");
        }
    }

    private static boolean says(NodeLogin server, String condition) {
        try {
            return rows(server, "SELECT " + condition).equals(List.of("t"));
        } catch (SQLException restarting) {
            return false;
        }
    }
}
