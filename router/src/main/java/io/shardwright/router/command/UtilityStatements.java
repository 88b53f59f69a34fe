package io.shardwright.router.command;

import com.google.common.collect.Lists;
import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.foreignkey.ParentLending;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.ddl.IndexDdl;
import io.shardwright.router.ddl.LockRetry;
import io.shardwright.router.ddl.Placements;
import io.shardwright.router.ddl.SchemaChange;
import io.shardwright.router.effects.BorrowedRows;
import io.shardwright.router.effects.HomeTrial;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.ddl.CodeLookups;
import io.shardwright.sql.ddl.DdlContext;
import io.shardwright.sql.ddl.DdlPlan;
import io.shardwright.sql.ddl.DdlPlanner;
import io.shardwright.sql.ddl.PlacementCalls;
import io.shardwright.sql.ddl.TableChange;
import io.shardwright.sql.ddl.Validations;
import io.shardwright.sql.ddl.Validations.Validation;
import io.shardwright.sql.ddl.ViewRefresh;
import io.shardwright.sql.design.CodeCheck;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Statement;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** DDL, LOCK, DO, maintenance, and whatever the parser does not know. What goes to all nodes goes to home first. */
public record UtilityStatements(
        Cluster cluster,
        Transaction transaction,
        Connections connections,
        Settings settings,
        SchemaView schema,
        SharedSchema shared,
        OwnershipCheck ownership,
        SideEffects sideEffects,
        SchemaChange change,
        Executor executor) {
    private static final Pattern ADD_VALUE = Pattern.compile("\\badd\\s+value\\b", Pattern.CASE_INSENSITIVE);

    private record Ran(Outcome outcome, @Nullable IndexDdl indexes) {}

    Outcome run(Request request, Answer answer) {
        Statement statement = request.sql().statement();
        if (statement instanceof Statement.Lock lock) {
            return lock(request, lock);
        }
        PlanningContext context = schema.refresh();
        if (statement instanceof Statement.Unparsed unparsed) {
            return runUnparsed(request, unparsed, context, answer);
        }
        Optional<ViewRefresh> refresh = ViewRefresh.of(request.sql().text(), statement, ddlContext(context));
        if (refresh.isPresent()) {
            return fill(request, refresh.get());
        }
        placements().before(lookingUp(CodeLookups.of(request.sql().text(), statement, ddlContext(context))));
        TableChange tables = TableChange.read(request.sql().text(), ddlContext(schema.context()));
        placements().before(tables);
        DdlPlan plan = DdlPlanner.plan(request.sql().text(), statement, ddlContext(schema.context()));
        try {
            return plan.outsideTransaction() ? runOutsideTransaction(request, plan) : run(request, plan, tables);
        } catch (SqlError e) {
            throw plan.home().equals(request.sql().text()) ? e : e.withoutPosition();
        }
    }

    private Outcome fill(Request request, ViewRefresh refresh) {
        MaterializedViews.Ddl ddl = plan -> run(request, plan, lookingUp(List.of()));
        refresh.creation()
                .map(sql -> DdlPlanner.plan(sql, Parser.parse(sql), ddlContext(schema.context())))
                .ifPresent(ddl::run);
        return new MaterializedViews(transaction, settings, schema, executor, ddl).run(request, refresh);
    }

    private static TableChange lookingUp(List<TableName> tables) {
        return new TableChange(false, false, tables, List.of(), Optional.empty(), Optional.empty());
    }

    private DdlContext ddlContext(PlanningContext context) {
        NodeAddress home = cluster.state().home().address();
        return new DdlContext(
                context.schema(),
                context.layout(),
                context.searchPath(),
                home.database(),
                home.user(),
                () -> Quoting.literal(transaction.now(transaction.home())) + "::pg_catalog.timestamptz");
    }

    private Placements placements() {
        return new Placements(sideEffects.indexes(), shared, settings, change);
    }

    private Outcome run(Request request, DdlPlan plan, TableChange tables) {
        boolean places = PlacementCalls.mayBeIn(request.sql().statement(), plan) && !isSelfContained(request, plan);
        if (places) {
            placements().expectRequests(plan.changesSchema());
        }
        boolean mayUseRows = request.sql().statement() instanceof Statement.Do
                || request.sql().statement() instanceof Statement.CreateTableAs;
        NodeConnection home;
        if (!mayUseRows || plan.others().isPresent()) {
            home = transaction.joinForSchema(transaction.home(), true);
        } else if (isSelfContained(request, plan)) {
            home = transaction.alone(transaction.home());
        } else {
            home = transaction.joinForRows(transaction.home(), true);
        }
        home.state().noteSequenceUse();
        List<NodeConnection> nodes = Lists.newArrayList(home);
        if (plan.others().isPresent()) {
            otherNodes(schema.context()).forEach(node -> nodes.add(transaction.joinForSchema(node, true)));
        }
        PlanningContext before = schema.context();
        Ran ran = sideEffects
                .ddlInCode()
                .around(
                        plan,
                        () -> needsLockRetry(request, plan)
                                ? withLockRetry(nodes, retry -> runOnEach(nodes, request, plan, retry::lockAhead))
                                : runOnEach(nodes, request, plan, () -> {}));
        sideEffects.after(plan.effects());
        if (ran.indexes != null) {
            ran.indexes.follow();
        }
        if (places) {
            placements().followRequests();
        }
        if (plan.changesSchema()) {
            placements().after(tables, before);
            List<TableName> earlier = CodeLookups.of(before.schema(), before.layout());
            CodeLookups.of(schema.context().schema(), schema.context().layout()).stream()
                    .filter(table -> !earlier.contains(table))
                    .forEach(placements()::makeLookup);
            sideEffects.afterWrites();
            CodeCheck.refuseNew(before, schema::refresh);
        }
        if (plan.fill().isPresent()) {
            Outcome filled = executor.select(request, plan.fill().get(), Formats.TEXT, Answer.DISCARD);
            return new Outcome.Done("SELECT " + ((Outcome.Done) filled).count());
        }
        return ran.outcome;
    }

    private Ran runOnEach(List<NodeConnection> nodes, Request request, DdlPlan plan, Runnable lockAhead) {
        NodeConnection home = nodes.get(0);
        if (plan.changesSchema()) {
            change.note();
            change.takeNextVersion(home);
        }
        if (!transaction.isAbsent()) {
            ownership.verify(Lists.transform(nodes, NodeConnection::node));
        }
        lockAhead.run();
        sideEffects.before(plan.effects());
        IndexDdl indexes = plan.changesSchema() ? new IndexDdl(sideEffects.indexes(), request.sql(), home) : null;
        List<Validation> validations =
                nodes.size() == 1 ? List.of() : Validations.of(request.sql().text(), ddlContext(schema.context()));
        ParentLending lending = new ParentLending(
                sideEffects.foreignKeys().calls(), schema.context().schema(), validations);
        return lending.around(() -> {
            Outcome outcome = runOn(home, request, plan, plan.home());
            for (NodeConnection other : nodes.subList(1, nodes.size())) {
                connections.notices().silence(other);
                runOn(other, request, plan, plan.others().orElseThrow());
            }
            return new Ran(outcome, indexes);
        });
    }

    /** In a savepoint, a new enum's added values could not be used before the commit. Neither step waits for a table. */
    private static boolean needsLockRetry(Request request, DdlPlan plan) {
        String command = request.sql().statement() instanceof Statement.Utility utility ? utility.command() : "";
        boolean definesEnum = command.equals("CREATE TYPE")
                || (command.equals("ALTER TYPE")
                        && ADD_VALUE.matcher(request.sql().text()).find());
        return (plan.others().isPresent() || command.equals("TRUNCATE")) && !definesEnum;
    }

    private <T> T withLockRetry(List<NodeConnection> nodes, Function<LockRetry, T> statement) {
        LockRetry retry =
                new LockRetry(shared, connections, nodes, settings.timeLimits().lock());
        return connections.nodes().size() == 1
                ? statement.apply(retry)
                : retry.run(() -> statement.apply(retry), ownership::forget);
    }

    /** A DO block can commit only if it runs in no transaction of ours. */
    private boolean isSelfContained(Request request, DdlPlan plan) {
        return transaction.isAlone(request) && plan.effects().has(Trait.TRANSACTION_CONTROL) && !plan.changesSchema();
    }

    private Outcome runOn(NodeConnection node, Request request, DdlPlan plan, String sql) {
        plan.before().forEach(node::run);
        if (plan.others().isEmpty() || !plan.effects().has(Trait.UNPINNED)) {
            // Where DDL for every node names the clock itself, it only defines code that will read it.
            sideEffects.pin(plan.effects(), node, request);
        }
        sideEffects.settings().before(request, plan.effects(), node);
        if (plan.changesSchema()) {
            // It may load a library, or define the settings that it names.
            settings.sync().reserve(node);
        }
        Supplier<Outcome> statement = () -> request.values().isEmpty()
                ? new Outcome.Done(node.run(sql))
                : executor.forward(request.part(sql), node, Answer.DISCARD);
        boolean blockOnHome = request.sql().statement() instanceof Statement.Do
                && plan.others().isEmpty();
        Outcome outcome = blockOnHome ? runBlock(plan.effects(), node, statement) : statement.get();
        plan.after().forEach(node::run);
        if (plan.changesSchema()) {
            node.run(NodeRules.REFRESH);
        }
        return outcome;
    }

    private Outcome runBlock(Effects effects, NodeConnection home, Supplier<Outcome> block) {
        return effects.isOpaque()
                ? new HomeTrial(schema.context(), home).run(block)
                : new BorrowedRows(sideEffects.indexes())
                        .during(
                                BorrowedRows.among(
                                        effects.reads(), schema.context().layout()),
                                block);
    }

    /** Such a statement is not atomic on one PostgreSQL either: a failed concurrent index stays behind, invalid. */
    private Outcome runOutsideTransaction(Request request, DdlPlan plan) {
        TransactionCommands.requireNoBlock(
                transaction,
                request,
                request.sql().statement() instanceof Statement.Utility utility ? utility.command() : "this statement");
        NodeConnection home = transaction.alone(transaction.home());
        if (!plan.changesSchema()) {
            return runNodeByNode(home, plan);
        }
        change.takeNextVersion(home);
        IndexDdl indexes = new IndexDdl(sideEffects.indexes(), request.sql(), home);
        return indexes.runConcurrent(cluster, () -> runNodeByNode(home, plan), () -> {
            transaction.joinForSchema(transaction.home(), true).run(ClusterSchema.CHANGE);
            change.note();
        });
    }

    private Outcome runNodeByNode(NodeConnection home, DdlPlan plan) {
        plan.before().forEach(home::run);
        String tag = home.run(plan.home());
        try {
            List<NodeConnection> others = plan.others().isEmpty()
                    ? List.of()
                    : otherNodes(schema.context()).stream()
                            .map(transaction::alone)
                            .toList();
            others.forEach(connections.notices()::silence);
            plan.before().forEach(sql -> NodeChannel.run(others, sql));
            plan.others().ifPresent(sql -> NodeChannel.run(others, sql));
        } catch (SqlError e) {
            throw e.with(
                    SqlError.HINT,
                    "It has succeeded on some nodes. If it creates an index, drop that with IF EXISTS and try again.");
        } finally {
            if (plan.changesSchema()) {
                home.run(ClusterSchema.CHANGE);
                change.publish();
            }
        }
        return new Outcome.Done(tag);
    }

    private static List<String> otherNodes(PlanningContext context) {
        List<String> nodes = context.layout().nodes();
        return nodes.subList(1, nodes.size());
    }

    private Outcome lock(Request request, Statement.Lock lock) {
        if (transaction.isAlone(request)) {
            throw TransactionCommands.outsideBlock("LOCK TABLE");
        }
        // LOCK takes no snapshot, and clients count on that, so the names are not looked up on a node.
        PlanningContext context = schema.peek();
        List<NodeConnection> nodes = Lists.newArrayList(transaction.joinHome());
        if (lock.tables().stream().anyMatch(table -> mayBeOffHome(table, context))) {
            otherNodes(context).forEach(node -> nodes.add(transaction.join(node)));
        }
        return withLockRetry(nodes, retry -> {
            nodes.forEach(node -> node.run(request.sql().text()));
            return new Outcome.Done("LOCK TABLE");
        });
    }

    private static boolean mayBeOffHome(FromItem.TableRef reference, PlanningContext context) {
        Optional<String> schema = reference.name().schema();
        return context.schema().tables().stream()
                .filter(table -> table.name().name().equals(reference.name().simple()))
                .filter(table ->
                        schema.isEmpty() || schema.get().equals(table.name().schema()))
                .anyMatch(table -> table.view().isPresent()
                        ? !table.temporary()
                        : !(context.layout().distribution(context.schema(), table) instanceof Distribution.Unsharded));
    }

    private Outcome runUnparsed(Request request, Statement.Unparsed unparsed, PlanningContext context, Answer answer) {
        // Nearly always this raises PostgreSQL's own syntax error.
        schema.describe(request.sql().text(), request.parameterTypes());
        Effects effects = CodeAnalysis.of(context.schema()).text(request.sql().text(), context.searchPath());
        if (effects.isOpaque()
                || effects.has(Trait.DDL)
                || !effects.distributed(context.layout()).isEmpty()) {
            throw ShardwrightException.refusal(
                    "the router cannot read this statement, which may concern several nodes: " + unparsed.problem(),
                    "Write it in the syntax of PostgreSQL 17 or earlier.");
        }
        ownership.verify(List.of(transaction.home()));
        NodeConnection home = transaction.joinForRows(transaction.home(), true);
        home.state().noteSequenceUse();
        sideEffects.before(effects);
        sideEffects.settings().before(request, effects, home);
        Outcome outcome = executor.forward(request, home, answer);
        sideEffects.after(effects);
        return outcome;
    }
}
