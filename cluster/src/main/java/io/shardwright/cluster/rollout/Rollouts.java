package io.shardwright.cluster.rollout;

import com.google.common.collect.ImmutableList;
import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.Rollout;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.NodesTransaction;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.sql.ddl.Addition;
import io.shardwright.sql.ddl.DdlContext;
import io.shardwright.sql.ddl.DdlPlan;
import io.shardwright.sql.ddl.DdlPlanner;
import io.shardwright.sql.parser.Parser;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/**
 * Starts, continues and cancels a {@link Rollout}. No node changes before every router knows of the rollout and every
 * transaction that did not has ended. Meanwhile no row moves and no other DDL runs.
 */
public record Rollouts(Maintenance maintenance, Progress progress) {
    private static final String ROW_TYPE_USERS = """
            SELECT attrelid::regclass FROM pg_attribute JOIN pg_type t ON atttypid IN (t.oid, t.typarray)
            WHERE NOT attisdropped AND t.typrelid IN (
                SELECT coalesce(relid, root) FROM (SELECT ?::regclass) given (root) LEFT JOIN pg_partition_tree(root) ON true)""";

    /**
     * How far a rollout is; its shape is the JSON of the commands and of {@code status}.
     *
     * @param remaining in the order in which they will be changed
     */
    public record State(String statement, String group, String tenant, List<String> changed, List<String> remaining) {
        /** The home node comes last, since clients read the schema there. */
        public static State of(Rollout rollout, List<String> nodes) {
            List<String> remaining = new ArrayList<>(nodes);
            Collections.rotate(remaining, -1);
            remaining.removeAll(rollout.nodes());
            return new State(rollout.statement(), rollout.group(), rollout.tenant(), rollout.nodes(), remaining);
        }
    }

    /** Makes a change on the tenant's nodes. If it fails there, nothing is left of it. */
    public static State start(Cluster cluster, Tenant tenant, String statement, Progress progress) {
        try (Maintenance maintenance = Maintenance.begin(cluster)) {
            Rollouts rollouts = new Rollouts(maintenance, progress);
            Rollout rollout = rollouts.plan(tenant, statement);
            Layout layout = ClusterSchema.read(maintenance.home()).layout(maintenance.state());
            List<String> first =
                    layout.inOrder(layout.group(tenant.group().name()).nodes(KeyCondition.equal(0, tenant.value())));
            rollouts.store(Optional.of(rollout));
            try {
                return rollouts.change(rollout, first);
            } catch (ShardwrightException e) {
                throw rollouts.abandon(rollout, e);
            }
        }
    }

    /** Changes the next node, or all that remain. After the last, the rollout is over. */
    public static State proceed(Cluster cluster, boolean all, Progress progress) {
        try (Maintenance maintenance = Maintenance.beginAmidRollout(cluster)) {
            Rollouts rollouts = new Rollouts(maintenance, progress);
            Rollout rollout = rollouts.unfinished();
            List<String> remaining = rollouts.state(rollout).remaining();
            try {
                return rollouts.change(
                        rollout, all ? remaining : remaining.stream().limit(1).toList());
            } catch (ShardwrightException e) {
                throw new ShardwrightException(
                        e.state(), e.getMessage(), "Mend the cause and continue the rollout, or cancel it.", e);
            }
        }
    }

    /** Drops what the rollout has added, with whatever was written to a new column. */
    public static State cancel(Cluster cluster, Progress progress) {
        try (Maintenance maintenance = Maintenance.beginAmidRollout(cluster)) {
            Rollouts rollouts = new Rollouts(maintenance, progress);
            Rollout rollout = rollouts.unfinished();
            rollouts.undo(rollout);
            return new State(rollout.statement(), rollout.group(), rollout.tenant(), List.of(), List.of());
        }
    }

