package io.shardwright.router.execute;

import static java.util.Objects.requireNonNull;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.node.NodeConnection;
import io.shardwright.router.node.Replies;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.plan.SqlText;
import io.shardwright.sql.plan.Step;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** One run of a plan's steps, in the client's transaction. */
final class PlanRun {
    /** A task with the rows that it sees of each earlier step. */
    private record Assignment(Step.Task task, IntFunction<Shipment> earlierRows) {}

    /**
     * Work that a plan which only reads can save.
     *
     * @param meaning if the nodes should keep its queries prepared, what is equal wherever their text means the same
     * @param commits whether it is all of a transaction, which can then end in the last step's own requests
     */
    record Shortcuts(@Nullable Object meaning, boolean commits) {
        static final Shortcuts NONE = new Shortcuts(null, false);
    }

    private final Transaction transaction;
    private final SchemaView schema;
    private final GatherBudget.Account budget;
    private final Request request;
    private final List<Step> steps;
    private final Consumer<NodeConnection> beforeUse;
    private final List<Shipment> gathered = new ArrayList<>();
    private Shortcuts shortcuts = Shortcuts.NONE;

    PlanRun(
            Transaction transaction,
            SchemaView schema,
            GatherBudget.Account budget,
            Request request,
            List<Step> steps,
            Consumer<NodeConnection> beforeUse) {
        this.beforeUse = beforeUse;
        this.transaction = transaction;
        this.schema = schema;
        this.budget = budget;
        this.request = request;
        this.steps = steps;
    }

    PlanRun taking(Shortcuts allowed) {
        shortcuts = allowed;
        return this;
    }

    /** How many rows each step but the last has given. */
    List<Integer> gatheredRows() {
        return gathered.stream().map(Shipment::rows).toList();
    }

    /** @param expected the columns that the client's statement has, which the last step must match; null if unknown */
    Outcome run(@Nullable Description expected, Formats formats, int maxRows, Answer answer) {
        int last = steps.size() - 1;
        int leading = 0;
        while (leading < last && isPlainRead(steps.get(leading))) {
            leading++;
        }
        if (leading > 0) {
            gather(steps.subList(0, leading));
        }
        for (int index = leading; index < last; index++) {
            gather(List.of(steps.get(index)));
        }

        Step step = steps.get(last);
        List<Field> columns = expected == null ? null : expected.columns();
        int hidden = CombinedRows.hiddenColumns(step.combine());
        List<NodeRows> nodes = start(
                statements(step),
                List.of(step),
                hidden == 0 || columns == null ? formats : formats.withHidden(columns.size(), hidden),
                maxRows,
                shortcuts.commits && maxRows == 0);
        if (columns != null) {
            nodes.forEach(node -> checkTypes(columns, node.columns(), hidden));
            answer.columns(formats.applyTo(columns));
        }
        return new CombinedRows(nodes, step.combine(), columns != null).resume(maxRows, answer);
    }

    private static boolean isPlainRead(Step step) {
        return step.access() != Step.Access.WRITE
                && step.tasks().stream()
                        .flatMap(task -> task.sql().parts().stream())
                        .noneMatch(SqlText.Rows.class::isInstance);
    }

    private static void checkTypes(List<Field> expected, List<Field> actual, int hidden) {
        boolean same = actual.size() == expected.size() + hidden;
        for (int i = 0; same && i < expected.size(); i++) {
            same = expected.get(i).type() == actual.get(i).type();
        }
        if (!same) {
            throw ShardwrightException.refusal(
                    "the statement's plan across nodes would change the types of its columns",
                    "Cast each computed column to its type, and check that the nodes have the same schema.");
        }
    }

    /** Runs steps at once, and keeps their rows. */
    private void gather(List<Step> together) {
        Map<String, GatherQuery> queries = new LinkedHashMap<>();
        Map<String, NodeStatement> statements = new LinkedHashMap<>();
        NodeCatalog home = schema.catalog(transaction.home());
        for (Step step : together) {
            List<Assignment> assignments = assign(step);
            NodeStatement sample =
                    statement(assignments.get(0)).append(assignments.get(0).task.sql());
            List<Field> columns = schema.describe(sample.sql(), sample.types()).columns();
            if (columns == null) {
                start(statements(step), together, Formats.TEXT, 0, false).forEach(NodeRows::finish);
                gathered.add(new Shipment(List.of()));
                return;
            }
            Shipment shipment = new Shipment(columns.stream()
                    .map(column -> new ShippedColumn(column, home, schema.textIsExact()))
                    .toList());
            for (Assignment assignment : assignments) {
                String node = assignment.task.node();
                note(assignment.task);
                statements.computeIfAbsent(node, name -> statement(assignment));
                queries.computeIfAbsent(node, name -> new GatherQuery())
                        .add(assignment.task.sql(), shipment, assignment.equals(assignments.get(0)));
            }
            gathered.add(shipment);
        }
        queries.forEach((node, query) -> statements.computeIfPresent(node, (name, empty) -> query.writeTo(empty)));
        for (NodeRows node : start(statements, together, Formats.BINARY, 0, false)) {
            GatherQuery query = queries.getOrDefault(node.node(), new GatherQuery());
            for (Row row = node.next(); row != null; row = node.next()) {
                budget.spend(query.accept(row, node.oids(), home));
            }
        }
    }

