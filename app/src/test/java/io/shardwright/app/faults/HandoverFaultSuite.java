package io.shardwright.app.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.router.testing.Accounts;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * The home node is drained again and again under traffic, and a fault strikes at a step of each handover. The system
 * property {@code handovers} says how many there are; 20 cover every case.
 */
class HandoverFaultSuite {
    private static final String ON_OLD_HOME = "shardwright.guard IN ACCESS EXCLUSIVE";
    private static final String ON_NEW_HOME = "shardwright.set_node_number(0)";

    private static final List<List<String>> STEPS = List.of(
            List.of(ON_OLD_HOME, "COMMIT PREPARED"),
            List.of(ON_NEW_HOME, "shardwright.decide(", "COMMIT"),
            List.of(ON_NEW_HOME),
            List.of(ON_OLD_HOME, "PREPARE TRANSACTION"));

    private static final List<Fault> FAULTS = List.of(
            Fault.KILL_COORDINATOR, Fault.CRASH_NODE, Fault.KILL_CATALOG, Fault.FREEZE_COORDINATOR, Fault.FREEZE_NODE);

    @Test
    void theRoleAndItsRowsAreOnExactlyOneNode(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path directory)
            throws Exception {
        int handovers = Integer.getInteger("handovers", 1);
        Accounts accounts = new Accounts();
        Random random = new Random(1);
        try (ProcessCluster cluster = new ProcessCluster(directory, 2, 0)) {
            cluster.start();
            try (Connection connection = cluster.login(0).connect()) {
                Jdbc.run(connection, Accounts.SCHEMA);
            }
            cluster.apply(Accounts.DESIGN);
            try (Traffic traffic = new Traffic(Accounts::isOutage)) {
                List<AtomicLong> rounds = new ArrayList<>();
                for (int router : List.of(0, 1)) {
                    rounds.add(traffic.add(() -> cluster.login(router), accounts::transfer));
                    rounds.add(traffic.add(() -> cluster.login(router), accounts::read));
                }
                for (int i = 0; i < handovers; i++) {
                    if (cluster.view().refresh().nodes().size() == 1) {
                        cluster.succeeds("node add");
                    }
                    String home = cluster.view().refresh().home().name();
                    List<String> step = STEPS.get(i % STEPS.size());
                    Fault fault = FAULTS.get(i % FAULTS.size());
                    cluster.trap().arm(step);
                    cluster.succeeds("node drain " + home + " --plan");
                    cluster.succeeds("plan approve");
                    Waiting.await("the handover reaches the trap", Duration.ofMinutes(5), () -> {
                        boolean caught = cluster.trap().caught().isPresent();
                        assertThat(caught || cluster.isPlanUnfinished()).isTrue();
                        return caught;
                    });
                    try (MoveTrap.Catch caught = cluster.trap().caught().orElseThrow()) {
                        System.out.printf("%s: %s before %s%n", home, fault, step.get(step.size() - 1));
                        // While the catalog is gone, the routers must find the home node by themselves.
                        fault.inject(
                                cluster,
                                new Fault.Aim(cluster.programOf(caught), cluster.nodeOf(caught), caught),
                                random,
                                () -> traffic.awaitMore(10, rounds));
                    }
                    while (cluster.isPlanUnfinished()) {
                        traffic.awaitMore(2, rounds);
                    }
                    assertThat(cluster.view().refresh().nodeNames()).doesNotContain(home);
                }
            }
            try (Connection connection = cluster.login(0).connect()) {
                accounts.audit(connection);
            }
            cluster.succeeds("verify");
        }
    }
}
