package io.shardwright.router.execute;

import io.shardwright.core.error.SqlState;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.HeldRows;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.planner.Upsert;
import io.shardwright.sql.route.Arbiters;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Runs an INSERT whose ON CONFLICT acts on a unique key that holds across nodes.
 *
 * <p>Each row first goes to the node of its key, which settles the conflicts that it can see. A conflict with a row on another
 * node shows as a duplicate when the statement ends. The statement is then undone, and its rows are tried one by one to
 * learn on which node each conflicts. That is undone too, and the statement runs again with those rows sent there. Each
 * run is checked as the first was, so a race with another client only causes one more.
 */
record Upserts(
        Executor executor, Transaction transaction, SchemaView schema, OwnershipCheck ownership, GatherBudget budget) {
    private static final int MOST_ATTEMPTS = 30;

    /** A row that was sent to another's node fails in some way if that other has just gone, so one failure proves nothing. */
    private static final int MOST_EQUAL_FAILURES = 3;

    Outcome run(Route route, Answer client) {
        try (GatherBudget.Account account = budget.open()) {
            HeldRows held = new HeldRows(client, account::spend);
            Route whole = new Route(route.request().withAllRows(), route.routing(), route.arguments(), route.node());
            return held.release(
                    (Outcome.Done) runWhole(whole, held), route.request().maxRows());
        }
    }

    private Outcome runWhole(Route route, HeldRows held) {
        try {
            return transaction.attempt(() -> executor.runNarrowed(route, held));
        } catch (SqlError e) {
            Upsert upsert = new Upsert(route.request().sql().text(), schema.context(), route.arguments());
            if (!e.violatesConstraint() || !upsert.isDivisible()) {
                throw isRemoteConflict(e, upsert) ? Arbiters.refusal() : e;
            }
            return runApart(new Route(route.request(), route.routing(), route.arguments(), null), upsert, e, held);
        }
    }

    private Outcome runApart(Route route, Upsert given, SqlError first, HeldRows held) {
        ownership.verify(schema.context().layout().nodes());
        Upsert upsert = given.withValues(plan -> executor.lookUp(route, executor.resolve(route, plan)));
        SqlError error = first;
        Map<Integer, String> tried = Map.of();
        int equalFailures = 0;
        for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
            Map<Integer, String> nodes = transaction.undone(() -> nodesOfConflicts(route, upsert));
            // A node refuses a new row that is not its own, as it is once the row that it conflicted with has gone.
            boolean raced = isRemoteConflict(error, upsert)
                    || (!tried.isEmpty() && error.where().contains("shardwright.record_change"));
            if (!raced && nodes.equals(tried) && (nodes.isEmpty() || ++equalFailures == MOST_EQUAL_FAILURES)) {
                throw error;
            }
            tried = nodes;
            held.clear();
            try {
                return transaction.attempt(() -> executor.run(route, upsert.plan(nodes), held, rows -> {}));
            } catch (SqlError e) {
                if (isTransient(e)) {
                    throw e;
                }
                error = e;
            }
        }
        throw Transaction.serializationFailure("other transactions kept changing the rows that ON CONFLICT met");
    }

    /** The rows that have been tried stay inserted meanwhile, since later ones can conflict with them. */
    private Map<Integer, String> nodesOfConflicts(Route route, Upsert upsert) {
        List<String> nodes = schema.context().layout().nodes();
        Map<Integer, String> found = new HashMap<>();
        for (int each = 0; each < upsert.size(); each++) {
            int row = each;
            if (!succeeds(route, upsert.probe(row, null))) {
                // No node takes a new row that is not its own, so only a conflict lets it succeed.
                nodes.stream()
                        .filter(node -> succeeds(route, upsert.probe(row, node)))
                        .findFirst()
                        .ifPresent(node -> found.put(row, node));
            }
        }
        return found;
    }

    private boolean succeeds(Route route, Plan plan) {
        try {
            transaction.attempt(() -> executor.runSilently(route, executor.resolve(route, plan)));
            return true;
        } catch (SqlError e) {
            if (isTransient(e)) {
                throw e;
            }
            return false;
        }
    }

    private static boolean isRemoteConflict(SqlError error, Upsert upsert) {
        return error.is(SqlState.UNIQUE_VIOLATION) && upsert.isArbiter(error.constraint());
    }

    private static boolean isTransient(SqlError error) {
        return Stream.of(
                        SqlState.SERIALIZATION_FAILURE,
                        SqlState.DEADLOCK_DETECTED,
                        SqlState.QUERY_CANCELED,
                        SqlState.LOCK_NOT_AVAILABLE)
                .anyMatch(error::is);
    }
}
