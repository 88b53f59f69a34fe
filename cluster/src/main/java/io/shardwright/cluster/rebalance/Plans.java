package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.load.HomeTables;
import io.shardwright.cluster.load.KeyLoads;
import io.shardwright.cluster.load.MeasuredLoad;
import io.shardwright.cluster.maintenance.IndexGroups;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.rebalance.Plan.State;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** What an operator can do with a cluster's plans. One plan at a time is approved and unfinished. */
public final class Plans implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(200);

    private final Cluster cluster;
    private PlanTable table;

    private Plans(Cluster cluster, NodeSession home) {
        this.cluster = cluster;
        this.table = new PlanTable(home);
    }

    public static Plans open(Cluster cluster) {
        return new Plans(cluster, HomeTables.open(cluster));
    }

    public RebalancePlanner planner(Progress progress) {
        IndexGroups.settleIfIdle(cluster, home());
        return new RebalancePlanner(cluster, home(), progress);
    }

    public MeasuredLoad load() {
        return MeasuredLoad.read(home());
    }

    public KeyLoads keyLoads() {
        return new KeyLoads(load());
    }

    /** @param rate the most rows to move in a second; 0 for no limit */
    public Plan propose(ProposedPlan proposal, long rate) {
        return table.get(table.insert(proposal, rate));
    }

    /** The oldest first. */
    public List<Plan> list() {
        return table.all().stream().map(this::checked).toList();
    }

    public Plan get(long id) {
        return checked(table.get(id));
    }

    public Optional<Plan> unfinished() {
        return table.unfinished();
    }

    /** The plan that is meant when none is named: the unfinished one, or else the newest. */
    public Plan current() {
        return checked(table.unfinished()
                .or(table::newest)
                .orElseThrow(() -> ShardwrightException.notReady(
                        "There is no plan yet.", "Make one with: shardwright rebalance")));
    }

    /** Refuses while a plan is unfinished, since a new one would be stale before it could run. */
    public void requireIdle() {
        table.unfinished().ifPresent(plan -> {
            throw busy(plan);
        });
    }

    /** Lets a proposed or paused plan run, or changes the rate of an approved one. */
    public Plan approve(long id, OptionalLong rate) {
        return approve(id, rate, false);
    }

    public Plan approve(long id, OptionalLong rate, boolean automatic) {
        Plan plan = table.get(id);
        if (!plan.engaged() && (plan.state() == State.PROPOSED || plan.state() == State.PAUSED)) {
            Staleness.reason(cluster, table, plan)
                    .ifPresent(reason -> table.change(id, State.STALE, reason, plan.state()));
        }
        HomeTables.exclusively(home(), () -> {
            if (table.change(id, State.APPROVED, null, State.PROPOSED, State.PAUSED, State.APPROVED)) {
                for (Plan other : table.all()) {
                    if (other.id() != id && (other.needsRunner() || other.state() == State.PAUSED)) {
                        throw busy(other);
                    }
                }
                table.setTerms(id, rate.orElse(plan.rate()), automatic);
            } else {
                throw unable(table.get(id), "approved");
            }
        });
        return table.get(id);
    }

    /** Returns when no more rows move. */
    public Plan pause(long id, Progress progress) {
        if (!table.change(id, State.PAUSED, null, State.APPROVED)
                && table.get(id).state() != State.PAUSED) {
            throw unable(table.get(id), "paused");
        }
        return follow(id, progress);
    }

    /** Returns when no more rows move. Those that have moved stay where they are. */
    public Plan cancel(long id, Progress progress) {
        if (!table.change(id, State.CANCELLED, null, State.PROPOSED, State.APPROVED, State.PAUSED, State.CANCELLED)) {
            throw unable(table.get(id), "cancelled");
        }
        return follow(id, progress);
    }

    /**
     * Waits until the plan has come to rest, and runs it in this process whenever no other does.
     *
     * @throws ShardwrightException if running it here fails; it can go on later
     */
    public Plan follow(long id, Progress progress) {
        while (true) {
            try {
                return followOnThisHome(id, progress);
            } catch (ShardwrightException e) {
                if (!followHandover(e)) {
                    throw e;
                }
            }
        }
    }

    /** Says whether the plans have gone to another home node, where this now finds them. */
    private boolean followHandover(ShardwrightException failure) {
        NodeSession former = home();
        try {
            table = new PlanTable(HomeTables.open(cluster));
        } catch (ShardwrightException e) {
            failure.addSuppressed(e);
            return false;
        }
        former.close();
        return !home().name().equals(former.name());
    }

    private Plan followOnThisHome(long id, Progress progress) {
        PlanRunner runner = new PlanRunner(cluster, table, progress, Optional::empty);
        Plan plan = table.get(id);
        Poll poll = Poll.every(POLL);
        while (plan.needsRunner()) {
            if (plan.state() != State.APPROVED) {
                // Its runner stops within a slice, which is sooner than the lock's timeout would tell.
                poll.pause();
            }
            if (table.get(id).needsRunner() && !runner.attempt(id)) {
                plan = table.get(id);
                if (plan.engaged()) {
                    progress.report(
                            "Plan " + id, plan.rowsMoved(), plan.forecast().rows());
                } else {
                    progress.step("Waiting for another command or a schema change to end");
                }
            }
            plan = table.get(id);
        }
        return plan;
    }

    public Optional<AutomaticSettings> automatic() {
        return ModeTable.AUTOMATIC.read(home());
    }

    /** What automatic mode last said of why it does nothing. */
    public Optional<String> automaticNote() {
        return ModeTable.AUTOMATIC.note(home());
    }

    public void turnOn(AutomaticSettings settings) {
        ModeTable.AUTOMATIC.write(home(), settings);
        table.unfinished().filter(Plan::automatic).ifPresent(plan -> table.setTerms(plan.id(), settings.rate(), true));
    }

    /** Also cancels the plan that automatic mode has left unfinished. */
    public void turnOff(Progress progress) {
        ModeTable.AUTOMATIC.remove(home());
        table.unfinished().filter(Plan::automatic).ifPresent(plan -> {
            table.change(plan.id(), State.CANCELLED, null, State.APPROVED, State.PAUSED);
            follow(plan.id(), progress);
        });
    }

    public NodeSession home() {
        return table.home();
    }

    /** Marks a proposal that the layout has overtaken. Its sizes are checked when it is approved. */
    private Plan checked(Plan plan) {
        if (plan.state() != State.PROPOSED) {
            return plan;
        }
        table.target(plan.id())
                .conflict(cluster.refresh(), false)
                .ifPresent(reason -> table.change(plan.id(), State.STALE, reason, State.PROPOSED));
        return table.get(plan.id());
    }

    private static ShardwrightException busy(Plan plan) {
        return new ShardwrightException(
                SqlState.OBJECT_IN_USE,
                "Plan %d (%s) is not finished: it is %s.".formatted(plan.id(), plan.purpose(), plan.status()),
                "Finish it with \"shardwright plan approve %1$d --wait\", or end it with \"shardwright plan cancel %1$d\"."
                        .formatted(plan.id()));
    }

    /** Why a plan cannot be treated as was asked. */
    public static ShardwrightException unable(Plan plan, String participle) {
        return ShardwrightException.notReady(
                "Plan %d cannot be %s: it is %s%s."
                        .formatted(
                                plan.id(),
                                participle,
                                plan.status(),
                                plan.state() == State.STALE
                                        ? ", as " + plan.note().orElse("")
                                        : ""),
                switch (plan.state()) {
                    case PROPOSED -> "It does not run until it is approved.";
                    case APPROVED, PAUSED -> "Go on with: shardwright plan approve " + plan.id();
                    case DONE, CANCELLED, STALE -> "Make a new plan with the command that made this one.";
                });
    }

    @Override
    public void close() {
        home().close();
    }
}
