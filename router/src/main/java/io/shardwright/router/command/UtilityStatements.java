package io.shardwright.router.command;

import com.google.common.collect.Lists;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.metadata.NodeRules;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.ddl.IndexDdl;
import io.shardwright.router.ddl.LockTrial;
import io.shardwright.router.execute.SessionParts;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Sql;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.ddl.DdlContext;
import io.shardwright.sql.ddl.DdlPlan;
import io.shardwright.sql.ddl.DdlPlanner;
import io.shardwright.sql.design.CodeCheck;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.prune.PlanningContext;
import io.shardwright.sql.syntax.FromItem;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** DDL, LOCK, DO, maintenance, and whatever the parser does not know. What goes to all nodes goes to home first. */
public final class UtilityStatements {
    private static final Pattern ADD_VALUE = Pattern.compile("\\badd\\s+value\\b", Pattern.CASE_INSENSITIVE);

    private record Ran(Outcome outcome, @Nullable IndexDdl indexes) {}

    private final SessionParts parts;
    private final Transaction transaction;
    private boolean changedSchema;

    public UtilityStatements(SessionParts parts) {
        this.parts = parts;
        this.transaction = parts.transaction();
    }

    public Outcome run(Request request, Answer answer) {
        Statement statement = request.sql().statement();
        if (statement instanceof Statement.Lock lock) {
            return lock(request, lock);
        }
        PlanningContext context = parts.schema().refresh();
        if (statement instanceof Statement.Unparsed unparsed) {
            return runUnparsed(request, unparsed, context, answer);
        }
        NodeAddress home = parts.services().cluster().state().home().address();
        DdlPlan plan = DdlPlanner.plan(
                request.sql().text(),
                statement,
                new DdlContext(
                        context.schema(),
                        context.layout(),
                        context.searchPath(),
                        home.database(),
                        home.user(),
                        () -> Quoting.literal(transaction.now(transaction.home())) + "::pg_catalog.timestamptz"));
        try {
            return plan.outsideTransaction() ? runOutsideTransaction(request, plan) : run(request, plan);
        } catch (SqlError e) {
            throw plan.home().equals(request.sql().text()) ? e : e.withoutPosition();
        }
    }

    private Outcome run(Request request, DdlPlan plan) {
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
        home.residue().sequences = true;
        List<NodeConnection> nodes = Lists.newArrayList(home);
        if (plan.others().isPresent()) {
            otherNodes(parts.schema().context()).forEach(node -> nodes.add(transaction.joinForSchema(node, true)));
        }
        PlanningContext before = parts.schema().context();
        Ran ran = parts.sideEffects()
                .ddlInCode()
                .around(
                        plan,
                        () -> needsTrial(request, plan)
                                ? onTrial(nodes, trial -> runOnEach(nodes, request, plan, trial::lockAhead))
                                : runOnEach(nodes, request, plan, () -> {}));
        parts.sideEffects().after(plan.effects());
        if (ran.indexes != null) {
            ran.indexes.follow();
        }
        if (plan.changesSchema()) {
            CodeCheck.refuseNew(before, parts.schema()::refresh);
        }
        if (plan.fill().isPresent()) {
            Outcome filled = parts.select(request, plan.fill().get(), Formats.TEXT, Answer.DISCARD);
            return new Outcome.Done("SELECT " + ((Outcome.Done) filled).count());
        }
        return ran.outcome;
    }

    private Ran runOnEach(List<NodeConnection> nodes, Request request, DdlPlan plan, Runnable lockAhead) {
        NodeConnection home = nodes.get(0);
        if (plan.changesSchema()) {
            changedSchema = true;
            parts.schema().changedEverywhere();
            beginChange(home);
        }
        if (!transaction.isAbsent()) {
            parts.admission().admit(Lists.transform(nodes, NodeConnection::node));
        }
        lockAhead.run();
        parts.sideEffects().before(plan.effects());
        IndexDdl indexes = plan.changesSchema() ? parts.sideEffects().beforeDdl(request.sql(), home) : null;
        Outcome outcome = runOn(home, request, plan, plan.home());
        for (NodeConnection other : nodes.subList(1, nodes.size())) {
            parts.connections().silence(other);
            runOn(other, request, plan, plan.others().orElseThrow());
        }
        return new Ran(outcome, indexes);
    }

    /** In a savepoint, a new enum's added values could not be used before the commit. Neither step waits for a table. */
    private static boolean needsTrial(Request request, DdlPlan plan) {
        String command = request.sql().statement() instanceof Statement.Utility utility ? utility.command() : "";
        boolean definesEnum = command.equals("CREATE TYPE")
                || (command.equals("ALTER TYPE")
                        && ADD_VALUE.matcher(request.sql().text()).find());
        return (plan.others().isPresent() || command.equals("TRUNCATE")) && !definesEnum;
    }

    private <T> T onTrial(List<NodeConnection> nodes, Function<LockTrial, T> statement) {
        LockTrial trial = new LockTrial(
                parts.services().pools(),
                parts.services().schema(),
                parts.connections(),
                nodes,
                parts.settings().timeLimits().lock());
        return parts.connections().nodes().size() == 1
                ? statement.apply(trial)
                : trial.run(() -> statement.apply(trial), parts.admission()::forget);
    }

    /** It waits for other schema changes, which may make the statement's plan wrong. */
    private void beginChange(NodeConnection home) {
        parts.admission()
                .requireNextVersion(
                        Long.parseLong(home.select(ClusterSchema.CHANGE).get(0).string(0)));
    }

