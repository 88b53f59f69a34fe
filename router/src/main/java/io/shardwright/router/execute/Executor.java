package io.shardwright.router.execute;

import static java.util.Objects.requireNonNull;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.TwoPhaseCommit;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.effects.OldestTransaction;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.effects.TableSizes;
import io.shardwright.router.effects.TimeLiterals;
import io.shardwright.router.forward.Batch;
import io.shardwright.router.forward.Forward;
import io.shardwright.router.locate.RowFinder;
import io.shardwright.router.ownership.AccessSets;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.ownership.StatementRetry;
import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.scatter.PlanRun;
import io.shardwright.router.schema.HomeOids;
import io.shardwright.router.schema.OriginalCode;
import io.shardwright.router.schema.PlanCache;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.standby.StandbyReads;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.tenant.TenantTurn;
import io.shardwright.router.transaction.Snapshots;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.SessionValues;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.Planner;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.route.Target;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs a client's queries and writes: forwarded to one node where that is enough, and otherwise by a plan. */
public final class Executor {
    private final Transaction transaction;
    private final Settings settings;
    private final SchemaView schema;
    private final GatherBudget budget;
    private final SideEffects sideEffects;
    private final OwnershipCheck ownership;
    private final StandbyReads standbys;
    private final TenantTurn turn;
    private final RowFinder finder;
    private final IndexReads indexes;
    private final IdRoutes byId;
    private String lastNode;
    private int lastReach;

    public Executor(
            Transaction transaction,
            Settings settings,
            SchemaView schema,
            GatherBudget budget,
            SideEffects sideEffects,
            OwnershipCheck ownership,
            StandbyReads standbys,
            TenantTurn turn,
            RowFinder finder) {
        this.finder = finder;
        this.turn = turn;
        this.standbys = standbys;
        this.ownership = ownership;
        this.transaction = transaction;
        this.settings = settings;
        this.schema = schema;
        this.budget = budget;
        this.sideEffects = sideEffects;
        this.indexes = new IndexReads(this, transaction, schema, ownership, finder);
        this.byId = new IdRoutes(this, transaction, schema, ownership, finder);
        this.lastNode = transaction.home();
    }

    /** Decides where a statement goes; null if it is not a query, a write or a call. */
    public @Nullable Route tryRoute(Request given) {
        schema.refresh();
        Request request = schema.adapt(given);
        Routing routing = schema.routing(request.sql());
        if (routing != null && routing.has(Effect.NAMES_UNKNOWN) && schema.recheck()) {
            request = schema.adapt(given);
            routing = schema.routing(request.sql());
        }
        if (routing == null) {
            return null;
        }
        Route route = route(
                request,
                routing,
                arguments(request).withSession(new SessionReader(transaction, settings, schema).read(routing)));
        schema.checkReach(route);
        turn.takeFor(route);
        return route;
    }

    Route route(Request request, Routing routing, Arguments arguments) {
        Target target = routing.target(request.sql().shape()::value, arguments);
        String node = null;
        if (target instanceof Target.OneNode one) {
            node = one.node();
        } else if (target instanceof Target.AnyNode) {
            String used = transaction.firstNode().orElse(lastNode);
            // A node that has left has stale copies.
            node = schema.context().layout().nodes().contains(used) ? used : transaction.home();
        }
        if (node != null
                && routing.has(Effect.READS_NOW)
                && !transaction.firstNode().orElse(node).equals(node)) {
            // That node's own now() is later than the transaction's.
            node = null;
        }
        return new Route(request, routing, arguments, node);
    }

    public GatherBudget.Account openBudget() {
        return budget.open();
    }

    /** The node that ran the last statement that was forwarded. */
    public String lastNode() {
        return lastNode;
    }

    /** How many nodes the last statement was sent to. */
    int lastReach() {
        return lastReach;
    }

    /** Routes a query that is, or stands for, a part of a client's statement. */
    public Route route(Request query) {
        Route route = requireNonNull(tryRoute(query));
        if (!route.request().sql().text().equals(query.sql().text())) {
            // The statement that holds it would be sent as it is.
            throw ShardwrightException.refusal(
                    "a column is being added node by node, and this statement was not written out for that",
                    "Run it again, or list the columns in place of *.");
        }
        return route;
    }

    /** Routes a query that will run later, when the settings may have changed. */
    public Route routeForLater(Request query) {
        Route now = route(query);
        return route(now.request(), now.routing(), now.arguments().withSession(SessionValues.UNKNOWN));
    }

