package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.foreignkey.Links;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.layout.Group;
import io.shardwright.sql.design.Obstacle;
import java.util.List;
import java.util.Objects;

/** Stores the directives of a plan's steps, before and after their rows move. Each part can be repeated. */
record DirectiveSteps(Maintenance maintenance, Reshaper reshaper) {
    /** No DDL runs between the check of the schema and the moment when every router knows that a key is salted. */
    void begin(List<PlanTarget.Step> steps) {
        ClusterState state = maintenance.state();
        for (PlanTarget.Step step : steps) {
            if (!step.had().equals(step.wanted())) {
                Group group = group(step);
                Group directed = group.withDirectives(step.meanwhile());
                if (step.wanted().stream()
                        .anyMatch(directive ->
                                group.salts(directive) && !step.had().contains(directive))) {
                    Obstacle.refuseIfAny(
                            "salt the key",
                            KeyPlanner.saltObstacles(ClusterSchema.read(maintenance.home()), state, group));
                }
                state = state.withGroup(directed);
            }
        }
        if (!state.equals(maintenance.state())) {
            maintenance.publish(state);
            maintenance.requireCurrentLayout();
        }
        for (PlanTarget.Step step : steps) {
            if (!step.had().equals(step.wanted()) && group(step).salted()) {
                // The group's links end, and with them what they did for unique keys.
                links().setSalted(group(step), true);
                Indexes.enforceUniqueKeys(maintenance, Progress.NONE);
            }
        }
    }

    /** @return false if the pace stopped it */
    boolean end(PlanTarget.Step step, Pace pace) {
        if (group(step).directives().equals(step.wanted())) {
            return true;
        } else if (!reshaper.joinEntries(step.group(), pace)) {
            return false;
        }
        Group directed = group(step).withDirectives(step.wanted());
        links().setSalted(directed, directed.salted());
        maintenance.publish(maintenance.state().withGroup(directed));
        links().prove();
        return true;
    }

    private Links links() {
        return new Links(maintenance, Progress.NONE);
    }

    private Group group(PlanTarget.Step step) {
        return Objects.requireNonNull(maintenance.state().groups().get(step.group()));
    }
}
