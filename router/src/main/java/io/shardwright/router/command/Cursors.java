package io.shardwright.router.command;

import static java.util.Objects.requireNonNull;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.execute.IdRoutes;
import io.shardwright.router.locate.RowGuard;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.syntax.SessionCommand;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * DECLARE, FETCH, MOVE and CLOSE. A cursor is always PostgreSQL's own: on the one node that has its rows, on each of
 * several nodes whose rows need only be read in turn, or else on the home node over gathered rows.
 */
public final class Cursors {
    private final Transaction transaction;
    private final Connections connections;
    private final SchemaView schema;
    private final OwnershipCheck ownership;
    private final Executor executor;

    /** The cursors that this transaction has declared. */
    private final Map<String, DistributedCursor> cursors = new HashMap<>();

    public Cursors(
            Transaction transaction,
            Connections connections,
            SchemaView schema,
            OwnershipCheck ownership,
            Executor executor) {
        this.transaction = transaction;
        this.connections = connections;
        this.schema = schema;
        this.ownership = ownership;
        this.executor = executor;
    }

    Outcome declare(Request request, SessionCommand.Declare declare) {
        if (!declare.hold() && transaction.isAlone(request)) {
            throw TransactionCommands.outsideBlock("DECLARE CURSOR");
        }
        checkUnused(declare.name());
        String head = request.sql().text().substring(0, declare.query().span().start());
        Request query = executor.inner(request, request.sql().text(declare.query()), Formats.TEXT);
        Route route = executor.routeForLater(query);
        String node = route.node();
        if (declare.hold()) {
            connections.keepHome();
        }
        Declaration declaration = new Declaration(request, declare, head);
        List<String> nodes = node == null ? executor.byId().tryRun(route, declaration) : null;
        if (node != null && declaration.forwardsTo(node)) {
            nodes = List.of(node);
            executor.forward(route, node, request, Answer.DISCARD);
        } else if (nodes == null) {
            nodes = declaration.run(route, executor.plan(route));
        }
        cursors.put(declare.name(), new DistributedCursor(transaction, executor, nodes));
        return new Outcome.Done("DECLARE CURSOR");
    }

    /** The ways to run one DECLARE. Each gives the nodes that then have the cursor. */
    private final class Declaration implements IdRoutes.Runner<List<String>> {
        private final Request request;
        private final SessionCommand.Declare declare;
        private final String head;

        Declaration(Request request, SessionCommand.Declare declare, String head) {
            this.request = request;
            this.declare = declare;
            this.head = head;
        }

        @Override
        public boolean forwardsTo(String node) {
            return !declare.hold() || node.equals(transaction.home());
        }

        @Override
        public @Nullable List<String> forward(Route route, String node, RowGuard guard) {
            // Within a transaction, the cursor can be closed before a commit has filled it.
            NodeConnection connection = transaction.joinForSchema(node, false);
            executor.forward(route, node, request.withAllRows(), guard, Answer.DISCARD);
            if (guard.wereKept()) {
                return List.of(node);
            }
            connection.run("CLOSE " + Quoting.identifier(declare.name()));
            return null;
        }

        @Override
        public List<String> run(Route route, Plan plan) {
            List<Step> steps = executor.resolve(route, plan);
            if (!declare.hold() && !Boolean.TRUE.equals(declare.scroll()) && CursorPlans.canStayOnNodes(steps)) {
                return executor.accessing(route, () -> declareOnEach(route, declare.name(), head, steps.get(0)));
            }
            List<Field> columns = requireNonNull(route.request().columns());
            executor.runSilently(route, CursorPlans.declareOnHome(head, steps, columns, transaction.home()));
            return List.of(transaction.home());
        }
    }