    public Route route(String query) {
        return route(Request.simple(ClientStatement.of(query), false));
    }

    /** A query that is part of a request's statement, with that request's parameters. */
    public Request inner(Request outer, String query, Formats formats) {
        schema.refresh();
        Description description = schema.describe(query, outer.parameterTypes());
        return new Request(
                ClientStatement.of(query), new Request.Binding(description, outer.values(), formats, false), 0, false);
    }

    /** Runs a query of the router's making as part of a client's statement, with that statement's parameters. */
    public Outcome select(Request request, String query, Formats formats, Answer answer) {
        try {
            return StatementRetry.retrying(() -> run(route(inner(request, query, formats)), answer));
        } catch (SqlError e) {
            throw e.withoutPosition();
        }
    }

    private Arguments arguments(Request request) {
        List<Value> values = request.values();
        int[] types = request.parameterTypes();
        List<Arguments.Parameter> parameters = new ArrayList<>(values.size());
        for (int i = 0; i < values.size(); i++) {
            Value value = values.get(i);
            parameters.add(new Arguments.Parameter(
                    schema.baseType(types[i]), value.binary(), value.length() < 0 ? null : value.array()));
        }
        return new Arguments(parameters, settings.zone());
    }

    public Outcome run(Route given, Answer client) {
        Route route = withAllSizes(withOneClock(given));
        Answer answer = route.routing().showsCode() && !route.has(Effect.WRITES)
                ? new OriginalCode(route.request(), client)
                : client;
        return route.has(Effect.CONFLICTS_ANYWHERE)
                        && schema.context().layout().nodes().size() > 1
                ? new Upserts(this, transaction, schema, ownership, budget).run(route, answer)
                : runNarrowed(route, answer);
    }

    /** On the nodes that its keys, its ids and global indexes name. */
    Outcome runNarrowed(Route route, Answer answer) {
        Outcome located = route.node() == null ? byId.tryRun(route, answer) : null;
        if (located != null) {
            return located;
        }
        return route.node() != null || schema.context().layout().indexes().isEmpty()
                ? runAsRouted(route, answer)
                : indexes.run(route, answer);
    }

    /** Writes out what only one node may work out for itself, such as the literal {@code 'now'}. */
    private Route withOneClock(Route route) {
        String node = route.node();
        if (node != null && transaction.firstNode().orElse(node).equals(node)) {
            return route;
        }
        Route timed = reworded(route, new TimeLiterals(transaction, schema).writeOut(route.request()));
        return route.routing().code().has(Trait.TRANSACTION_IDS)
                ? reworded(timed, new OldestTransaction(transaction).writeOut(timed.request()))
                : timed;
    }

    private Route withAllSizes(Route route) {
        return route.routing().showsCode() && !route.writes() && !settings.isPgDump()
                ? reworded(route, new TableSizes(transaction, schema.context().layout()).writeOut(route.request()))
                : route;
    }

    private Route reworded(Route route, Optional<Request> words) {
        return words.map(request -> route(request, requireNonNull(schema.routing(request.sql())), arguments(request)))
                .orElse(route);
    }

    /** Looks for a statement's rows by their ids or in global indexes, and adds a line for each. */
    public Route explainLookups(Route route, List<String> lines) {
        Route located = byId.explain(route, lines);
        return located.arguments().restOnLookups() ? located : indexes.explain(route, lines);
    }

    boolean hasLookups(Route route) {
        return !indexes.queries(route).isEmpty();
    }

    public IdRoutes byId() {
        return byId;
    }

    /** With no further lookup. */
    Outcome runAsRouted(Route route, Answer answer) {
        String node = route.node();
        lastReach = 1;
        if (CodeOnHome.suits(route, schema.context())) {
            return runOnHome(route, answer);
        }
        Duration allowedLag = settings.maxStandbyLag();
        if (allowedLag != null && node != null) {
            Outcome outcome = standbys.run(route, node, allowedLag, answer);
            if (outcome != null) {
                return outcome;
            }
        }
        return node != null ? forwardRouted(route, node, Forward.Escort.NONE, answer) : runPlanned(route, answer);
    }