    private Rollout plan(Tenant tenant, String statement) {
        NodeSession home = maintenance.home();
        ClusterSchema current = ClusterSchema.read(home);
        Layout layout = current.layout(maintenance.state());
        NodeAddress address = home.node().address();
        DdlContext context = new DdlContext(
                current.schema(),
                layout,
                NodeChange.SEARCH_PATH,
                address.database(),
                address.user(),
                () -> "pg_catalog.now()");
        Addition addition = Addition.read(statement, context);
        if (!layout.tablesOf(tenant.group().name()).contains(addition.table())) {
            throw ShardwrightException.badInput(
                    addition.table() + " is not a table of group "
                            + tenant.group().name() + ".",
                    "Start with a tenant of its own group.");
        }
        if (addition.kind() == Addition.Kind.COLUMN) {
            List<String> users = home.texts(ROW_TYPE_USERS, addition.table().sql());
            if (!users.isEmpty()) {
                throw ShardwrightException.refusal(
                        "%s has a column of the row type of %s, which would differ between nodes."
                                .formatted(users.get(0), addition.table()),
                        "Add the column through a router, on all nodes at once.");
            }
        }
        DdlPlan plan = DdlPlanner.plan(statement, Parser.parse(statement), context);
        Rollout rollout = new Rollout(
                tenant.group().name(),
                tenant.text(),
                statement.strip(),
                ImmutableList.<String>builder()
                        .addAll(plan.before())
                        .add(plan.home())
                        .addAll(plan.after())
                        .build(),
                plan.outsideTransaction(),
                addition,
                List.of());
        for (NodeSession node : maintenance.nodes()) {
            // Cancelling drops whatever has the name.
            if (new NodeChange(node, rollout, progress).nameIsTaken()) {
                throw ShardwrightException.badInput(
                        "The name of " + addition + " is already in use on " + node.name() + ".", "Choose another.");
            }
        }
        return rollout;
    }

    private State change(Rollout rollout, List<String> nodes) {
        awaitRouters();
        Rollout reached = rollout;
        for (String node : nodes) {
            new NodeChange(maintenance.node(node), reached, progress).make();
            reached = reached.on(ImmutableList.<String>builder()
                    .addAll(reached.nodes())
                    .add(node)
                    .build());
            store(state(reached).remaining().isEmpty() ? Optional.empty() : Optional.of(reached));
        }
        maintenance.publish(maintenance.state());
        return state(reached);
    }

    private void undo(Rollout rollout) {
        store(Optional.of(rollout.on(List.of())));
        awaitRouters();
        maintenance.nodes().forEach(node -> new NodeChange(node, rollout, progress).undo());
        store(Optional.empty());
        maintenance.publish(maintenance.state());
    }

    private ShardwrightException abandon(Rollout rollout, ShardwrightException failure) {
        String remedy = "The rollout has not begun, and no node is changed.";
        try {
            undo(rollout);
        } catch (ShardwrightException also) {
            failure.addSuppressed(also);
            remedy = "Continue the rollout, or cancel it.";
        }
        return new ShardwrightException(failure.state(), failure.getMessage(), remedy, failure);
    }

    private void awaitRouters() {
        progress.step("Waiting for routers and open transactions");
        maintenance.publish(maintenance.state());
        maintenance.requireCurrentLayout();
    }

    private void store(Optional<Rollout> rollout) {
        try (NodesTransaction transaction =
                new NodesTransaction(maintenance.cluster(), "DELETE FROM shardwright.rollout")) {
            List<NodeSession> nodes = transaction.joinAll();
            rollout.ifPresent(record -> nodes.forEach(record::insert));
            nodes.get(0).execute("UPDATE shardwright.version SET number = number + 1");
            transaction.commit();
        }
    }

    private Rollout unfinished() {
        return Rollout.read(maintenance.home())
                .orElseThrow(() -> ShardwrightException.notReady(
                        "No change is being rolled out.",
                        "Start one with: shardwright tenant rollout start TENANT STATEMENT"));
    }

    private State state(Rollout rollout) {
        return State.of(rollout, maintenance.state().nodeNames());
    }
}
