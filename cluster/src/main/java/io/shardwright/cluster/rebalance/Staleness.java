package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.layout.Group;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;

/** Tells whether a plan still describes the cluster that it was made for. */
final class Staleness {
    private static final Duration SHELF_LIFE = Duration.ofHours(24);
    private static final double MOST_DRIFT = 0.25;

    /** A small group can double in seconds, and its plan is cheap all the same. */
    private static final long HARMLESS_DRIFT_BYTES = 64 << 20;

    private Staleness() {}

    /** A plan that has started need only fit the layout: its own moves change the sizes. */
    static Optional<String> reason(Cluster cluster, PlanTable table, Plan plan) {
        ClusterState state = cluster.refresh();
        PlanTarget target = table.target(plan.id());
        Optional<String> conflict = target.conflict(state, plan.started());
        if (conflict.isPresent() || plan.started()) {
            return conflict;
        }
        if (plan.created().plus(SHELF_LIFE).isBefore(Instant.now())) {
            return Optional.of("it is more than " + SHELF_LIFE.toHours() + " hours old");
        }
        ClusterSchema schema = ClusterSchema.read(table.home());
        for (PlanTarget.Step step : target.steps()) {
            Group group = Objects.requireNonNull(state.groups().get(step.group()));
            long drift = Math.abs(new Sampler(cluster, schema, group).storedBytes() - step.storedBytes());
            if (drift > HARMLESS_DRIFT_BYTES && (double) drift > MOST_DRIFT * (double) step.storedBytes()) {
                return Optional.of("the size of group " + step.group() + " has changed by more than a quarter");
            }
        }
        return Optional.empty();
    }
}