    /** Sends a node the routed statement itself. */
    Outcome forwardRouted(Route route, String node, Forward.Escort escort, Answer answer) {
        lastReach = 1;
        // A batch must recognize its own answer.
        boolean learns = !route.routing().returnedIds().isEmpty() && !(answer instanceof Batch.Place);
        return forward(route, node, route.request(), escort, learns ? finder.watching(route, node, answer) : answer);
    }

    private Outcome runOnHome(Route route, Answer answer) {
        return new CodeOnHome(this, transaction, schema, ownership, sideEffects, budget).run(route, answer);
    }

    /** If that is refused too, the client learns both causes. */
    private Outcome runWithBorrowedRows(Route route, Answer answer, ShardwrightException noPlan) {
        try {
            return runOnHome(route, answer);
        } catch (ShardwrightException e) {
            throw e.state() != SqlState.FEATURE_NOT_SUPPORTED
                    ? e
                    : new ShardwrightException(
                            e.state(),
                            noPlan.getMessage() + " Also, " + e.getMessage() + ".",
                            noPlan.remedy().or(e::remedy).orElse(""),
                            e);
        }
    }

    private Outcome runPlanned(Route route, Answer answer) {
        Request request = route.request();
        PlanCache plans = schema.snapshot().plans;
        PlanCache.Key key = route.onlyReads() ? PlanCache.key(route, schema.context()) : null;
        Plan.Steps known = key == null ? null : plans.find(key);
        Plan plan;
        try {
            plan = known != null ? known : plan(route);
        } catch (ShardwrightException e) {
            if (e.state() != SqlState.FEATURE_NOT_SUPPORTED || !CodeOnHome.canBorrow(route, schema.context())) {
                throw e;
            }
            return runWithBorrowedRows(route, answer, e);
        }
        if (key == null || !(plan instanceof Plan.Steps read) || !onlyRead(read.steps())) {
            return run(route, plan, answer, rows -> {});
        }
        if (known == null) {
            plans.put(key, read);
        }
        Description description = describe(request);
        Request.Binding binding = request.binding();
        boolean recurs = (binding != null && binding.reusable())
                || (known != null
                        && request.values().isEmpty()
                        && !request.sql().namesMoment());
        PlanRun.Shortcuts shortcuts = new PlanRun.Shortcuts(
                recurs ? List.of(description, settings.parsing()) : null, transaction.isAlone(request));
        return run(
                route,
                read.steps(),
                run -> run.taking(shortcuts).run(description, request.formats(), request.maxRows(), answer));
    }

    private static boolean onlyRead(List<Step> steps) {
        return steps.stream().allMatch(step -> step.access() == Step.Access.READ);
    }

    /** Sends a node a statement that is the routed one, or holds it. */
    public Outcome forward(Route route, String node, Request statement, Answer answer) {
        return forward(route, node, statement, Forward.Escort.NONE, answer);
    }

    public Outcome forward(Route route, String node, Request statement, Forward.Escort escort, Answer answer) {
        return accessing(route, () -> send(route, node, statement, escort, answer));
    }

    /** Runs work that uses no rows but the routed statement's. */
    public <T> T accessing(Route route, Supplier<T> work) {
        PlanningContext context = schema.context();
        return transaction
                .snapshots()
                .accessing(() -> AccessSets.read(route, context), () -> AccessSets.written(route, context), work);
    }

    private Outcome send(Route route, String node, Request statement, Forward.Escort escort, Answer answer) {
        // If this node is down, reads of reference tables should not keep trying it.
        lastNode = transaction.home();
        transaction.tracer().sent(node, null);
        HomeOids oids = schema.oids(node);
        boolean alone = transaction.isAlone(statement)
                && !SideEffects.needTransaction(route)
                && ownership.verifyInline(route, transaction.alone(node));
        if (!alone) {
            sideEffects.verifyOwnership(route, node);
            ownership.verify(route, node);
        }
        NodeConnection connection = alone ? transaction.alone(node) : join(route, node);
        AccessSet commits = AccessSet.NOTHING;
        if (alone) {
            transaction.awaitCommits(connection);
            Snapshots snapshots = transaction.snapshots();
            boolean hasPassed =
                    AccessSets.readsOnlyWhatItWrites(route, schema.context()) && snapshots.mayCommitAtOnce(connection);
            commits = hasPassed ? AccessSet.NOTHING : snapshots.written();
        }
        sideEffects.before(route, connection);
        Outcome outcome;
        try {
            outcome = Forward.run(statement, connection, oids, settings.parsing(), commits, escort, answer);
        } catch (SqlError | ShardwrightException e) {
            throw alone && route.has(Effect.WRITES) && connection.isBroken()
                    ? TwoPhaseCommit.unknown(connection, e)
                    : ownership.explain(e);
        }
        if (!alone && outcome instanceof Outcome.Done done && done.changedRows() && !schema.catalog(node).defers) {
            transaction.readyToPrepare(node);
        }
        sideEffects.after(route);
        lastNode = node;
        return outcome;
    }

