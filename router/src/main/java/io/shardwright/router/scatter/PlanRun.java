package io.shardwright.router.scatter;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyValue;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.NodeCatalog;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.SqlText;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Routing;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One run of a plan's steps, in the client's transaction. All steps that read tables are bound first, in one snapshot.
 * Then the steps run in their order.
 */
public final class PlanRun {
    /**
     * Work that a plan which only reads can save.
     *
     * @param meaning if the nodes should keep its queries prepared, what is equal wherever their text means the same
     * @param commits whether it is all of a transaction, which can then end in the last step's own requests
     */
    public record Shortcuts(@Nullable Object meaning, boolean commits) {
        static final Shortcuts NONE = new Shortcuts(null, false);
    }

    /** What the router knows of where rows are by their ids. */
    public interface Locations {
        /** The node on which a new child row belongs, for each of these references to a parent. */
        List<String> nodesOfChildren(IdColumns parent, List<List<KeyValue>> references);

        /** Is told each row of the answer, if that comes from the node which has it. */
        void seen(String node, Row row);
    }

    private final Transaction transaction;
    private final Locations locations;
    private final SchemaView schema;
    private final GatherBudget.Account budget;
    private final Request request;
    private final List<Step> steps;
    private final Consumer<NodeConnection> beforeUse;
    private final StepRows rows;
    private final MovedRows moved = new MovedRows();
    private final List<Integer> counts = new ArrayList<>();
    private final List<NodeRows> portals = new ArrayList<>();
    private Shortcuts shortcuts = Shortcuts.NONE;

    public PlanRun(
            Transaction transaction,
            SchemaView schema,
            GatherBudget.Account budget,
            Request request,
            List<Step> steps,
            Locations locations,
            Consumer<NodeConnection> beforeUse) {
        this.locations = locations;
        this.beforeUse = beforeUse;
        this.transaction = transaction;
        this.schema = schema;
        this.budget = budget;
        this.request = request;
        this.steps = steps;
        this.rows = new StepRows(transaction, schema, steps, this::statement, locations);
    }

    public PlanRun taking(Shortcuts allowed) {
        shortcuts = allowed;
        return this;
    }

    /** How many rows each step but the last has given. */
    public List<Integer> gatheredRows() {
        return counts;
    }

    /** @param expected the columns that the client's statement has, which the last step must match; null if unknown */
    public Outcome run(@Nullable Description expected, Formats formats, int maxRows, Answer answer) {
        int last = steps.size() - 1;
        Step step = steps.get(last);
        List<Field> columns = expected == null ? null : expected.columns();
        int hidden = CombinedRows.hiddenColumns(step.combine());
        Formats wanted = hidden == 0 || columns == null ? formats : formats.withHidden(columns.size(), hidden);

        CommonBind snapshot = new CommonBind(transaction, schema.context().layout());
        List<Runnable> earlier = prepareAllButLast(snapshot);
        List<NodeRows> bound =
                (isPlainRead(step) && last == 0) || step.concurrency().sharesSnapshot()
                        ? bindAhead(snapshot, open(last, statements(last, true), wanted, maxRows))
                        : List.of();
        for (int index = 0; index <= last; index++) {
            prepareLocks(snapshot, index);
        }
        snapshot.run(steps.stream()
                .allMatch(each ->
                        each.access() == Step.Access.READ && !each.concurrency().sharesSnapshot()));
        earlier.forEach(Runnable::run);

        List<NodeRows> nodes = bound.isEmpty() ? open(last, statements(last, false), wanted, maxRows) : bound;
        if (shortcuts.commits && maxRows == 0) {
            nodes.forEach(NodeRows::thenCommit);
        }
        start(last, nodes);
        if (columns != null
                && (step.access() == Step.Access.WRITE || step.inputs().isEmpty() || nodes.size() > 1)) {
            nodes.forEach(node -> node.watch(row -> locations.seen(node.node(), row)));
        }
        if (columns != null) {
            nodes.forEach(node -> checkTypes(columns, node.columns(), hidden));
            answer.columns(formats.applyTo(columns));
        }
        return new CombinedRows(nodes, step.combine(), columns != null, () -> finish(nodes)).resume(maxRows, answer);
    }

    private void finish(List<NodeRows> nodes) {
        nodes.forEach(node -> moved.check(steps.size() - 1, node.node(), node.count()));
        if (!shortcuts.commits) {
            portals.forEach(NodeRows::close);
            rows.close();
        }
    }

