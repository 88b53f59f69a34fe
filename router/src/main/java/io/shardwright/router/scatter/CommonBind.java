package io.shardwright.router.scatter;

import com.google.common.base.Stopwatch;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.layout.Layout;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Value;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gives queries on any nodes one snapshot. A query takes its snapshot when it is bound, and keeps it however much later
 * it runs. Only the binding happens inside the commit barrier, so it must be quick, and may have to be repeated.
 *
 * <p>At READ COMMITTED each Bind has a snapshot of its own, and the barrier does not stop a commit that has passed it
 * already. So a node with several queries lists its running writers first, and binds again if one of them has committed
 * meanwhile. Later writers wait at the barrier or have nothing to do with the queries, so the list only shrinks.
 */
final class CommonBind {
    /** Once binding has taken this long in all, the nodes' planning is taken to be the cause. */
    private static final Duration SLOW = Duration.ofMillis(300);

    private static final String WRITERS = "SELECT shardwright.running_writers()";
    private static final String UNCOMMITTED =
            "SELECT ARRAY(SELECT writer FROM pg_catalog.unnest(CAST($1 AS pg_catalog.xid8[])) AS writer"
                    + " WHERE pg_catalog.pg_xact_status(writer) OPERATOR(pg_catalog.<>) 'committed')";
    private static final String PLAN_CACHE_MODE = "plan_cache_mode";

    private final Transaction transaction;
    private final Layout layout;
    private final ListMultimap<String, NodeRows> queries = ArrayListMultimap.create();
    private final ListMultimap<String, NodeRows> parsed = ArrayListMultimap.create();
    private final Stopwatch binding = Stopwatch.createUnstarted();
    private @Nullable LocalSetting genericPlans;

    CommonBind(Transaction transaction, Layout layout) {
        this.transaction = transaction;
        this.layout = layout;
    }

    void add(NodeRows query) {
        queries.put(query.node(), query);
        lockTablesOf(query);
    }

    /** Has a statement that runs later take its tables' locks now, ahead of the snapshot as on one server. */
    void lockTablesOf(NodeRows statement) {
        parsed.put(statement.node(), statement);
    }

    /** @param atOnce whether the queries are about to run, one on each node, and so may be bound along with that */
    void run(boolean atOnce) {
        if (parsed.isEmpty()) {
            return;
        }
        List<String> nodes = layout.inOrder(parsed.keySet());
        List<String> reading = layout.inOrder(queries.keySet());
        int snapshots = transaction.isReadCommitted() ? queries.size() : reading.size();
        boolean barred = snapshots > 0 && transaction.snapshots().areNeeded(snapshots);
        if (nodes.size() > 1 || barred || !atOnce) {
            // DDL locks a table node by node. Waiting at the first node, with no lock on the rest, is no deadlock.
            lockTables(nodes.subList(0, 1));
        }
        if (atOnce && !barred) {
            return;
        }
        lockTables(nodes.subList(1, nodes.size()));
        if (barred) {
            transaction.snapshots().take(reading, () -> bind(reading));
        } else {
            bind(reading);
        }
        if (genericPlans != null) {
            genericPlans.restore();
        }
        parsed.values().forEach(NodeRows::closeStatement);
    }

    private void lockTables(List<String> nodes) {
        NodeChannel.gather(
                connections(nodes),
                connection -> {
                    parse(connection.node());
                    connection.sync();
                },
                NodeConnection::finish);
    }

    private void parse(String node) {
        List<NodeRows> statements = parsed.get(node);
        for (int index = 0; index < statements.size(); index++) {
            statements.get(index).parse("shardwright_step_" + index);
        }
    }

    private void bind(List<String> nodes) {
        if (genericPlans == null && binding.elapsed().compareTo(SLOW) > 0) {
            // A generic plan is kept, so only the first of the binds that are to come is slow.
            genericPlans = LocalSetting.set(connections(nodes), PLAN_CACHE_MODE, "force_generic_plan");
        }
        binding.start();
        Map<String, String> writers = new HashMap<>();
        NodeChannel.gather(
                connections(nodes.stream().filter(this::hasSeveralSnapshots).toList()),
                connection -> connection.query(WRITERS),
                connection -> writers.put(connection.node(), connection.lastValue()));
        List<String> unsettled = new ArrayList<>(nodes);
        while (!unsettled.isEmpty()) {
            NodeChannel.gather(
                    connections(unsettled),
                    connection -> {
                        queries.get(connection.node()).forEach(NodeRows::bind);
                        if (writers.containsKey(connection.node())) {
                            connection.queuePrepared(UNCOMMITTED, Value.text(writers.get(connection.node())));
                        }
                        connection.sync();
                    },
                    connection -> {
                        queries.get(connection.node()).forEach(NodeRows::awaitBind);
                        String left = connection.lastValue();
                        String before = writers.replace(connection.node(), left);
                        return (before == null || before.equals(left)) && unsettled.remove(connection.node());
                    });
        }
        binding.stop();
    }

    private boolean hasSeveralSnapshots(String node) {
        return queries.get(node).size() > 1 && transaction.isReadCommitted();
    }

    private List<NodeConnection> connections(List<String> nodes) {
        return nodes.stream().map(node -> parsed.get(node).get(0).connection()).toList();
    }
}
