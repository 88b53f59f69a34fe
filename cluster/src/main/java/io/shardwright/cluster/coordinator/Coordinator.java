package io.shardwright.cluster.coordinator;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.hotkey.AdaptiveMode;
import io.shardwright.cluster.load.HomeTables;
import io.shardwright.cluster.load.LoadMeter;
import io.shardwright.cluster.load.LoadReport;
import io.shardwright.cluster.load.MeasuredLoad;
import io.shardwright.cluster.load.TrafficSample;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.PlanRunner;
import io.shardwright.cluster.rebalance.PlanTable;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Threads;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A router's part in rebalancing. Every router reports its load. The one whose address comes first among those that the
 * catalog lists is elected, and runs approved plans, automatic mode and adaptive mode. The election only saves
 * contention: two that both think they lead are kept apart by {@link PlanRunner}'s lock.
 */
public final class Coordinator implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);
    private static final Duration POLL = Duration.ofMillis(500);
    private static final Duration RETRY = Duration.ofSeconds(3);
    private static final Duration STOPPING = Duration.ofSeconds(5);

    /**
     * The coordinator's rhythm.
     *
     * @param report how often a router reports its load, and automatic mode looks at the nodes' health
     * @param calm how long nothing must have been wrong before automatic mode moves data
     * @param rest the least time between one automatic plan and the next
     */
    public record Timing(Duration report, Duration calm, Duration rest) {
        public static final Timing DEFAULT =
                new Timing(Duration.ofSeconds(2), Duration.ofMinutes(2), Duration.ofMinutes(10));
    }

    private final Cluster cluster;
    private final String address;
    private final Timing timing;
    private final LoadMeter meter = new LoadMeter();
    private final String reportId = UUID.randomUUID().toString();
    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile @Nullable Thread leader;

    private Coordinator(Cluster cluster, String address, Timing timing) {
        this.cluster = cluster;
        this.address = address;
        this.timing = timing;
    }

    /** @param address under which the router has joined the cluster */
    public static Coordinator start(Cluster cluster, String address, Timing timing) {
        Coordinator coordinator = reportOnly(cluster, address, timing);
        coordinator.leader = coordinator.startRepeating("coordinator", POLL, coordinator::lead);
        coordinator.startRepeating("adaptive mode", timing.report(), coordinator::adapt);
        return coordinator;
    }

    /** For a router that reports its load and never runs a plan. */
    public static Coordinator reportOnly(Cluster cluster, String address, Timing timing) {
        Coordinator coordinator = new Coordinator(cluster, address, timing);
        coordinator.meter.report(cluster.state());
        coordinator.startRepeating("load reporter", timing.report(), coordinator::report);
        return coordinator;
    }

    public LoadMeter meter() {
        return meter;
    }

    private Thread startRepeating(String name, Duration pause, Runnable work) {
        return Threads.start(name, () -> repeat(pause, work));
    }

    private void repeat(Duration pause, Runnable work) {
        String lastFailure = "";
        while (isOpenAfter(pause)) {
            try {
                work.run();
            } catch (RuntimeException e) {
                if (!e.toString().equals(lastFailure) && isOpenAfter(Duration.ZERO)) {
                    LOG.info("The {} will try again: {}", Thread.currentThread().getName(), e.getMessage());
                }
                lastFailure = e.toString();
                boolean unused = isOpenAfter(RETRY);
            }
        }
    }

    /** Keeps a session for as long as there is traffic. */
    private void report() {
        LoadReport report = meter.report(cluster.state());
        if (report.isIdle()) {
            return;
        }
        try (NodeSession home = HomeTables.open(cluster)) {
            write(home, report);
            while (!report.isIdle() && isOpenAfter(timing.report())) {
                report = meter.report(cluster.state());
                write(home, report);
            }
        }
    }

    private void write(NodeSession home, LoadReport report) {
        MeasuredLoad.write(home, reportId, report);
        TrafficSample.add(home, meter.traffic().take());
    }

    /** Keeps a session for as long as this router is elected. */
    private void lead() {
        if (!isElected()) {
            return;
        }
        try (Plans plans = Plans.open(cluster)) {
            AutomaticMode automatic = new AutomaticMode(cluster, plans, timing);
            do {
                plans.unfinished().ifPresentOrElse(plan -> run(plan, plans, automatic), automatic::consider);
            } while (isOpenAfter(POLL) && isElected());
        }
    }

    /** It has a thread of its own, so that a key can be cached while a plan runs. */
    private void adapt() {
        if (!isElected()) {
            return;
        }
        try (Plans plans = Plans.open(cluster)) {
            AdaptiveMode adaptive = new AdaptiveMode(cluster, plans);
            do {
                adaptive.look();
            } while (isOpenAfter(timing.report()) && isElected());
        }
    }

    private void run(Plan plan, Plans plans, AutomaticMode automatic) {
        PlanTable table = new PlanTable(plans.home());
        Supplier<Optional<String>> objection = () -> {
            if (!isOpenAfter(Duration.ZERO) || !cluster.catalog().isConnected()) {
                return Optional.of("its coordinator has stopped or lost the catalog");
            }
            return plan.automatic() && table.isAutomatic(plan.id()) ? automatic.objection() : Optional.empty();
        };
        if (plan.needsRunner()) {
            Optional<String> reason = plan.engaged() ? Optional.empty() : objection.get();
            reason.ifPresentOrElse(
                    text -> table.setWaiting(plan.id(), text),
                    () -> new PlanRunner(cluster, table, Progress.NONE, objection).attempt(plan.id()));
            automatic.planEnded();
        }
    }

    private boolean isElected() {
        return cluster.catalog().isConnected()
                && cluster.catalog().routers().stream().findFirst().equals(Optional.of(address));
    }

    private boolean isOpenAfter(Duration pause) {
        return !Uninterruptibles.awaitUninterruptibly(closed, pause);
    }

    /** Lets a running plan end its slice, so that the next coordinator has nothing to recover. */
    @Override
    public void close() {
        closed.countDown();
        Optional.ofNullable(leader).ifPresent(thread -> Uninterruptibles.joinUninterruptibly(thread, STOPPING));
    }
}
