package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.move.HomeContents;
import io.shardwright.cluster.move.SliceSize;
import io.shardwright.core.balance.Census;
import io.shardwright.core.balance.Changes;
import io.shardwright.core.balance.Goal;
import io.shardwright.core.balance.Weight;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A plan that is not stored yet. */
public final class ProposedPlan {
    /** Wide rows are limited by their bytes. */
    private static final double BYTES_A_SECOND = 50e6;

    private static final double SLICE_SECONDS = (double) SliceSize.AIM.toMillis() / 1000;

    /** What a handover of the home role takes besides its rows: in all, and for each table and sequence. */
    private static final double HANDOVER_SECONDS = 0.3;

    private static final double RELATION_SECONDS = 0.01;

    private final String purpose;
    private final ClusterState state;
    private final Optional<String> leaving;
    private final double rowsASecond;
    private final List<PlanTarget.Step> steps = new ArrayList<>();
    private final List<Forecast.GroupChange> groups = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private Weight moved = Weight.NONE;
    private double slowestKeySeconds;
    private Forecast.@Nullable Handover handover;

    ProposedPlan(String purpose, ClusterState state, Optional<String> leaving, double rowsASecond) {
        this.purpose = purpose;
        this.state = state;
        this.leaving = leaving;
        this.rowsASecond = rowsASecond;
    }

    ProposedPlan add(GroupMeasurement measured, ShardMap target, Goal goal, List<Census.Point> jumboKeys) {
        return add(measured, target, measured.group().directives(), goal, jumboKeys);
    }

    ProposedPlan add(
            GroupMeasurement measured,
            ShardMap target,
            List<Directive> directives,
            Goal goal,
            List<Census.Point> jumboKeys) {
        Group group = measured.group();
        Census census = measured.census();
        Changes changes = Changes.between(group.map(), target, census);
        if (!changes.isEmpty() || !directives.equals(group.directives())) {
            steps.add(new PlanTarget.Step(
                    group.name(), group.map(), target, measured.storedBytes(), group.directives(), directives));
        }
        moved = moved.plus(changes.moved());
        changes.moves().stream()
                .flatMap(move -> census.points(move.piece()).stream())
                .forEach(key -> slowestKeySeconds = Math.max(slowestKeySeconds, seconds(key.weight())));
        List<String> nodes = state.nodeNames();
        List<String> staying = nodes.stream()
                .filter(node -> !leaving.equals(Optional.of(node)))
                .toList();
        Map<String, Double> before = Changes.byNode(group.map(), census, goal);
        Map<String, Double> after = Changes.byNode(target, census, goal);
        groups.add(new Forecast.GroupChange(
                group.name(),
                goal.name().toLowerCase(Locale.ROOT),
                rounded(Changes.skew(group.map(), nodes, census, goal)),
                rounded(Changes.skew(target, staying, census, goal)),
                changes.splits().size(),
                changes.merges().size(),
                changes.moves().stream().map(move -> describe(group, move)).toList(),
                jumboKeys.stream().map(key -> describe(group, key)).toList(),
                nodes.stream()
                        .map(node -> new Forecast.NodeChange(
                                node,
                                Math.round(before.getOrDefault(node, 0.0)),
                                Math.round(after.getOrDefault(node, 0.0))))
                        .toList()));
        return this;
    }

    /** Adds something that whoever approves the plan should know. */
    ProposedPlan note(String text) {
        notes.add(text);
        return this;
    }

    void handOver(String successor, HomeContents contents, boolean sameTypes) {
        Weight weight = contents.weight();
        double pause = HANDOVER_SECONDS + RELATION_SECONDS * contents.size() + seconds(weight);
        moved = moved.plus(weight);
        handover = new Forecast.Handover(
                successor, weight.rows(), weight.bytes(), (long) Math.ceil(1000 * pause), !sameTypes);
    }

    /** Whether it would change nothing. */
    public boolean isEmpty() {
        return target().isEmpty();
    }

    public Forecast forecast() {
        double seconds = seconds(moved);
        double pause = Math.max(slowestKeySeconds, Math.min(SLICE_SECONDS, seconds));
        return new Forecast(
                moved.rows(),
                moved.bytes(),
                (long) Math.ceil(seconds),
                Math.max((long) Math.ceil(1000 * pause), handover == null ? 0 : handover.pauseMillis()),
                List.copyOf(groups),
                handover,
                List.copyOf(notes));
    }

    String purpose() {
        return purpose;
    }

    PlanTarget target() {
        return new PlanTarget(state.nodeNames(), state.zones(), List.copyOf(steps), leaving);
    }

    private double seconds(Weight weight) {
        return Math.max((double) weight.rows() / rowsASecond, (double) weight.bytes() / BYTES_A_SECOND);
    }

    private static Forecast.Move describe(Group group, Changes.Move move) {
        return new Forecast.Move(
                group.map().shardFor(move.piece().lower()).id(),
                group.describe(move.piece().lower()),
                group.describe(move.piece().upper()),
                move.piece().node(),
                move.to(),
                move.weight().rows(),
                move.weight().bytes());
    }

    private static Forecast.JumboKey describe(Group group, Census.Point key) {
        return new Forecast.JumboKey(
                group.describe(key.token()),
                group.map().shardFor(key.token()).id(),
                key.weight().rows(),
                key.weight().bytes(),
                rounded(key.weight().load()));
    }

    private static double rounded(double value) {
        return (double) Math.round(100 * value) / 100;
    }
}
