package io.shardwright.router.scatter;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyValue;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.HomeOids;
import io.shardwright.router.schema.NodeCatalog;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Frontend;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Step;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a plan's steps, as later steps see them.
 *
 * <p>A step that shares the statement's snapshot is bound before its inputs exist, so it cannot take them as parameters.
 * It reads each from a cursor, which is declared on its node just before it runs.
 */
final class StepRows {
    /** A client's transaction can hold the cursors of several unfinished statements. */
    private static final AtomicLong RUNS = new AtomicLong();

    private final Transaction transaction;
    private final SchemaView schema;
    private final List<Step> steps;
    private final PlanRun.Locations parents;
    private final BiFunction<String, IntFunction<Shipment>, NodeStatement> statements;
    private final Map<Integer, Shipment> shipments = new HashMap<>();
    private final Map<Integer, Function<String, Shipment>> byNode = new HashMap<>();
    private final Map<Integer, Map<String, Shipment>> partitions = new HashMap<>();
    private final Set<Integer> probed = new HashSet<>();
    private final Set<Integer> assumed = new HashSet<>();
    private final List<Runnable> closings = new ArrayList<>();
    private long run;

    /** @param statements starts a statement for a node, given the rows of earlier steps */
    StepRows(
            Transaction transaction,
            SchemaView schema,
            List<Step> steps,
            BiFunction<String, IntFunction<Shipment>, NodeStatement> statements,
            PlanRun.Locations parents) {
        this.parents = parents;
        this.transaction = transaction;
        this.schema = schema;
        this.steps = steps;
        this.statements = statements;
    }

    /** Where a step's rows are collected. It has their columns even before the step has run. */
    Shipment of(int step) {
        Shipment shipment = shipments.get(step);
        if (shipment == null) {
            shipment = givesNames(step) ? empty(List.of(Field.text("name")), true) : describe(step);
            shipments.put(step, shipment);
        }
        return shipment;
    }

    /** An empty shipment for the rows of a step's SQL. */
    Shipment describe(int step) {
        List<Field> columns = columns(step);
        return empty(columns == null ? List.of() : columns, !isKept(step));
    }

    /** Null for a write without RETURNING. */
    @Nullable
    List<Field> columns(int step) {
        Step.Task task = steps.get(step).tasks().get(0);
        NodeStatement sample = sample(task.node()).append(task.sql());
        return schema.describe(sample.sql(), sample.types()).columns();
    }

    /** A statement that is only to be parsed or probed, whose inputs may have no rows yet. */
    NodeStatement sample(String node) {
        return statements.apply(node, input -> typed(input).inCursor(""));
    }

    private Shipment empty(List<Field> columns, boolean travels) {
        NodeCatalog home = schema.catalog(transaction.home());
        return new Shipment(columns.stream()
                .map(column -> travels
                        ? ShippedColumn.travelling(column, home, schema.textIsExact())
                        : ShippedColumn.staying(column, home))
                .toList());
    }

    /** As {@link #of}, with the columns' collations. */
    private Shipment typed(int step) {
        Shipment shipment = of(step);
        if (steps.get(step).access() == Step.Access.WRITE && !probed.contains(step)) {
            // A write cannot be probed without running it.
            assumed.add(step);
        } else if (probed.add(step) && !givesNames(step)) {
            probe(step, shipment);
        }
        return shipment;
    }

    /** Asks a node for the collations of the columns of a step's SQL, without running it. */
    void probe(int step, Shipment shipment) {
        if (shipment.columns().stream().noneMatch(ShippedColumn::isCollatable)) {
            return;
        }
        Step.Task task = steps.get(step).tasks().get(0);
        GatherQuery query = new GatherQuery();
        query.add(task.sql(), shipment, true);
        NodeStatement statement = query.writeProbeTo(sample(task.node()));
        HomeOids oids = schema.oids(task.node());
        NodeRows answer = new NodeRows(
                transaction.joinForRows(task.node(), false), oids, statement, Formats.BINARY, 0, List.of());
        query.accept(requireNonNull(answer.next()), oids, schema.catalog(transaction.home()));
        answer.finish();
    }

    /** Notes that a step has run, and that its probe has come with its rows. */
    void gathered(int step) {
        probed.add(step);
        if (assumed.contains(step) && of(step).columns().stream().anyMatch(ShippedColumn::hasOwnCollation)) {
            throw ShardwrightException.refusal(
                    "a write in WITH returns text with a collation of its own to a part of the statement that locks or"
                            + " writes rows on other nodes",
                    "Return it with COLLATE \"default\", and name the collation where it is compared.");
        }
    }