    private Map<String, NodeStatement> statements(Step step) {
        Map<String, NodeStatement> statements = new LinkedHashMap<>();
        for (Assignment assignment : assign(step)) {
            note(assignment.task);
            statements.put(assignment.task.node(), statement(assignment).append(assignment.task.sql()));
        }
        return statements;
    }

    private void note(Step.Task task) {
        budget.copy(task.sql().parts().stream()
                .mapToLong(
                        part -> part instanceof SqlText.Text text ? text.sql().length() : 0)
                .sum());
        transaction.tracer().sent(task.node(), task.sql());
    }

    private NodeStatement statement(Assignment assignment) {
        return new NodeStatement(request, assignment.earlierRows, () -> transaction.now(assignment.task.node()));
    }

    /** The tasks of a step that have anything to do. */
    private List<Assignment> assign(Step step) {
        Step.Partition partition = step.partition().orElse(null);
        if (partition == null) {
            return step.tasks().stream()
                    .map(task -> new Assignment(task, gathered::get))
                    .toList();
        }
        Map<String, Shipment> parts = gathered.get(partition.input())
                .split(schema.context().layout().group(partition.group()), partition.keyColumns());
        List<Assignment> assignments = new ArrayList<>();
        for (Step.Task task : step.tasks()) {
            Shipment part = parts.remove(task.node());
            if (part != null) {
                assignments.add(new Assignment(task, index -> index == partition.input() ? part : gathered.get(index)));
            }
        }
        if (!parts.isEmpty()) {
            throw new IllegalStateException("the plan has no task for the rows of " + parts.keySet());
        }
        return assignments.isEmpty() ? List.of(new Assignment(step.tasks().get(0), gathered::get)) : assignments;
    }

    /** Starts a statement on each node. Reads get snapshots in which every commit is whole. */
    private List<NodeRows> start(
            Map<String, NodeStatement> statements, List<Step> of, Formats formats, int batch, boolean commits) {
        Set<String> written = new HashSet<>();
        for (Step step : of) {
            if (step.access() != Step.Access.READ) {
                step.tasks().forEach(task -> written.add(task.node()));
            }
        }
        // Looking up OIDs may use the connections, so it comes before anything is queued on them.
        statements.keySet().forEach(schema::oids);
        List<NodeRows> nodes = new ArrayList<>();
        List<Runnable> starts = new ArrayList<>();
        statements.forEach((name, statement) -> {
            NodeConnection connection = transaction.joinForRows(name, written.contains(name));
            beforeUse.accept(connection);
            NodeRows node = new NodeRows(connection, schema.oids(name), batch, nodes);
            Object meaning = shortcuts.meaning;
            if (meaning != null && statement.values().size() == request.values().size()) {
                node.prepare(statement, meaning);
            } else {
                node.parse(statement);
            }
            nodes.add(node);
            starts.add(() -> node.start(statement, formats, commits));
        });
        Runnable bind = () -> {
            starts.forEach(Runnable::run);
            nodes.forEach(NodeRows::awaitStart);
        };
        Map<NodeConnection, NodeRows> unlocked = new LinkedHashMap<>();
        nodes.forEach(node -> unlocked.put(node.connection(), node));
        if (nodes.size() > 1) {
            // DDL locks a table node by node. Waiting at the first node, with no lock on the rest, is no deadlock.
            NodeConnection first = transaction.join(
                    schema.context().layout().inOrder(statements.keySet()).get(0));
            requireNonNull(unlocked.remove(first)).requestLocks();
            first.finish();
        }
        if (of.get(0).access() != Step.Access.WRITE && transaction.needsSnapshots(nodes.size())) {
            // No wait for a table's lock may happen while the gates hold up every commit.
            Replies.gather(
                    unlocked.keySet(),
                    node -> requireNonNull(unlocked.get(node)).requestLocks(),
                    NodeConnection::finish);
            transaction.takeSnapshots(List.copyOf(statements.keySet()), bind);
        } else {
            bind.run();
        }
        return nodes;
    }
}