    private static boolean isPlainRead(Step step) {
        return step.access() == Step.Access.READ
                && step.combine() instanceof Combine.Merge
                && step.inputs().isEmpty();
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

    /** Gives what runs the steps, once those that share the snapshot have it. The leading reads run as one query. */
    private List<Runnable> prepareAllButLast(CommonBind snapshot) {
        int last = steps.size() - 1;
        int leading = 0;
        while (leading < last && isPlainRead(steps.get(leading))) {
            leading++;
        }
        List<Runnable> runs = new ArrayList<>();
        if (leading > 0) {
            runs.add(gather(0, leading, snapshot));
        }
        for (int each = leading; each < last; each++) {
            int index = each;
            Step step = steps.get(index);
            if (step.combine() instanceof Combine.LockInOrder rule) {
                runs.add(lockInOrder(index, rule, snapshot));
            } else if (step.combine() instanceof Combine.Keep) {
                runs.add(keep(index, snapshot));
            } else if (step.combine() instanceof Combine.OnDemand) {
                runs.add(offer(index, snapshot));
            } else if (step.concurrency().sharesSnapshot()) {
                runs.add(gather(index, index + 1, snapshot));
            } else {
                runs.add(() -> gather(index, index + 1, null).run());
            }
        }
        return runs;
    }

    /** Adds what a step that locks or writes rows needs ahead of time. */
    private void prepareLocks(CommonBind snapshot, int index) {
        Step step = steps.get(index);
        Optional<SqlText> check = step.concurrency().movedRows().filter(any -> transaction.isReadCommitted());
        if (check.isPresent()) {
            moved.add(index, portals(snapshot, index, Formats.TEXT, statement -> statement.append(check.get())));
        }
        if (step.access() == Step.Access.WRITE
                && step.inputs().stream().anyMatch(input -> steps.get(input).combine() instanceof Combine.Keep)) {
            Map<String, NodeStatement> samples =
                    byNode(step.tasks(), task -> rows.sample(task.node()).append(task.sql()));
            open(index, samples, Formats.TEXT, 0).forEach(snapshot::lockTablesOf);
        }
    }

    /**
     * Gives what runs some steps at once, and keeps their rows in the router.
     *
     * @param snapshot null if their inputs are at hand, and they need no snapshot of the statement's
     */
    private Runnable gather(int from, int to, @Nullable CommonBind snapshot) {
        Map<String, GatherQuery> queries = new LinkedHashMap<>();
        Map<String, NodeStatement> statements = new LinkedHashMap<>();
        if (rows.columns(from) == null) {
            statements.putAll(statements(from, false));
        } else {
            for (int index = from; index < to; index++) {
                List<Step.Task> tasks = tasks(index, snapshot != null);
                for (Step.Task task : tasks) {
                    queries.computeIfAbsent(task.node(), name -> new GatherQuery())
                            .add(task.sql(), rows.of(index), task.equals(tasks.get(0)));
                }
            }
            queries.forEach(
                    (node, query) -> statements.put(node, query.writeTo(statement(from, node, snapshot != null))));
        }
        List<NodeRows> nodes = open(from, statements, Formats.BINARY, 0);
        if (snapshot != null) {
            bindAhead(snapshot, nodes);
        }
        NodeCatalog home = schema.catalog(transaction.home());
        return () -> {
            start(from, nodes);
            for (NodeRows node : nodes) {
                GatherQuery query = queries.getOrDefault(node.node(), new GatherQuery());
                int before = rows.of(from).rows();
                for (Row row = node.next(); row != null; row = node.next()) {
                    budget.spend(query.accept(row, node.oids(), home));
                }
                node.close();
                moved.check(from, node.node(), rows.of(from).rows() - before);
            }
            for (int index = from; index < to; index++) {
                rows.gathered(index);
                counts.add(rows.of(index).rows());
            }
        };
    }

    /** Gives what runs a step whose rows stay on their nodes. If it locks them, the nodes take turns. */
    private Runnable keep(int index, CommonBind snapshot) {
        List<NodeRows> nodes = packedPortals(snapshot, index, rows.of(index));
        return () -> {
            long count = 0;
            for (NodeRows node : nodes) {
                rows.supply(index, node.connection());
                rows.keep(index, node);
                if (steps.get(index).access() != Step.Access.READ) {
                    long found = rows.fill(index, node.connection());
                    moved.check(index, node.node(), found);
                    count += found;
                }
            }
            counts.add(Ints.saturatedCast(count));
        };
    }

    private Runnable offer(int index, CommonBind snapshot) {
        SqlText sql = tasks(index, true).get(0).sql();
        List<NodeRows> nodes = portals(snapshot, index, Formats.TEXT, statement -> statement.append(sql));
        return () -> {
            Map<String, Shipment> names = new HashMap<>();
            for (NodeRows node : nodes) {
                rows.supply(index, node.connection());
                names.computeIfAbsent(
                                node.node(), name -> new Shipment(rows.of(index).columns()))
                        .add(Row.ofText(node.portal()), 0);
            }
            rows.setByNode(index, node -> requireNonNull(names.get(node)));
            counts.add(0);
        };
    }

    private Runnable lockInOrder(int index, Combine.LockInOrder rule, CommonBind snapshot) {
        Shipment sortKeys = rows.describe(index);
        rows.probe(index, sortKeys);
        List<NodeRows> candidates = packedPortals(snapshot, index, sortKeys);
        List<NodeRows> locks =
                portals(snapshot, index, Formats.BINARY, statement -> OrderedLocks.lockQuery(statement, rule));
        return () -> {
            List<OrderedLocks.Portals> nodes = new ArrayList<>();
            for (NodeRows node : candidates) {
                rows.supply(index, node.connection());
                nodes.add(new OrderedLocks.Portals(
                        node, locks.get(nodes.size()), () -> moved.check(index, node.node(), 0)));
            }
            NodeRows any = candidates.get(0);
            Function<String, Shipment> locked = new OrderedLocks(
                            rule,
                            nodes,
                            sortKeys,
                            budget,
                            writer -> new NodeRows(
                                    any.connection(),
                                    any.oids(),
                                    writer.apply(statement(index, any.node(), false)),
                                    Formats.TEXT,
                                    0,
                                    List.of()))
                    .run(rows.of(index));
            rows.setByNode(index, locked);
            counts.add(candidates.stream()
                    .mapToInt(node -> locked.apply(node.node()).rows() / 2)
                    .sum());
        };
    }

    /** Portals for a step's own SQL, with each value in the type that a shipment carries it in. */
    private List<NodeRows> packedPortals(CommonBind snapshot, int index, Shipment shape) {
        SqlText sql = tasks(index, true).get(0).sql();
        return portals(
                snapshot,
                index,
                Formats.BINARY,
                statement -> statement.append(shape.packing() + "(").append(sql).append("\n) AS r" + shape.aliases()));
    }

    /** The same query on each of a step's nodes, in the statement's snapshot. It need not be read to its end. */
    private List<NodeRows> portals(
            CommonBind snapshot, int index, Formats formats, UnaryOperator<NodeStatement> query) {
        Map<String, NodeStatement> statements =
                byNode(steps.get(index).tasks(), task -> query.apply(statement(index, task.node(), true)));
        List<NodeRows> nodes = bindAhead(snapshot, open(index, statements, formats, 0));
        portals.addAll(nodes);
        return nodes;
    }

    private static List<NodeRows> bindAhead(CommonBind snapshot, List<NodeRows> nodes) {
        nodes.forEach(snapshot::add);
        return nodes;
    }

    /** @param ahead whether the steps before it have yet to run */
    private List<Step.Task> tasks(int index, boolean ahead) {
        List<Step.Task> tasks = ahead ? steps.get(index).tasks() : rows.tasksWithRows(index);
        for (Step.Task task : tasks) {
            budget.copy(task.sql().parts().stream()
                    .mapToLong(part ->
                            part instanceof SqlText.Text text ? text.sql().length() : 0)
                    .sum());
            transaction.tracer().sent(task.node(), task.sql());
        }
        return tasks;
    }

    private Map<String, NodeStatement> statements(int index, boolean ahead) {
        return byNode(
                tasks(index, ahead),
                task -> statement(index, task.node(), ahead).append(task.sql()));
    }

    private static Map<String, NodeStatement> byNode(List<Step.Task> tasks, Function<Step.Task, NodeStatement> writer) {
        Map<String, NodeStatement> statements = new LinkedHashMap<>();
        tasks.forEach(task -> statements.put(task.node(), writer.apply(task)));
        return statements;
    }

    private NodeStatement statement(int index, String node, boolean ahead) {
        return statement(node, ahead ? rows.awaitedBy(index) : rows.seenBy(index, node));
    }

    private NodeStatement statement(String node, IntFunction<Shipment> earlierRows) {
        return new NodeStatement(request, earlierRows, () -> transaction.now(node));
    }

    /** Joins the statements' nodes, and sends nothing yet. */
    private List<NodeRows> open(int index, Map<String, NodeStatement> statements, Formats formats, int batch) {
        // Looking up OIDs may use the connections, so it comes before anything is queued on them.
        statements.keySet().forEach(schema::oids);
        List<NodeRows> nodes = new ArrayList<>();
        statements.forEach((name, statement) -> {
            NodeConnection connection =
                    transaction.joinForRows(name, steps.get(index).access() != Step.Access.READ);
            beforeUse.accept(connection);
            NodeRows node = new NodeRows(connection, schema.oids(name), statement, formats, batch, nodes);
            Object meaning = shortcuts.meaning;
            if (meaning != null && statement.values().size() == request.values().size()) {
                node.keepPrepared(meaning);
            }
            nodes.add(node);
        });
        return nodes;
    }

    private void start(int index, List<NodeRows> nodes) {
        Step step = steps.get(index);
        Step.Turns turns = step.concurrency().turns();
        if (step.concurrency().sharesSnapshot()) {
            nodes.forEach(node -> rows.supply(index, node.connection()));
        }
        // A query locks as its rows are fetched, and each node's are fetched after the last one's.
        if (turns != Step.Turns.BY_NODE || !step.concurrency().sharesSnapshot()) {
            Routing routing = step.access() == Step.Access.WRITE ? schema.routing(request.sql()) : null;
            boolean draws = routing != null && routing.has(Effect.USES_SEQUENCES);
            WriteTurns.start(nodes, turns, draws ? transaction.home() : null);
        }
    }
}
