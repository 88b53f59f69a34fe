package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.load.MeasuredLoad;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.HomeRole;
import io.shardwright.cluster.move.HomeContents;
import io.shardwright.cluster.move.HomeHandover;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.setup.Leave;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Balancer;
import io.shardwright.core.balance.Constraints;
import io.shardwright.core.balance.Goal;
import io.shardwright.core.balance.Rules;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.ShardMap;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Measures the cluster as it is at one moment, and proposes plans for it. It changes nothing. */
public final class RebalancePlanner {
    /** With fewer statements for each node, chance alone would exceed the tolerance. */
    private static final long STATEMENTS_TO_JUDGE_LOAD = 1_000;

    private final Cluster cluster;
    private final ClusterState state;
    private final ClusterSchema schema;
    private final MeasuredLoad load;
    private final double rowsASecond;
    private final Progress progress;

    RebalancePlanner(Cluster cluster, NodeSession home, Progress progress) {
        this.cluster = cluster;
        this.state = cluster.refresh();
        this.schema = ClusterSchema.read(home);
        this.load = MeasuredLoad.read(home);
        this.rowsASecond = new PlanTable(home).rowsASecond();
        this.progress = progress;
    }

    public ClusterState state() {
        return state;
    }

    public GroupMeasurement measure(Group group) {
        progress.step("Measuring group " + group.name());
        Sampler sampler = new Sampler(cluster, schema, group);
        return new GroupMeasurement(
                group,
                sampler.census().withLoad(group.map(), load.rates(group)),
                sampler.storedBytes(),
                load.statements(group));
    }

    /** By load, a group that has had too few statements is left as it is. */
    public ProposedPlan rebalance(Rules rules) {
        List<String> nodes = state.nodeNames();
        List<Group> groups = state.groups().values().stream()
                .filter(group ->
                        rules.goal() == Goal.SIZE || load.statements(group) >= STATEMENTS_TO_JUDGE_LOAD * nodes.size())
                .toList();
        if (groups.isEmpty() && !state.groups().isEmpty()) {
            throw ShardwrightException.notReady(
                    "The routers have counted too few statements to tell where the load is.",
                    "It takes %d on one group, within the last minute and since its shards last changed. Wait for traffic, or balance by size."
                            .formatted(STATEMENTS_TO_JUDGE_LOAD * nodes.size()));
        }
        ProposedPlan proposal = empty("rebalance by " + rules.goal().name().toLowerCase(Locale.ROOT));
        for (Group group : groups) {
            GroupMeasurement measured = measure(group);
            Balancer balancer = new Balancer(group, nodes, state.sites(), measured.census(), rules);
            proposal.add(measured, balancer.balance(), rules.goal(), balancer.jumboKeys());
        }
        return proposal;
    }

    public static String drainPurpose(String node) {
        return "drain " + node;
    }

    public ProposedPlan drain(String node) {
        Leave.requireRemovable(state, node);
        List<String> staying =
                state.nodeNames().stream().filter(name -> !name.equals(node)).toList();
        ProposedPlan proposal = new ProposedPlan(drainPurpose(node), state, Optional.of(node), rowsASecond);
        if (node.equals(state.home().name())) {
            try (NodeSession home = cluster.homeSession();
                    NodeSession successor = cluster.session(HomeHandover.successor(state))) {
                HomeContents.requireMovable(home, successor);
                proposal.handOver(successor.name(), HomeContents.of(home), HomeRole.haveSameTypes(home, successor));
            }
        }
        for (Group group : state.groups().values()) {
            if (group.map().nodes().contains(node) || !group.directives().isEmpty()) {
                GroupMeasurement measured = measure(group);
                Balancer balancer = new Balancer(group, staying, state.sites(), measured.census(), Rules.DEFAULT);
                proposal.add(measured, balancer.drain(), Goal.SIZE, balancer.jumboKeys());
            }
        }
        return proposal;
    }

    /** For a map that an operator chose. */
    public ProposedPlan reshape(String purpose, GroupMeasurement measured, ShardMap target) {
        new Constraints(measured.group(), state.sites()).requireAllowed(target);
        return empty(purpose).add(measured, target, Goal.SIZE, List.of());
    }

    /** For salting, isolating and pinning keys of a group. */
    public KeyPlanner keys(Group group) {
        return new KeyPlanner(this, schema, state.groups().getOrDefault(group.name(), group));
    }

    ProposedPlan empty(String purpose) {
        return new ProposedPlan(purpose, state, Optional.empty(), rowsASecond);
    }
}
