package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.HomeRole;
import io.shardwright.cluster.move.HomeHandover;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.rebalance.Plan.State;
import io.shardwright.cluster.setup.Leave;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a plan from wherever it stands. Any process may try at any time: {@link Maintenance} lets one in, and each step
 * starts from the nodes' ownership lists, so it does no harm to run one again.
 */
public record PlanRunner(Cluster cluster, PlanTable table, Progress progress, Supplier<Optional<String>> objection) {
    private static final Logger LOG = LoggerFactory.getLogger(PlanRunner.class);

    /** Failures that pass without anyone's help. Any other pauses the plan, which would else be tried for ever. */
    private static final Set<SqlState> PASSING = Set.of(
            SqlState.CONNECTION_FAILURE,
            SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
            SqlState.SERIALIZATION_FAILURE,
            SqlState.DEADLOCK_DETECTED,
            SqlState.TOO_MANY_CONNECTIONS,
            SqlState.OBJECT_IN_USE,
            SqlState.LOCK_NOT_AVAILABLE,
            SqlState.QUERY_CANCELED,
            SqlState.ADMIN_SHUTDOWN);

    /** What is left of an attempt when its moves have ended. */
    private enum Rest {
        NOTHING,
        HANDOVER
    }

    /**
     * Goes on until the plan ends, is stopped or meets an objection. Of a plan that is not approved it only tidies up.
     *
     * @return false if another process is changing the cluster
     */
    public boolean attempt(long id) {
        Maintenance maintenance;
        try {
            maintenance = Maintenance.begin(cluster);
        } catch (ShardwrightException e) {
            if (e.state() == SqlState.OBJECT_IN_USE) {
                return false;
            }
            table.setWaiting(id, e.getMessage());
            throw e;
        }
        try (maintenance) {
            if (table.get(id).needsRunner()) {
                table.setEngaged(id, true);
                if (run(maintenance, id) == Rest.HANDOVER) {
                    // The plan goes along, still engaged, and the next attempt ends it on the new home node.
                    HomeHandover.run(maintenance, progress);
                } else {
                    table.setEngaged(id, false);
                    Plan plan = table.get(id);
                    LOG.info(
                            "Plan {} ({}) is {}, with {} rows moved",
                            id,
                            plan.purpose(),
                            plan.status(),
                            plan.rowsMoved());
                }
            }
            return true;
        } catch (ShardwrightException e) {
            if (PASSING.contains(e.state()) || wasCutOff(e)) {
                table.setWaiting(id, e.getMessage());
            } else {
                table.change(id, State.PAUSED, e.getMessage(), State.APPROVED);
            }
            throw e;
        }
    }

    /** A server that ends a session says why with a code of class 57 or 25, and those have no name of ours. */
    private static boolean wasCutOff(ShardwrightException failure) {
        return failure.getCause() instanceof SQLException cause
                && String.valueOf(cause.getSQLState()).matches("57...|25P03");
    }

    private Rest run(Maintenance maintenance, long id) {
        PlanTarget target = table.target(id);
        Optional<String> leaving = target.leaving();
        if (leaving.filter(node -> hasHandedOver(maintenance, node)).isPresent()) {
            // It is too late to pause or cancel.
            HomeHandover.tidy(maintenance.home(), progress);
        } else if (!move(maintenance, id, target)
                || (leaving.isPresent() && table.allowedRate(id).isEmpty())) {
            return Rest.NOTHING;
        } else if (leaving.equals(Optional.of(maintenance.state().home().name()))) {
            return Rest.HANDOVER;
        }
        leaving.ifPresent(node -> Leave.run(maintenance, node, progress));
        table.change(id, State.DONE, null, State.APPROVED, State.PAUSED, State.CANCELLED);
        return Rest.NOTHING;
    }

    private static boolean hasHandedOver(Maintenance maintenance, String node) {
        return maintenance.state().nodeNames().contains(node)
                && HomeRole.of(maintenance.node(node)).successor().isPresent();
    }

    /** Says whether every group has got its map. */
    private boolean move(Maintenance maintenance, long id, PlanTarget target) {
        try (Reshaper reshaper = Reshaper.open(maintenance, progress)) {
            for (PlanTarget.Step step : target.steps()) {
                if (maintenance.state().groups().containsKey(step.group())) {
                    reshaper.settle(step.group());
                }
            }
            if (!mayStart(id)) {
                return false;
            }
            List<PlanTarget.Step> steps = target.hasLeft(maintenance.state()) ? List.of() : target.steps();
            DirectiveSteps directives = new DirectiveSteps(maintenance, reshaper);
            directives.begin(steps);
            for (PlanTarget.Step step : steps) {
                Throttle throttle = new Throttle(table, id, objection);
                Reshaper.Result result = reshaper.reshape(step.group(), step.target(), throttle);
                throttle.record(result.rows());
                if (!result.finished() || !directives.end(step, new Throttle(table, id, objection))) {
                    return false;
                }
            }
        }
        return true;
    }

    private boolean mayStart(long id) {
        Plan plan = table.get(id);
        if (plan.state() != State.APPROVED) {
            return false;
        }
        Optional<String> stale = Staleness.reason(cluster, table, plan);
        if (stale.isPresent()) {
            table.change(id, State.STALE, stale.get(), State.APPROVED);
            return false;
        }
        Optional<String> reason = objection.get();
        reason.ifPresentOrElse(text -> table.setWaiting(id, text), () -> table.setStarted(id));
        return reason.isEmpty() && table.allowedRate(id).isPresent();
    }
}
