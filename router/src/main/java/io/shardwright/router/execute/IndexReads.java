package io.shardwright.router.execute;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.index.IndexLookup;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.Table;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.locate.RowFinder;
import io.shardwright.router.ownership.AccessSets;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.LateColumns;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.IndexQuery;
import io.shardwright.sql.plan.RowId;
import io.shardwright.sql.route.Effect;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Runs a statement on just the nodes that global indexes name for it. The statement keeps all its conditions, so an
 * index can make it miss a row but never return a wrong one.
 *
 * <p>The lookup and the statement have different snapshots, and between them a term can pass to a row on another node.
 * These cases need no more than the lookup:
 *
 * <ul>
 *   <li>REPEATABLE READ, where all snapshots were taken together;
 *   <li>an asynchronous index, which may miss rows anyway;
 *   <li>a plain read or write by a unique value that finds its row, or that the index does not have.
 * </ul>
 *
 * Any other statement holds the commit barrier on the index's nodes and on the rows', looks again, and takes its snapshots.
 */
record IndexReads(
        Executor executor, Transaction transaction, SchemaView schema, OwnershipCheck ownership, RowFinder finder) {
    private static final int MOST_ATTEMPTS = 3;
    private static final int[] NO_TYPES = {};

    /** A read with one of these cannot be run a second time. */
    private static final List<Effect> LASTING =
            List.of(Effect.CHANGES_SETTINGS, Effect.HOLDS_SESSION_STATE, Effect.USES_SEQUENCES, Effect.NOTIFIES);

    /** How a lookup is made. */
    private enum Look {
        IN_TRANSACTION,
        /** Outside any transaction, if the statement is one by itself. */
        QUICK
    }

    /** The index names other nodes than it did. */
    private static final class Changed extends RuntimeException {
        Changed() {
            super(null, null, false, false);
        }
    }

    /** Runs a statement that has no one node by its keys. */
    Outcome run(Route route, Answer answer) {
        Set<IndexQuery> queries = queries(route);
        return queries.isEmpty()
                ? executor.runAsRouted(route, answer)
                : transaction
                        .snapshots()
                        .accessing(
                                () -> AccessSets.entries(queries),
                                () -> AccessSet.NOTHING,
                                () -> run(route, queries, answer));
    }

    private Outcome run(Route route, Set<IndexQuery> queries, Answer answer) {
        if (!transaction.isReadCommitted()
                || queries.stream().noneMatch(query -> query.index().sync())) {
            return executor.runAsRouted(narrow(route, queries, Look.QUICK), answer);
        }
        boolean oneRow = route.routing().isPlainScan() && queries.stream().allMatch(IndexQuery::findsOneRow);
        Route narrowed = narrow(route, queries, oneRow ? Look.QUICK : Look.IN_TRANSACTION);
        Map<IndexQuery, List<List<KeyValue>>> found = narrowed.arguments().found();
        if (found.isEmpty() || (oneRow && found.containsValue(List.of()))) {
            return executor.runAsRouted(narrowed, answer);
        }
        if (oneRow && narrowed.node() != null) {
            LateColumns watched = new LateColumns(answer);
            Outcome outcome = executor.runAsRouted(narrowed, watched);
            if (watched.hasBegun() || (outcome instanceof Outcome.Done done && done.changedRows())) {
                return outcome;
            }
        }
        for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
            try {
                Route checked = narrowed;
                return finder.reading(checked.arguments().located().keySet(), () -> runChecked(route, checked, answer));
            } catch (Changed e) {
                narrowed = narrow(route, queries, Look.IN_TRANSACTION);
            }
        }
        return executor.runAsRouted(route, answer);
    }

    /** The route after its lookups, with a line for each, for EXPLAIN. */
    Route explain(Route route, List<String> lines) {
        Set<IndexQuery> queries = queries(route);
        Route narrowed = queries.isEmpty() ? route : narrow(route, queries, Look.IN_TRANSACTION);
        for (IndexQuery query : queries) {
            List<List<KeyValue>> keys = narrowed.arguments().found().get(query);
            lines.add("Looked up in global index %s on %s: %s"
                    .formatted(
                            query.index().name(),
                            String.join(", ", nodes(query)),
                            keys == null
                                    ? "too many matches, or not for this role"
                                    : keys.size() + (keys.size() == 1 ? " key" : " keys")));
        }
        return narrowed;
    }

    Set<IndexQuery> queries(Route route) {
        // SERIALIZABLE would not notice a match that appears on another node.
        return route.node() != null
                        || transaction.isSerializable()
                        || (!route.writes() && LASTING.stream().anyMatch(route::has))
                ? Set.of()
                : route.routing().lookups(route.request().sql().shape()::value, route.arguments());
    }

    private Outcome runChecked(Route route, Route narrowed, Answer answer) {
        Set<IndexQuery> queries = narrowed.arguments().found().keySet();
        Set<String> indexNodes = new HashSet<>();
        queries.forEach(query -> indexNodes.addAll(nodes(query)));
        // Whatever may wait for a lock comes before the barrier.
        ownership.verify(indexNodes);
        Runnable lookAgain = () -> {
            Route again = narrow(route, queries, Look.IN_TRANSACTION);
            if (!narrowed.arguments()
                    .located()
                    .entrySet()
                    .containsAll(again.arguments().located().entrySet())) {
                throw new Changed();
            }
            for (IndexQuery query : queries) {
                List<List<KeyValue>> keys = again.arguments().found().get(query);
                if (keys == null
                        || !new HashSet<>(narrowed.arguments().found().getOrDefault(query, List.of()))
                                .containsAll(keys)) {
                    throw new Changed();
                }
            }
        };
        // A parent can change its node while its children's entries stay as they are.
        Runnable findParents = () -> {
            if (!finder.areAt(IdRoutes.present(narrowed.arguments().located()))) {
                throw new Changed();
            }
        };
        return transaction
                .snapshots()
                .checking(
                        indexNodes,
                        lookAgain,
                        findParents,
                        () -> executor.run(narrowed, executor.plan(narrowed), answer, rows -> {}));
    }

    private Route narrow(Route route, Set<IndexQuery> queries, Look look) {
        boolean alone =
                look != Look.IN_TRANSACTION && transaction.isAlone(route.request()) && transaction.isReadCommitted();
        Map<IndexQuery, List<List<KeyValue>>> found = new HashMap<>();
        for (IndexQuery query : queries) {
            lookUp(query, alone).ifPresent(keys -> found.put(query, keys));
        }

        Arguments arguments = route.arguments().withFound(found);
        // The entries of a child table's index name parents.
        Set<RowId> parents = route.routing().foundParents(route.request().sql().shape()::value, arguments);
        if (!parents.isEmpty() && finder.areVisible(RowId.tablesOf(parents))) {
            arguments = arguments.withLocated(finder.find(parents, alone));
        }
        return executor.route(route.request(), route.routing(), arguments);
    }

    private Optional<List<List<KeyValue>>> lookUp(IndexQuery query, boolean mayBeAlone) {
        List<String> nodes = nodes(query);
        boolean alone = mayBeAlone
                && transaction.isAbsent()
                && nodes.stream().allMatch(node -> ownership.isLeased(transaction.alone(node)));
        if (!alone) {
            ownership.verify(nodes);
        }
        nodes.forEach(node -> transaction.tracer().sent(node, null));
        List<Value> values =
                IndexLookup.parameters(query).stream().map(Value::text).toList();
        List<String> answers = NodeChannel.gather(
                nodes.stream()
                        .map(node -> alone ? transaction.alone(node) : transaction.joinForSchema(node, false))
                        .toList(),
                connection -> send(connection, values),
                connection -> connection.rows().get(0).string(0));
        Table table = schema.context().schema().table(query.index().table()).orElseThrow();
        List<List<KeyValue>> keys = new ArrayList<>();
        for (String answer : answers) {
            Optional<List<List<KeyValue>>> some = IndexLookup.keys(query, table, answer);
            if (some.isEmpty()) {
                return Optional.empty();
            }
            keys.addAll(some.get());
        }
        return Optional.of(keys.stream().distinct().toList());
    }

    /** By a named statement, since the unnamed one may hold the client's, parsed and waiting for the barrier. */
    private void send(NodeConnection connection, List<Value> values) {
        transaction.awaitCommits(connection);
        connection.bind("", connection.prepare(IndexLookup.SQL, IndexLookup.SQL, NO_TYPES), values, Formats.TEXT);
        connection.execute("", 0);
        connection.sync();
    }

    private List<String> nodes(IndexQuery query) {
        Layout layout = schema.context().layout();
        return layout.inOrder(layout.group(query.index().groupName()).nodes(query.condition()));
    }
}
