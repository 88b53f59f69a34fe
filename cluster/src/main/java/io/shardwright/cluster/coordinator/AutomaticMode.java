package io.shardwright.cluster.coordinator;

import com.google.common.base.Stopwatch;
import io.shardwright.cluster.load.MeasuredLoad;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.rebalance.AutomaticSettings;
import io.shardwright.cluster.rebalance.ModeTable;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.NodeHealth;
import io.shardwright.core.balance.TimeWindow;
import io.shardwright.core.error.ShardwrightException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Automatic mode. Only sizes and counted statements can start a plan. Slowness and failure can only hold one back, and
 * the calm that must follow them outlasts the time over which load is measured, so that they cannot distort it either.
 */
final class AutomaticMode {
    private static final Logger LOG = LoggerFactory.getLogger(AutomaticMode.class);
    private static final Duration SLOWEST_ANSWER = Duration.ofMillis(500);

    private final Cluster cluster;
    private final Plans plans;
    private final Coordinator.Timing timing;
    private Instant lookedAt = Instant.EPOCH;
    private Instant troubledAt = Instant.now();
    private Instant plannedAt = Instant.EPOCH;
    private Optional<String> objection = Optional.empty();

    AutomaticMode(Cluster cluster, Plans plans, Coordinator.Timing timing) {
        this.cluster = cluster;
        this.plans = plans;
        this.timing = timing;
    }

    /** Approves a plan if one is due and would change something. No plan may be unfinished. */
    void consider() {
        Optional<AutomaticSettings> settings = plans.automatic();
        if (settings.isEmpty()) {
            // Nobody looks meanwhile, so this time is not known to be calm.
            troubledAt = Instant.now();
            return;
        }
        if (objection().isPresent() || isWithin(timing.rest(), plannedAt)) {
            return;
        }
        plannedAt = Instant.now();
        ProposedPlan proposal;
        try {
            proposal = plans.planner(Progress.NONE).rebalance(settings.get().rules());
        } catch (ShardwrightException e) {
            LOG.info("Automatic mode made no plan: {}", e.getMessage());
            return;
        }
        if (!proposal.isEmpty() && look().isEmpty()) {
            Plan plan = plans.propose(proposal, settings.get().rate());
            plans.approve(plan.id(), OptionalLong.empty(), true);
        }
    }

    /** Starts the rest that follows a plan. */
    void planEnded() {
        plannedAt = Instant.now();
    }

    /** Why nothing should move now. It is cheap enough to ask before each slice. */
    Optional<String> objection() {
        return isWithin(timing.report(), lookedAt) ? objection : look();
    }

    private Optional<String> look() {
        objection = plans.automatic().map(this::trouble).orElse(Optional.of("automatic mode is off"));
        lookedAt = Instant.now();
        if (objection.isPresent()) {
            troubledAt = lookedAt;
        } else if (isWithin(timing.calm(), troubledAt)) {
            objection = Optional.of("the cluster has not been calm for long enough");
        }
        ModeTable.AUTOMATIC.setNote(plans.home(), objection.orElse(null));
        return objection;
    }

    private Optional<String> trouble(AutomaticSettings settings) {
        if (!TimeWindow.parse(settings.window()).contains(Instant.now())) {
            return Optional.of("it is outside the window of " + settings.window() + " UTC");
        }
        MeasuredLoad load = MeasuredLoad.read(plans.home());
        return NodeHealth.objection(cluster.state().nodeNames().stream()
                .map(node -> load.health(node, answers(node)))
                .toList());
    }

    private boolean answers(String node) {
        try (NodeSession session = cluster.session(node)) {
            Stopwatch waited = Stopwatch.createStarted();
            session.execute("SELECT 1");
            return waited.elapsed().compareTo(SLOWEST_ANSWER) < 0;
        } catch (ShardwrightException e) {
            return false;
        }
    }

    private static boolean isWithin(Duration span, Instant start) {
        return Instant.now().isBefore(start.plus(span));
    }
}
