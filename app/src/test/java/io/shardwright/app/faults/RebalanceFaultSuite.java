package io.shardwright.app.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import com.google.common.util.concurrent.RateLimiter;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.testing.Jdbc;
import io.shardwright.cluster.testing.Traffic;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.jdbc.ShardwrightDataSource;
import io.shardwright.jdbc.testing.Drivers;
import io.shardwright.router.testing.Accounts;
import io.shardwright.router.testing.Handles;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Transfers, inserts, point reads, totals and work on a unique global index go through two routers and the JDBC driver
 * while a cluster grows from one node to four and drains to two, and its processes are killed and frozen. The system
 * properties {@code faults} and {@code seed} say how many faults there are, and in which order; {@code minutes} makes
 * it inject no more after that time. Any 72 in a row are each {@link Fault} at each {@link MoveStep} and at a random
 * moment.
 */
class RebalanceFaultSuite {
    private static final List<String> STAGES =
            List.of("rebalance", "rebalance", "rebalance", "node drain node4 --plan", "node drain node1 --plan");

    /** Rows a second, which leaves the clients room between slices. */
    private static final int RATE = 3_000;

    private static final int LONGEST_PAUSE_MILLIS = 200;

    private final Random random = new Random(Long.getLong("seed", 1));
    private final List<Fault> faults = new ArrayList<>(List.of(Fault.values()));
    private final List<Optional<MoveStep>> moments = new ArrayList<>(List.of(Optional.empty()));
    private final Multiset<Fault> injected = TreeMultiset.create();
    private final Accounts accounts = new Accounts();
    private final Handles handles = new Handles();
    private final List<AtomicLong> rounds = new ArrayList<>();
    private final Stopwatch clock = Stopwatch.createStarted();
    private ProcessCluster cluster;
    private Traffic traffic;

    private Connection connect(int router) throws SQLException {
        return cluster.login(router).connect();
    }

    @Test
    void noRowIsLostDoubledOrMissed(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path directory) throws Exception {
        Arrays.stream(MoveStep.values()).map(Optional::of).forEach(moments::add);
        Collections.shuffle(faults, random);
        Collections.shuffle(moments, random);
        try (ProcessCluster processes = new ProcessCluster(directory, 1, 1)) {
            cluster = processes;
            cluster.start();
            try (Connection connection = connect(0)) {
                Jdbc.run(connection, Accounts.SCHEMA);
                Jdbc.run(connection, Handles.SCHEMA);
            }
            cluster.apply(Accounts.designWith(Handles.KEY));
            try (ShardwrightDataSource driver = Drivers.dataSource(new LocalFolder(cluster.folder()));
                    Traffic clients = new Traffic(Accounts::isOutage)) {
                traffic = clients;
                for (int router : List.of(0, 1)) {
                    rounds.add(traffic.connecting(() -> connect(router), this::write));
                    rounds.add(traffic.connecting(() -> connect(router), this::read));
                }
                rounds.add(traffic.connecting(driver::getConnection, (connection, choice) -> {
                    write(connection, choice);
                    if (choice.nextInt(4) == 0) {
                        read(connection, choice);
                    }
                }));
                for (int stage = 0; stage < STAGES.size(); stage++) {
                    runStage(STAGES.get(stage), (stage + 1.0) / STAGES.size());
                }
            }
            try (Connection connection = connect(0)) {
                accounts.audit(connection);
                handles.audit(connection);
            }
            cluster.succeeds("verify");
            assertThat(cluster.view().refresh().nodes()).hasSize(2);
            System.out.printf(
                    "%d faults %s in %s; %d transfers acknowledged, %d rounds of reads, %d of the driver; %s%n",
                    injected.size(),
                    injected,
                    clock,
                    accounts.acknowledged(),
                    rounds.get(1).get() + rounds.get(3).get(),
                    rounds.get(4).get(),
                    handles);
        }
    }

    private void write(Connection connection, Random choice) throws SQLException {
        accounts.transfer(connection, choice);
        if (choice.nextBoolean()) {
            handles.write(connection, choice);
        }
        pause(choice);
    }

    private void read(Connection connection, Random choice) throws SQLException {
        handles.read(connection, choice);
        accounts.read(connection, choice);
        pause(choice);
    }

    /** Clients that never rest would leave a small machine no time to restart what was killed. */
    private static void pause(Random choice) {
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(choice.nextInt(LONGEST_PAUSE_MILLIS)));
    }

    /** @param share of the faults, and of the time, that is used up at its end */
    private void runStage(String command, double share) throws Exception {
        if (command.equals("rebalance")) {
            cluster.succeeds("node add");
        }
        cluster.succeeds(command);
        cluster.succeeds("plan approve --rate " + RATE);
        while (injected.size() < Math.round(share * Integer.getInteger("faults", 9))
                && clock.elapsed().toSeconds() < share * 60 * Integer.getInteger("minutes", 1_000)) {
            Fault fault = faults.get(injected.size() % faults.size());
            Optional<MoveStep> step = moments.get(injected.size() % moments.size());
            Fault.Aim aim = step.isPresent() ? aimAt(step.get()) : aimAtRandom();
            injected.add(fault);
            System.out.printf(
                    "%s: fault %d, %s while %s, near %s%n",
                    clock,
                    injected.size(),
                    fault,
                    step.map(MoveStep::name).orElse("anything goes on"),
                    aim.node().name());
            try {
                fault.inject(cluster, aim, random, this::awaitProgress);
            } finally {
                aim.release().close();
            }
            awaitProgress();
        }
        while (cluster.isPlanUnfinished()) {
            awaitProgress();
        }
    }

    private void awaitProgress() throws Exception {
        traffic.awaitMore(2, rounds);
    }

    /** The node is the one that the step's request is for, or one time in three any. */
    private Fault.Aim aimAt(MoveStep step) throws Exception {
        cluster.trap().arm(step.texts());
        RateLimiter checks = RateLimiter.create(2);
        Waiting.await("a move reaches " + step, () -> {
            if (cluster.trap().caught().isEmpty() && checks.tryAcquire()) {
                keepMoving();
            }
            return cluster.trap().caught().isPresent();
        });
        MoveTrap.Catch caught = cluster.trap().caught().orElseThrow();
        Node node = random.nextInt(3) == 0 ? any(cluster.view().refresh().nodes(), random) : cluster.nodeOf(caught);
        return new Fault.Aim(cluster.programOf(caught), node, caught);
    }

    private Fault.Aim aimAtRandom() throws Exception {
        keepMoving();
        Thread.sleep(random.nextInt(2_000));
        return new Fault.Aim(0, any(cluster.view().refresh().nodes(), random), () -> {});
    }

    /** Once a stage's own plan has ended, single shards of the tables or the index move for the rest of its faults. */
    private void keepMoving() {
        if (!cluster.isPlanUnfinished()) {
            ClusterState state = cluster.view().refresh();
            Random choice = new Random(state.revision());
            Group group = any(List.copyOf(state.groups().values()), new Random(choice.nextLong()));
            Shard shard = any(group.map().shards(), choice);
            List<String> others = new ArrayList<>(state.nodeNames());
            others.remove(shard.node());
            cluster.succeeds(
                    "shard move %d %s --group %s --plan".formatted(shard.id(), any(others, choice), group.name()));
            cluster.succeeds("plan approve");
        }
    }

    private static <T> T any(List<T> choices, Random choice) {
        return choices.get(choice.nextInt(choices.size()));
    }
}
