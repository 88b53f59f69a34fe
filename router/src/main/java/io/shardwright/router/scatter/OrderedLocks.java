package io.shardwright.router.scatter;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.math.IntMath;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Step;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Locks a query's rows in its order until there are enough, as one server does.
 *
 * <p>Each node has two portals in the statement's snapshot. One lists candidates in order and locks nothing. The other
 * gives a row for each candidate that it is handed: the version that it has locked, or NULL if the row was skipped or no
 * longer matches. Candidates are fetched in growing batches, and PostgreSQL sorts those of all nodes together.
 */
final class OrderedLocks {
    private static final int FIRST_BATCH = 16;

    private static final int GROWTH = 4;

    /** The cursor that {@code shardwright.next_argument} reads. */
    private static final String HANDED = "shardwright_arguments";

    /**
     * One node's portals.
     *
     * @param checkMoved fails if a row has left the node since the snapshot
     */
    record Portals(NodeRows candidates, NodeRows locks, Runnable checkMoved) {}

    /** @param more whether it is the last that was fetched from a node that may have others */
    private record Candidate(int node, String identity, boolean more) {}

    private record Ranked(int index, long rank) {}

    private final Combine.LockInOrder rule;
    private final List<Portals> nodes;
    private final Shipment sortKeys;
    private final GatherBudget.Account budget;
    private final Function<Function<NodeStatement, NodeStatement>, NodeRows> query;
    private final List<Candidate> candidates = new ArrayList<>();
    private final BitSet tried = new BitSet();
    private final BitSet drained = new BitSet();
    private final Map<String, Shipment> locked = new HashMap<>();
    private long wanted = Long.MAX_VALUE;
    private int lastLocked = -1;

    /**
     * @param sortKeys empty, with the columns of the candidates
     * @param query prepares a query that reads no table on any node
     */
    OrderedLocks(
            Combine.LockInOrder rule,
            List<Portals> nodes,
            Shipment sortKeys,
            GatherBudget.Account budget,
            Function<Function<NodeStatement, NodeStatement>, NodeRows> query) {
        this.rule = rule;
        this.nodes = nodes;
        this.sortKeys = sortKeys;
        this.budget = budget;
        this.query = query;
    }

    /** The query of the portal that locks. */
    static NodeStatement lockQuery(NodeStatement statement, Combine.LockInOrder rule) {
        return statement
                .append("SELECT (")
                .append(rule.lock())
                .append("\n) FROM (SELECT shardwright.next_argument(CAST(NULL AS pg_catalog.text)) FROM " + Step.ENDLESS
                        + " AS turns)" + " AS " + rule.candidate() + " (identity)");
    }

    /**
     * Gives each node's locked rows: their identities in the snapshot, and as they are now.
     *
     * @param none an empty shipment for them
     */
    Function<String, Shipment> run(Shipment none) {
        nodes.forEach(node -> locked.put(node.locks.node(), new Shipment(none.columns())));
        int batch = FIRST_BATCH;
        do {
            fetch(batch);
            batch = IntMath.saturatedMultiply(batch, GROWTH);
        } while (!lockInOrder() && drained.cardinality() < nodes.size());
        return node -> locked.getOrDefault(node, none);
    }

    private void fetch(int batch) {
        List<Integer> open = IntStream.range(0, nodes.size())
                .filter(node -> !drained.get(node))
                .boxed()
                .toList();
        candidates.replaceAll(earlier -> new Candidate(earlier.node, earlier.identity, false));
        open.forEach(node -> nodes.get(node).candidates.request(batch));
        for (int node : open) {
            List<Row> rows = nodes.get(node).candidates.takeBatch();
            drained.set(node, rows.size() < batch);
            for (int index = 0; index < rows.size(); index++) {
                Row row = rows.get(index);
                if (candidates.isEmpty() && row.value(2) != null) {
                    wanted = Long.parseLong(row.string(2));
                }
                candidates.add(new Candidate(node, row.string(1), index == batch - 1));
                budget.spend(2L * sortKeys.add(row, 1));
            }
        }
    }

    /** Tries the candidates as far as their order is certain, and says whether enough rows are locked. */
    private boolean lockInOrder() {
        List<Ranked> order = sorted();
        long lastRank = order.stream()
                .filter(each -> each.index == lastLocked)
                .mapToLong(Ranked::rank)
                .findFirst()
                .orElse(-1);
        Deque<Ranked> rest = new ArrayDeque<>(order);
        rest.removeIf(each -> tried.get(each.index));
        while (!rest.isEmpty()) {
            if (wanted <= 0 && !(rule.withTies() && rest.element().rank == lastRank)) {
                return true;
            }
            List<Ranked> run = new ArrayList<>();
            Candidate last;
            do {
                run.add(rest.remove());
                last = candidates.get(run.get(run.size() - 1).index);
            } while (!last.more
                    && run.size() < wanted
                    && !rest.isEmpty()
                    && candidates.get(rest.element().index).node == last.node);
            for (Ranked got : lock(nodes.get(last.node), run)) {
                wanted--;
                lastLocked = got.index;
                lastRank = got.rank;
            }
            if (last.more) {
                break;
            }
        }
        return wanted <= 0 && !rule.withTies();
    }

    /** Ties go by node, so that all statements agree on them. */
    private List<Ranked> sorted() {
        List<Ranked> order = new ArrayList<>();
        if (rule.directions().isEmpty() || candidates.isEmpty()) {
            IntStream.range(0, candidates.size()).forEach(index -> order.add(new Ranked(index, 0)));
        } else {
            NodeRows ranks = query.apply(this::rankQuery);
            for (Row row = ranks.next(); row != null; row = ranks.next()) {
                order.add(new Ranked(Integer.parseInt(row.string(0)) - 1, Long.parseLong(row.string(1))));
            }
        }
        order.sort(Comparator.comparingLong(Ranked::rank)
                .thenComparingInt(each -> candidates.get(each.index).node)
                .thenComparingInt(Ranked::index));
        return order;
    }

    private NodeStatement rankQuery(NodeStatement statement) {
        List<String> directions = rule.directions();
        return statement.append(IntStream.range(0, directions.size())
                .mapToObj(key -> "c" + (key + 2) + " " + directions.get(key))
                .collect(joining(
                        ", ",
                        "SELECT n, pg_catalog.rank() OVER (ORDER BY ",
                        ") FROM (SELECT *, pg_catalog.row_number() OVER () AS n FROM " + sortKeys.subquery(statement)
                                + " AS candidates" + sortKeys.aliases() + ") AS numbered")));
    }

    /** Gives those of one node's candidates that it has locked. */
    private List<Ranked> lock(Portals node, List<Ranked> run) {
        List<String> identities =
                run.stream().map(each -> candidates.get(each.index).identity).toList();
        NodeConnection connection = node.locks.connection();
        connection.prefix(
                "DECLARE " + HANDED + " CURSOR FOR SELECT pg_catalog.string_to_table($1, ';')",
                Value.text(String.join(";", identities)));
        node.locks.request(run.size());
        List<Row> versions = node.locks.takeBatch();
        connection.close(Frontend.PORTAL, HANDED);
        List<Ranked> got = new ArrayList<>();
        Shipment rows = requireNonNull(locked.get(connection.node()));
        for (int index = 0; index < run.size(); index++) {
            tried.set(run.get(index).index);
            if (versions.get(index).value(0) != null) {
                got.add(run.get(index));
                rows.add(Row.ofText(identities.get(index)), 0);
                rows.add(versions.get(index), 0);
            }
        }
        if (got.size() < run.size()) {
            node.checkMoved.run();
        }
        return got;
    }
}
