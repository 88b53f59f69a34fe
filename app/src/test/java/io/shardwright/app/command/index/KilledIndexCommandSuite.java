package io.shardwright.app.command.index;

import static io.shardwright.cluster.testing.Waiting.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Console;
import io.shardwright.app.Launcher;
import io.shardwright.router.testing.KeysCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KilledIndexCommandSuite {
    @Test
    void aKilledCommandLeavesNoHalfOfAnIndex(@TempDir Path folder) throws IOException, SQLException {
        try (KeysCluster cluster = new KeysCluster();
                Launcher launcher = new Launcher(folder)) {
            String create = "index create by_note orders note --unique";
            killWhenBlocked(cluster, launcher, 0, create);
            cluster.assertEndsAbsent("by_note");

            new Console(cluster.nodes.folder()).succeeds(create);
            killWhenBlocked(cluster, launcher, 2, "index drop by_note");
            cluster.assertEndsAbsent("by_note");
            cluster.execute("INSERT INTO orders (shop, note) VALUES (%1$d, 'a'), (%1$d, 'a'), (%2$d, 'a')"
                    .formatted(cluster.shop(1, 0), cluster.shop(2, 0)));
            assertThat(cluster.nodes.problems()).isEmpty();
        }
    }

    private static void killWhenBlocked(KeysCluster cluster, Launcher launcher, int node, String command)
            throws IOException, SQLException {
        try (Connection blocker = cluster.blocker(node)) {
            Process process = launcher.shardwright((Object[]) (command + " --dir " + cluster.nodes.folder()).split(" "))
                    .process();
            await(cluster::anyoneWaits);
            process.destroyForcibly().onExit().join();
            blocker.rollback();
        }
    }
}
