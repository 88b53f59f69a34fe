package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.index.ZoneLeaks;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.core.balance.Aftermath;
import io.shardwright.core.balance.Census;
import io.shardwright.core.balance.DirectiveEdits;
import io.shardwright.core.balance.Goal;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.TwinGroup;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.map.TokenRange;
import io.shardwright.sql.design.Obstacle;
import io.shardwright.sql.design.SaltCheck;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Makes the plans that salt, spread, isolate and pin keys of one group, and those that undo that. A proposal is empty if
 * all is so already. A key is a whole key or, except for salting, the first fields of one.
 */
public final class KeyPlanner {
    private final RebalancePlanner planner;
    private final ClusterSchema schema;
    private final ClusterState state;
    private final Group group;
    private final DirectiveEdits edits;
    private final Map<String, GroupMeasurement> measurements = new HashMap<>();

    KeyPlanner(RebalancePlanner planner, ClusterSchema schema, Group group) {
        this.planner = planner;
        this.schema = schema;
        this.state = planner.state();
        this.group = group;
        this.edits = new DirectiveEdits(group, state.nodeNames(), state.sites());
    }

    /** What keeps a group's keys from being salted. It measures nothing. */
    public static List<Obstacle> saltObstacles(ClusterSchema schema, ClusterState state, Group group) {
        if (state.groups().containsKey(TwinGroup.nameFor(group.name()))) {
            return List.of(new Obstacle(
                    "Some table has not finished joining group " + group.name() + ", and may not allow salting.",
                    "Let apply end, or run it again, and then run this command."));
        }
        return SaltCheck.obstacles(
                schema.schema(), group.name(), schema.layout(state).shardedTables(), state.functions());
    }

    /** @param nodes how many are to share the key; empty for all that may */
    public ProposedPlan salt(List<KeyValue> key, OptionalInt nodes) {
        requireWhole(key);
        return spread(key, nodes);
    }

    public ProposedPlan unsalt(List<KeyValue> key) {
        requireWhole(key);
        return gather(key);
    }

    private void requireWhole(List<KeyValue> key) {
        if (key.size() != group.fields().size()) {
            throw ShardwrightException.badInput(
                    "The key of group %s has %d fields, and only a whole key is salted."
                            .formatted(group.name(), group.fields().size()),
                    "Give a value for each. To spread all keys that start with one value, use: shardwright tenant spread");
        }
    }

    /** Cuts a tenant by the key's next field or, if there is none, salts it. */
    public ProposedPlan spread(List<KeyValue> key, OptionalInt nodes) {
        boolean salts = key.size() == group.fields().size();
        if (salts) {
            Obstacle.refuseIfAny("salt the key " + group.describeKey(key), saltObstacles(schema, state, group));
        }
        GroupMeasurement fine = planner.measure(edits.spreading(key));
        GroupMeasurement measured = new GroupMeasurement(group, fine.census(), fine.storedBytes(), fine.statements());
        Group spread = edits.spread(key, nodes, measured.census());
        ProposedPlan proposal = propose((salts ? "salt " : "spread ") + group.describeKey(key), measured, spread);
        TokenRange tokens = group.tokensOf(key);
        int values = measured.census()
                .points(new Shard(0, tokens.lower(), tokens.upper(), ""))
                .size();
        return salts && values < spread.map().shardsOf(tokens).size()
                ? proposal.note(
                        "The sample shows few rows of this key that differ in their salt. Salting spreads different rows:"
                                + " one hot row cannot be salted, and all its writes still go to one node.")
                : proposal;
    }

    public ProposedPlan gather(List<KeyValue> key) {
        return propose(key.size() == group.fields().size() ? "unsalt" : "gather", key, edits.gather(key));
    }

    /** Gives a key a shard of its own. One that has a node of its own gives that up. */
    public ProposedPlan isolate(List<KeyValue> key) {
        return propose("isolate", key, edits.isolate(key, Optional.empty()));
    }

    /**
     * Gives a key a node of its own. The other rows of every group leave that node.
     *
     * @param node empty for the one that it costs least to empty, apart from the home node
     */
    public ProposedPlan isolateOn(List<KeyValue> key, Optional<String> node) {
        String chosen = node.orElseGet(() ->
                edits.nodeToDedicate(key, bytesOfOtherGroups(), measure(group).census()));
        ProposedPlan proposal = propose("isolate", key, edits.isolate(key, Optional.of(chosen)))
                .note(chosen + " is to hold no sharded rows but those of " + group.describeKey(key) + ".");
        return chosen.equals(state.home().name())
                ? proposal.note("As the home node, it keeps the unsharded tables.")
                : proposal;
    }

    private Map<String, Long> bytesOfOtherGroups() {
        Map<String, Long> bytes = new HashMap<>();
        for (Group other : others()) {
            Census census = measure(other).census();
            other.map()
                    .shards()
                    .forEach(shard -> bytes.merge(shard.node(), census.of(shard).bytes(), Long::sum));
        }
        return bytes;
    }

    /** Undoes an isolation. A node that the key had to itself gets its share of every group again. */
    public ProposedPlan rejoin(List<KeyValue> key) {
        return propose("rejoin", key, edits.rejoin(key));
    }

    public ProposedPlan pin(List<KeyValue> key, String zone) {
        return pinning("pin " + group.describeKey(key), edits.pin(key, zone));
    }

    /** Pins the tenants from one up to, but without, another. An absent end is open. */
    public ProposedPlan pin(Optional<KeyValue> from, Optional<KeyValue> to, String zone) {
        return pinning("pin a range", edits.pin(from, to, zone));
    }

    private ProposedPlan pinning(String action, Group pinned) {
        ProposedPlan proposal = propose(action, measure(group), pinned);
        ZoneLeaks.of(state, schema, pinned).forEach(proposal::note);
        return proposal;
    }

    public ProposedPlan unpin(List<KeyValue> key) {
        return propose("unpin", key, edits.unpin(key));
    }

    public ProposedPlan unpin(Optional<KeyValue> from, Optional<KeyValue> to) {
        return propose("unpin a range", measure(group), edits.unpin(from, to));
    }

    private ProposedPlan propose(String verb, List<KeyValue> key, Group changed) {
        return propose(verb + " " + group.describeKey(key), measure(group), changed);
    }

    /** The other groups go first, so that a node is empty when its key arrives. */
    private ProposedPlan propose(String action, GroupMeasurement measured, Group changed) {
        Aftermath aftermath =
                Aftermath.of(state.nodeNames(), state.zones(), state.groups().values(), changed);
        ProposedPlan proposal = planner.empty(action + " in " + group.name());
        ShardMap target = aftermath.settle(changed, measured.census());
        for (Group other : others()) {
            if (aftermath.reaches(other)) {
                proposal.add(
                        measure(other), aftermath.settle(other, measure(other).census()), Goal.SIZE, List.of());
            }
        }
        return proposal.add(measured, target, changed.directives(), Goal.SIZE, List.of());
    }

    private List<Group> others() {
        return state.groups().values().stream()
                .filter(other -> !other.name().equals(group.name()))
                .toList();
    }

    private GroupMeasurement measure(Group of) {
        return measurements.computeIfAbsent(of.name(), name -> planner.measure(of));
    }
}