    private List<String> declareOnEach(Route route, String name, String head, Step step) {
        List<String> nodes = step.tasks().stream().map(Step.Task::node).toList();
        ownership.verify(nodes);
        Set<String> declared = new HashSet<>();
        Runnable declare = () -> step.tasks().forEach(task -> {
            if (!declared.add(task.node())) {
                transaction.join(task.node()).run("CLOSE " + Quoting.identifier(name));
            }
            executor.forward(route, task.node(), route.request().part(head + CursorPlans.text(task)), Answer.DISCARD);
        });
        nodes.forEach(node -> transaction.joinForRows(node, route.writes()));
        if (transaction.snapshots().areNeeded(nodes.size())) {
            try {
                transaction.snapshots().take(nodes, declare);
            } catch (IdRoutes.Moved e) {
                declared.forEach(node -> transaction.join(node).run("CLOSE " + Quoting.identifier(name)));
                throw e;
            }
        } else {
            declare.run();
        }
        return nodes;
    }

    /** A rollback to a savepoint may have closed the cursor that had this name, so its node is asked. */
    private void checkUnused(String name) {
        DistributedCursor known = cursors.get(name);
        if (known != null
                && !transaction
                        .join(known.nodes().get(0))
                        .select("SELECT FROM pg_catalog.pg_cursors WHERE name = $1", Value.text(name))
                        .isEmpty()) {
            throw new ShardwrightException(SqlState.DUPLICATE_CURSOR, "cursor \"" + name + "\" already exists");
        }
    }

    Description describe(ClientStatement sql, SessionCommand.Fetch fetch) {
        return schema.describeOn(transaction.join(find(fetch.cursor()).nodes().get(0)), sql.text());
    }

    Outcome fetch(Request request, SessionCommand.Fetch fetch, Answer answer) {
        return find(fetch.cursor()).fetch(request, fetch, answer);
    }

    /** A cursor's columns, for a client that describes it as the portal that it is. */
    public List<Field> columns(String name) {
        transaction.requireNotFailed();
        NodeConnection node = transaction.join(find(name).nodes().get(0));
        node.describe(Frontend.PORTAL, name);
        node.sync();
        boolean binary = false;
        for (char type = node.next(); type != Backend.READY; type = node.next()) {
            binary |= type == Backend.ROW_DESCRIPTION
                    && Field.read(node.in()).stream().anyMatch(Field::binary);
        }
        List<Field> columns =
                schema.describeOn(node, "FETCH " + Quoting.identifier(name)).columns();
        return (binary ? Formats.BINARY : Formats.TEXT).applyTo(requireNonNull(columns));
    }

    /**
     * Executes a cursor as a portal, and gives how many rows it had.
     *
     * @param maxRows 0 for all
     */
    public long execute(String name, int maxRows, Answer answer) {
        transaction.requireNotFailed();
        ClientStatement sql =
                ClientStatement.of("FETCH " + (maxRows == 0 ? "ALL" : maxRows) + " FROM " + Quoting.identifier(name));
        return ((Outcome.Done) fetch(Request.simple(sql, false), (SessionCommand.Fetch) sql.statement(), answer))
                .count();
    }

    /** Closes a cursor as a portal, which is no error if there is none. */
    public void closeIfOpen(String name) {
        boolean mayBeOpen = cursors.containsKey(name) || connections.keepsHome();
        if (mayBeOpen && transaction.status() != Transaction.Status.FAILED) {
            for (String node : find(name).nodes()) {
                (transaction.isAbsent() ? transaction.alone(node) : transaction.join(node))
                        .close(Frontend.PORTAL, name);
            }
        }
    }

    Outcome close(Request request, SessionCommand.Close close) {
        Set<String> nodes = new HashSet<>();
        if (close.cursor() == null) {
            nodes.add(transaction.home());
            cursors.values().forEach(cursor -> nodes.addAll(cursor.nodes()));
        } else {
            nodes.addAll(find(close.cursor()).nodes());
        }
        String tag = "";
        for (String node : nodes) {
            tag = transaction.join(node).run(request.sql().text());
        }
        return new Outcome.Done(tag);
    }

    /** A cursor that this transaction did not declare is a held one, or was opened by a function. */
    private DistributedCursor find(String name) {
        DistributedCursor known = cursors.get(name);
        if (known != null) {
            return known;
        }
        String node = connections.keepsHome() ? transaction.home() : executor.lastNode();
        return new DistributedCursor(
                transaction, executor, List.of(transaction.isAbsent() ? transaction.home() : node));
    }

    public void ended() {
        cursors.clear();
    }
}
