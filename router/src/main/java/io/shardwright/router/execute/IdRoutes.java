package io.shardwright.router.execute;

import com.google.common.collect.Maps;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.router.forward.Forward;
import io.shardwright.router.locate.RowFinder;
import io.shardwright.router.locate.RowGuard;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.LateColumns;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Route;
import io.shardwright.router.statement.TentativeAnswer;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.RowId;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.NamedRows;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a statement on just the nodes of the rows that it names by their ids, or by their parents' ids.
 *
 * <p>Where a row is thought to be is only a guess, which each run confirms in one of three ways:
 *
 * <ul>
 *   <li>A plain read of one row is right if it finds that row.
 *   <li>Any other statement for one node goes there with a {@link RowGuard}.
 *   <li>A plan holds the commit barrier, and finds the rows in place both before and after it takes its snapshots.
 * </ul>
 *
 * A statement that reads by an id which no node has, or whose rows keep moving, runs as if it gave no id.
 */
public record IdRoutes(
        Executor executor, Transaction transaction, SchemaView schema, OwnershipCheck ownership, RowFinder finder) {
    private static final int MOST_ATTEMPTS = 3;

    /** How to run a statement once its rows have been located. */
    public interface Runner<T> {
        boolean forwardsTo(String node);

        /** Null if the guard has noticed a move and nothing is left of the attempt. */
        @Nullable
        T forward(Route located, String node, RowGuard guard);

        T run(Route located, Plan plan);
    }

    /** A row is not where it was found. */
    public static final class Moved extends RuntimeException {
        Moved() {
            super(null, null, false, false);
        }
    }

    /** Null if ids do not tell the statement's nodes. It has then had no effect. */
    @Nullable
    Outcome tryRun(Route route, Answer answer) {
        NamedRows named = route.namedRows();
        if (named.isEmpty()) {
            return null;
        }
        if (transaction.firstNode().isEmpty() && !executor.hasLookups(route)) {
            finder.recall(named.all());
        }
        Outcome found = readWhereSeen(route, named, answer);
        return found != null ? found : tryRun(route, named, new Statement(this, route, named, answer));
    }

    /** The same for a statement that holds the routed query. */
    public <T> @Nullable T tryRun(Route route, Runner<T> runner) {
        return tryRun(route, route.namedRows(), runner);
    }

    /** The route after its rows have been looked for, with a line about that, for EXPLAIN. */
    Route explain(Route route, List<String> lines) {
        NamedRows named = usable(route, route.namedRows());
        Set<RowId> ids = named.all();
        if (route.node() != null || ids.isEmpty()) {
            return route;
        }
        Map<RowId, Optional<String>> nodes = finder.find(ids, false);
        lines.add("Looked for %d %s of %s by id: %d found"
                .formatted(
                        ids.size(),
                        ids.size() == 1 ? "row" : "rows",
                        RowId.tablesOf(ids).stream().map(TableName::toString).collect(Collectors.joining(", ")),
                        present(nodes).size()));
        return at(route, finder.areLocal(named.references(), present(nodes)) ? named : named.withoutReads(), nodes);
    }

    private @Nullable Outcome readWhereSeen(Route route, NamedRows named, Answer answer) {
        if (!named.areItsOwn() || named.read().size() > 1 || !isRepeatableRead(route)) {
            return null;
        }
        Map<RowId, Optional<String>> guess = guess(named.read());
        Route located = guess == null ? route : at(route, named, guess);
        String node = located.node();
        if (node == null) {
            return null;
        }
        LateColumns watched = new LateColumns(answer);
        Outcome outcome = executor.forwardRouted(located, node, Forward.Escort.NONE, watched);
        return watched.hasBegun() ? outcome : null;
    }

    private <T> @Nullable T tryRun(Route route, NamedRows all, Runner<T> runner) {
        NamedRows named = usable(route, all);
        if (named.isEmpty()) {
            return null;
        }
        Set<RowId> ids = named.all();
        boolean alone = transaction.isAlone(route.request());
        Map<RowId, Optional<String>> nodes = guess(ids);
        if (nodes == null || forwardingNode(at(route, named, nodes), runner) == null) {
            nodes = search(named, alone);
        }
        for (int attempt = 1; nodes != null; attempt++) {
            Route located = at(route, named, nodes);
            String node = forwardingNode(located, runner);
            try {
                return finder.reading(
                        ids, () -> node != null ? forward(located, node, named, runner) : plan(located, named, runner));
            } catch (Moved e) {
                if (attempt == MOST_ATTEMPTS) {
                    break;
                }
                if (named.references().isEmpty()) {
                    finder.forget(ids);
                }
                nodes = search(named, alone);
            }
        }
        return null;
    }

    /** Null if the statement needs all its nodes after all. */
    private @Nullable Map<RowId, Optional<String>> search(NamedRows named, boolean alone) {
        Map<RowId, Optional<String>> nodes = finder.find(named.all(), alone);
        return present(nodes).keySet().containsAll(named.read()) && finder.areLocal(named.references(), present(nodes))
                ? nodes
                : null;
    }

    /** Leaves out the rows that the client must not learn of, and those that a global index finds at less cost. */
    private NamedRows usable(Route route, NamedRows named) {
        // A statement that waits for a row goes on with its new version, which may refer to any other.
        boolean reads = (named.references().isEmpty() || !route.writes())
                && finder.areVisible(named.tablesRead())
                && (named.read().stream().allMatch(id -> finder.hint(id) != null) || !executor.hasLookups(route));
        NamedRows usable = reads ? named : named.withoutReads();
        return finder.areVisible(RowId.tablesOf(named.parents())) ? usable : usable.withoutParents();
    }

    /** Null if there is a row of which nothing is known. */
    private @Nullable Map<RowId, Optional<String>> guess(Set<RowId> ids) {
        Map<RowId, Optional<String>> nodes = new HashMap<>();
        for (RowId id : ids) {
            // A SERIALIZABLE transaction is bound to the first node that runs one of its statements.
            String node = transaction.isSerializable() ? null : finder.hint(id);
            Optional<String> likely = Optional.ofNullable(node).or(transaction::firstNode);
            if (likely.isEmpty()) {
                return null;
            }
            nodes.put(id, likely);
        }
        return nodes;
    }

    private Route at(Route route, NamedRows named, Map<RowId, Optional<String>> nodes) {
        return executor.route(
                route.request(),
                route.routing(),
                route.arguments().withLocated(nodes).withLocal(named.references()));
    }

    /** The node that can run the statement as it is, and confirm all its rows too. */
    private static @Nullable String forwardingNode(Route located, Runner<?> runner) {
        String node = located.node();
        return node != null
                        && runner.forwardsTo(node)
                        && present(located.arguments().located()).values().stream()
                                .allMatch(node::equals)
                ? node
                : null;
    }

    static Map<RowId, String> present(Map<RowId, Optional<String>> nodes) {
        return Maps.transformValues(Maps.filterValues(nodes, Optional::isPresent), Optional::orElseThrow);
    }

    private <T> T forward(Route located, String node, NamedRows named, Runner<T> runner) {
        RowGuard guard = new RowGuard(
                present(located.arguments().located()).keySet(), named.references(), transaction::isAbsent);
        // A new row that misses its parent is taken there by the change feed.
        if (!named.read().isEmpty() && transaction.isReadCommitted()) {
            Set<TableName> tables = new HashSet<>(located.routing().tables().reads());
            tables.addAll(named.tablesRead());
            guard.watch(tables, located.has(Effect.WRITES), !located.onlyReads());
        }
        T result;
        try {
            result = runner.forward(located, node, guard);
        } catch (SqlError e) {
            throw guard.recoversFrom(e) ? new Moved() : e;
        }
        if (result == null) {
            throw new Moved();
        }
        return result;
    }

    /** Null if the plan would gain nothing from the ids, or could not confirm them. */
    private <T> @Nullable T plan(Route located, NamedRows named, Runner<T> runner) {
        Map<RowId, String> read = Maps.filterKeys(present(located.arguments().located()), named.read()::contains);
        Set<String> nodes = Set.copyOf(read.values());
        if (named.parents().isEmpty()
                && nodes.containsAll(schema.context().layout().nodes())) {
            return null;
        }
        Plan plan = executor.plan(located);
        if (read.isEmpty() || !transaction.isReadCommitted()) {
            return runner.run(located, plan);
        } else if (plan.usual().filter(steps -> !takeSnapshots(steps.steps())).isPresent()) {
            return null;
        }
        // Whatever may wait for a lock comes before the barrier.
        ownership.verify(nodes);
        Runnable lookAgain = () -> {
            if (!finder.areAt(read) || !finder.areLocal(named.references(), read)) {
                throw new Moved();
            }
        };
        return transaction.snapshots().checking(nodes, lookAgain, lookAgain, () -> runner.run(located, plan));
    }

    private static boolean takeSnapshots(List<Step> steps) {
        return steps.stream()
                .anyMatch(step -> step.access() != Step.Access.WRITE
                        || step.concurrency().movedRows().isPresent());
    }

    private static boolean isRepeatableRead(Route route) {
        return !route.has(Effect.WRITES) && leavesOnlyRows(route);
    }

    private static boolean leavesOnlyRows(Route route) {
        return Stream.of(
                        Effect.CHANGES_SETTINGS,
                        Effect.HOLDS_SESSION_STATE,
                        Effect.USES_SEQUENCES,
                        Effect.NOTIFIES,
                        Effect.RUNS_UNKNOWN_CODE)
                .noneMatch(route::has);
    }

    /** Runs a client's own statement. */
    private record Statement(IdRoutes routes, Route route, NamedRows named, Answer answer) implements Runner<Outcome> {
        @Override
        public boolean forwardsTo(String node) {
            return named.read().isEmpty() || Forward.canBeFollowed(route.request());
        }

        @Override
        public @Nullable Outcome forward(Route located, String node, RowGuard guard) {
            if (!guard.follows()) {
                return routes.executor.forwardRouted(located, node, guard, answer);
            }
            TentativeAnswer held = new TentativeAnswer(answer);
            boolean undone;
            try {
                Outcome.Done done = (Outcome.Done) routes.executor.forwardRouted(located, node, guard, held);
                if (guard.wereKept() || hasFoundAll(done)) {
                    held.begin();
                    return done;
                }
                undone = isRepeatableRead(route) || hasWrittenNothing(done);
            } catch (SqlError e) {
                if (!RowGuard.hasUndone(e)) {
                    throw e;
                }
                undone = !route.has(Effect.HOLDS_SESSION_STATE);
            }
            if (!undone || held.hasBegun()) {
                throw Transaction.serializationFailure("a row went to another node while the statement ran");
            }
            return null;
        }

        private boolean hasFoundAll(Outcome.Done done) {
            return named.areItsOwn()
                    && done.changedRows()
                    && done.count() == named.read().size();
        }

        /** Other triggers may have run although it changed no row. */
        private boolean hasWrittenNothing(Outcome.Done done) {
            PlanningContext context = routes.schema.context();
            return route.routing().isPlainScan()
                    && done.count() == 0
                    && !done.tag().startsWith("SELECT")
                    && leavesOnlyRows(route)
                    && route.routing().code().writes().isEmpty()
                    && route.routing().tables().writes().stream()
                            .flatMap(table -> context.schema().table(table).stream())
                            .flatMap(table -> context.withPartitions(table).stream())
                            .flatMap(table -> table.triggers().stream())
                            .allMatch(trigger -> trigger.forEachRow() && trigger.timing() == Trigger.Timing.AFTER);
        }

        @Override
        public Outcome run(Route located, Plan plan) {
            return routes.executor.run(located, plan, answer, rows -> {});
        }
    }
}