    /** A DO block can commit only if it runs in no transaction of ours. */
    private boolean isSelfContained(Request request, DdlPlan plan) {
        return parts.isAlone(request) && plan.effects().has(Trait.TRANSACTION_CONTROL) && !plan.changesSchema();
    }

    private Outcome runOn(NodeConnection node, Request request, DdlPlan plan, String sql) {
        plan.before().forEach(node::run);
        if (plan.others().isEmpty() || !plan.effects().has(Trait.UNPINNED)) {
            // Where DDL for every node names the clock itself, it only defines code that will read it.
            parts.sideEffects().pin(plan.effects(), node, request);
        }
        parts.sideEffects().settings().before(request, plan.effects(), node);
        if (plan.changesSchema()) {
            // It may load a library, or define the settings that it names.
            parts.settings().reserve(node);
        }
        Outcome outcome = request.values().isEmpty()
                ? new Outcome.Done(node.run(sql))
                : parts.executor().forward(new Request(Sql.of(sql), request.binding(), 0, false), node, Answer.DISCARD);
        plan.after().forEach(node::run);
        if (plan.changesSchema()) {
            node.run(NodeRules.REFRESH);
        }
        return outcome;
    }

    /** Such a statement is not atomic on one PostgreSQL either: a failed concurrent index stays behind, invalid. */
    private Outcome runOutsideTransaction(Request request, DdlPlan plan) {
        if (!transaction.isAbsent() || (!request.last() && request.binding() == null)) {
            throw TransactionCommands.insideBlock(
                    request.sql().statement() instanceof Statement.Utility utility
                            ? utility.command()
                            : "this statement");
        }
        NodeConnection home = transaction.alone(transaction.home());
        if (plan.changesSchema()) {
            beginChange(home);
        }
        return plan.changesSchema()
                ? parts.sideEffects()
                        .beforeDdl(request.sql(), home)
                        .runConcurrent(parts.services().cluster(), () -> runNodeByNode(home, plan), () -> {
                            changedSchema = true;
                            transaction.joinForSchema(transaction.home(), true).run(ClusterSchema.CHANGE);
                            parts.schema().changedEverywhere();
                        })
                : runNodeByNode(home, plan);
    }

    private Outcome runNodeByNode(NodeConnection home, DdlPlan plan) {
        plan.before().forEach(home::run);
        String tag = home.run(plan.home());
        try {
            List<NodeConnection> others = new ArrayList<>();
            plan.others()
                    .ifPresent(sql ->
                            otherNodes(parts.schema().context()).forEach(node -> others.add(transaction.alone(node))));
            others.forEach(parts.connections()::silence);
            plan.before().forEach(sql -> NodeChannel.run(others, sql));
            plan.others().ifPresent(sql -> NodeChannel.run(others, sql));
        } catch (SqlError e) {
            throw e.with(
                    SqlError.HINT,
                    "It has succeeded on some nodes. If it creates an index, drop that with IF EXISTS and try again.");
        } finally {
            if (plan.changesSchema()) {
                home.run(ClusterSchema.CHANGE);
                publish();
            }
        }
        return new Outcome.Done(tag);
    }

    private static List<String> otherNodes(PlanningContext context) {
        List<String> nodes = context.layout().nodes();
        return nodes.subList(1, nodes.size());
    }

    /** Precedes every commit. If it throws, the transaction has been rolled back. */
    public void committing() {
        try {
            changedSchema |= parts.sideEffects().ddlInCode().committing();
            if (changedSchema) {
                parts.admission().beforeSchemaCommit();
            }
        } catch (RuntimeException e) {
            transaction.rollBack();
            throw e;
        }
    }

    /** Lets no client of any router plan with the old schema once this one has been told of its commit. */
    public void ended(boolean committed) {
        boolean changed = changedSchema;
        changedSchema = false;
        parts.sideEffects().ddlInCode().ended();
        if (changed && committed) {
            publish();
        }
    }

    private void publish() {
        parts.services().schema().expectChange();
        parts.services().membership().announce();
    }

    private Outcome lock(Request request, Statement.Lock lock) {
        if (parts.isAlone(request)) {
            throw TransactionCommands.outsideBlock("LOCK TABLE");
        }
        // LOCK takes no snapshot, and clients count on that, so the names are not looked up on a node.
        PlanningContext context = parts.schema().peek();
        List<NodeConnection> nodes = Lists.newArrayList(parts.joinHome());
        if (lock.tables().stream().anyMatch(table -> mayBeOffHome(table, context))) {
            otherNodes(context).forEach(node -> nodes.add(transaction.join(node)));
        }
        return onTrial(nodes, trial -> {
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
        parts.schema().describe(request.sql().text(), request.parameterTypes());
        Effects effects = CodeAnalysis.of(context.schema()).text(request.sql().text(), context.searchPath());
        if (effects.isOpaque()
                || effects.has(Trait.DDL)
                || !effects.distributed(context.layout()).isEmpty()) {
            throw ShardwrightException.refusal(
                    "the router cannot read this statement, which may concern several nodes: " + unparsed.problem(),
                    "Write it in the syntax of PostgreSQL 17 or earlier.");
        }
        parts.admission().admit(List.of(transaction.home()));
        NodeConnection home = transaction.joinForRows(transaction.home(), true);
        home.residue().sequences = true;
        parts.sideEffects().before(effects);
        parts.sideEffects().settings().before(request, effects, home);
        Outcome outcome = parts.executor().forward(request, home, answer);
        parts.sideEffects().after(effects);
        return outcome;
    }
}