    /** Notes that each node sees other rows of a step. */
    void setByNode(int step, Function<String, Shipment> rows) {
        byNode.put(step, rows);
    }

    /** The nodes that get any rows of a step's partitioned input, if it has one; else all its nodes. */
    List<Step.Task> tasksWithRows(int step) {
        List<Step.Task> tasks = steps.get(step).tasks();
        if (steps.get(step).partition().isEmpty()) {
            return tasks;
        }
        Set<String> nodes = parts(step).keySet();
        List<Step.Task> some =
                tasks.stream().filter(task -> nodes.contains(task.node())).toList();
        if (some.size() < nodes.size()) {
            throw new IllegalStateException("the plan has no task for some of " + nodes);
        }
        return some.isEmpty() ? tasks.subList(0, 1) : some;
    }

    private Map<String, Shipment> parts(int step) {
        Step.Partition partition = steps.get(step).partition().orElseThrow();
        return partitions.computeIfAbsent(step, unused -> {
            Shipment input = of(partition.input());
            List<List<KeyValue>> keys = input.keys(partition.keyColumns());
            List<String> nodes = partition
                    .parent()
                    .map(parent -> parents.nodesOfChildren(parent, keys))
                    .orElseGet(() ->
                            Lists.transform(keys, schema.context().layout().group(partition.group())::nodeFor));
            return input.split(row -> partition.rowNodes().getOrDefault(row, nodes.get(row)));
        });
    }

    /** What a step sees on a node of steps that have run. */
    IntFunction<Shipment> seenBy(int step, String node) {
        return input -> {
            if (isKept(input)) {
                return typed(input).inCursor(cursor(input, input));
            } else if (steps.get(step)
                    .partition()
                    .filter(split -> split.input() == input)
                    .isPresent()) {
                return parts(step).getOrDefault(node, new Shipment(of(input).columns()));
            }
            return byNode.getOrDefault(input, any -> of(input)).apply(node);
        };
    }

    /** What a step will see of steps that have yet to run. It needs {@link #supply} before it runs itself. */
    IntFunction<Shipment> awaitedBy(int step) {
        return input -> typed(input).inCursor(cursor(isKept(input) ? input : step, input));
    }

    /** Declares the cursors that {@link #awaitedBy} has named, with the connection's next request. */
    void supply(int step, NodeConnection connection) {
        String node = connection.node();
        for (int input : steps.get(step).inputs()) {
            if (!isKept(input)) {
                Shipment rows = seenBy(step, node).apply(input);
                NodeStatement statement = statements.apply(node, seenBy(step, node));
                declare(connection, cursor(step, input), rows, rows.subquery(statement), statement);
            }
        }
    }

    /** Declares the cursor that keeps a step's rows on its node, over the portal that gives them once. */
    void keep(int step, NodeRows portal) {
        NodeStatement statement = statements.apply(portal.node(), seenBy(step, portal.node()));
        String rows = typed(step).inCursor(portal.portal()).subquery(statement);
        declare(portal.connection(), cursor(step, step), of(step), rows, statement);
    }

    /** Has a node compute all the rows that it keeps of a step, and gives their number. */
    long fill(int step, NodeConnection connection) {
        return new Outcome.Done(connection.run("MOVE ALL IN " + cursor(step, step))).count();
    }

    private void declare(
            NodeConnection connection, String cursor, Shipment shape, String rows, NodeStatement statement) {
        connection.prefix(
                "DECLARE " + cursor + " SCROLL CURSOR FOR " + shape.packing() + rows + " AS r" + shape.aliases(),
                schema.oids(connection.node()).toNode(statement.types()),
                statement.values());
        closings.add(() -> connection.close(Frontend.PORTAL, cursor));
    }

    /** Frees the cursors. Those of a statement that fails or is left unfinished end with the transaction. */
    void close() {
        closings.forEach(Runnable::run);
    }

    /** Whether later steps get a column of text from a step, and not the rows of its SQL. */
    private boolean givesNames(int step) {
        Combine combine = steps.get(step).combine();
        return combine instanceof Combine.LockInOrder || combine instanceof Combine.OnDemand;
    }

    private boolean isKept(int step) {
        return steps.get(step).combine() instanceof Combine.Keep;
    }

    private String cursor(int reader, int input) {
        run = run == 0 ? RUNS.incrementAndGet() : run;
        return "shardwright_rows_" + run + "_" + reader + "_" + input;
    }
}