    /** A statement that only changes settings does not bind a SERIALIZABLE transaction to the home node. */
    private NodeConnection join(Route route, String node) {
        boolean onlySets = route.has(Effect.CHANGES_SETTINGS)
                && transaction.isSerializable()
                && !route.writes()
                && !route.has(Effect.READS_NOW)
                && !route.routing().code().has(Trait.CURRENT_TIME)
                && route.routing().tables().reads().isEmpty();
        return onlySets ? transaction.joinForSchema(node, false) : transaction.joinForRows(node, route.writes());
    }

    /** Sends a statement that reads no table to a connection. */
    public Outcome forward(Request statement, NodeConnection connection, Answer answer) {
        return Forward.run(statement, connection, schema.oids(connection.node()), settings.parsing(), answer);
    }

    /** Has PostgreSQL check the statement, so that any error in it is PostgreSQL's own, and then plans it. */
    public Plan plan(Route route) {
        describe(route.request());
        return Planner.plan(route.request().sql().text(), schema.context(), route.arguments());
    }

    private Description describe(Request request) {
        Request.Binding binding = request.binding();
        if (binding != null) {
            return binding.description();
        }
        Description description = schema.describe(request.sql().text(), request.parameterTypes());
        if (description.parameterTypes().length > 0) {
            // A simple query has no parameters, so this fails, in PostgreSQL's own words.
            transaction.askHome(home -> home.run(request.sql().text()));
        }
        return description;
    }

    /** @param gatheredRows is told how many rows each step but the last gave */
    public Outcome run(Route route, Plan plan, Answer answer, Consumer<List<Integer>> gatheredRows) {
        Request request = route.request();
        return run(route, resolve(route, plan), run -> {
            Outcome outcome = run.run(describe(request), request.formats(), request.maxRows(), answer);
            gatheredRows.accept(run.gatheredRows());
            return outcome;
        });
    }

    /** Runs steps whose last gives no rows, whatever the routed statement would. */
    public Outcome runSilently(Route route, List<Step> steps) {
        return run(route, steps, run -> run.run(Description.NOTHING, Formats.TEXT, 0, Answer.DISCARD));
    }

    /** Looks up the values that a plan waits for. */
    public List<Step> resolve(Route route, Plan plan) {
        Plan rest = plan;
        while (rest instanceof Plan.Deferred deferred) {
            rest = deferred.resume().apply(lookUp(route, deferred.lookup().steps()));
        }
        return ((Plan.Steps) rest).steps();
    }

    /** Gives the rows of some steps as text. */
    List<List<@Nullable String>> lookUp(Route route, List<Step> steps) {
        if (!onlyRead(steps)) {
            // After a lookup that writes, the statement cannot start again.
            ownership.verify(schema.context().layout().nodes());
        }
        List<List<@Nullable String>> rows = new ArrayList<>();
        run(route, steps, run -> run.run(null, Formats.TEXT, 0, row -> rows.add(row.texts())));
        return rows;
    }

    private Outcome run(Route route, List<Step> steps, Function<PlanRun, Outcome> action) {
        return accessing(route, () -> runSteps(route, steps, action));
    }

    private Outcome runSteps(Route route, List<Step> steps, Function<PlanRun, Outcome> action) {

        sideEffects.verifyOwnership(route, steps.get(0).tasks().get(0).node());
        List<String> nodes = steps.stream()
                .flatMap(step -> step.tasks().stream())
                .map(Step.Task::node)
                .distinct()
                .toList();
        lastReach = nodes.size();
        ownership.verify(nodes);
        try (GatherBudget.Account account = budget.open()) {
            Outcome outcome = action.apply(new PlanRun(
                    transaction,
                    schema,
                    account,
                    route.request(),
                    steps,
                    finder.locationsFor(route),
                    node -> sideEffects.before(route, node)));
            sideEffects.after(route);
            return outcome;
        } catch (SqlError e) {
            throw e.withoutPosition();
        }
    }
}
