package io.shardwright.router.command;

import com.google.common.base.Ascii;
import com.google.common.base.Stopwatch;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.execute.CachedReads;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Route;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.plan.Plan;
import io.shardwright.sql.plan.PlanText;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * EXPLAIN. With the option SHARDS it says where a statement goes and why. Without, a statement for one node gets that
 * node's answer, and one for several gets its steps with a node's plan for each that stands alone.
 */
public record Explain(Executor executor, PreparedStatements prepared, CachedReads reads) {
    static final List<Field> COLUMNS = List.of(Field.text("QUERY PLAN"));

    /** Whether PostgreSQL could make nothing of it, and so cannot describe it. */
    static boolean isOwn(Statement.Explain explain) {
        return explain.statement() instanceof SessionCommand.Execute
                || explain.options().stream().anyMatch(option -> option.name().equals("shards"));
    }

    Outcome run(Request request, Statement.Explain explain, Answer answer) {
        Request query = query(request, explain.statement());
        List<String> lines = new ArrayList<>();
        Route route = executor.explainLookups(executor.route(query), lines);
        String node = route.node();
        if (node != null && !explain.isOn("shards")) {
            String head =
                    request.sql().text().substring(0, explain.statement().span().start());
            Request.Binding binding = binding(query, request.formats());
            ClientStatement sql = ClientStatement.of(head + query.sql().text());
            return executor.forward(route, node, new Request(sql, binding, request.maxRows(), request.last()), answer);
        }
        boolean json = isJson(explain);
        List<JsonPlan.NodePlan> nodePlans = new ArrayList<>();

        Plan plan = node == null ? executor.plan(route) : null;
        if (plan == null) {
            lines.add("Sent as it is to " + node + ": " + route.reason());
        } else {
            lines.add("Planned across nodes: " + route.reason());
            lines.addAll(PlanText.lines(plan));
            if (!explain.isOn("shards")) {
                plan.usual().ifPresent(steps -> {
                    if (json) {
                        nodePlans.addAll(jsonPlans(route, steps.steps(), explain));
                    } else {
                        addNodePlans(route, steps.steps(), lines);
                    }
                });
            }
        }
        reads.explain(route).ifPresent(lines::add);
        if (explain.isOn("analyze")) {
            Stopwatch time = Stopwatch.createStarted();
            Outcome outcome = plan == null
                    ? executor.run(route, Answer.DISCARD)
                    : executor.run(route, plan, Answer.DISCARD, counts -> addCounts(counts, lines));
            lines.add("Result: " + ((Outcome.Done) outcome).tag());
            lines.add(String.format(Locale.ROOT, "Execution Time: %.3f ms", time.elapsed(TimeUnit.MICROSECONDS) / 1e3));
        }
        boolean alike = !nodePlans.isEmpty()
                && !explain.isOn("analyze")
                && plan instanceof Plan.Steps steps
                && steps.steps().size() == 1;
        List<String> rows =
                !json ? lines : List.of(alike ? JsonPlan.ofOneStep(nodePlans) : JsonPlan.ofSteps(lines, nodePlans));
        answer.columns(
                request.formats().applyTo(json && !isOwn(explain) ? List.of(Field.json("QUERY PLAN")) : COLUMNS));
        return new Lines(rows.iterator()).resume(request.maxRows(), answer);
    }

    private static boolean isJson(Statement.Explain explain) {
        String format = explain.options().stream()
                .filter(option -> option.name().equals("format"))
                .flatMap(option -> option.values().stream())
                .map(Ascii::toLowerCase)
                .reduce("text", (earlier, later) -> later);
        if (!Set.of("text", "json").contains(format)) {
            throw ShardwrightException.refusal(
                    "a plan across nodes can only be shown as text or JSON", "Use FORMAT JSON.");
        }
        return format.equals("json");
    }

    private List<JsonPlan.NodePlan> jsonPlans(Route route, List<Step> steps, Statement.Explain explain) {
        String head = explain.options().stream()
                .filter(option -> Set.of("costs", "verbose", "settings").contains(option.name()))
                .map(option -> ", " + option.name() + " " + option.isOn())
                .collect(Collectors.joining("", "EXPLAIN (FORMAT JSON", ") "));
        List<JsonPlan.NodePlan> plans = new ArrayList<>();
        for (int index = 0; index < steps.size(); index++) {
            int number = index + 1;
            steps.get(index).tasks().stream()
                    .filter(CursorPlans::hasNoGaps)
                    .forEach(task -> askNode(
                            route,
                            head,
                            task,
                            row -> plans.add(new JsonPlan.NodePlan(number, task.node(), row.string(0)))));
        }
        return plans;
    }

    private void askNode(Route route, String head, Step.Task task, Answer answer) {
        Request.Binding binding = binding(route.request(), Formats.TEXT);
        executor.forward(
                route,
                task.node(),
                new Request(ClientStatement.of(head + CursorPlans.text(task)), binding, 0, false),
                answer);
    }

    private Request query(Request request, Statement explained) {
        if (explained instanceof SessionCommand.Execute execute) {
            return prepared.bind(new Request(request.sql(), request.binding(), 0, false), execute);
        }
        if (!(explained instanceof Dml)) {
            throw ShardwrightException.refusal(
                    "only a query, a write or EXECUTE can be explained", "Explain the statement's query by itself.");
        }
        return executor.inner(request, request.sql().text(explained), Formats.TEXT);
    }

    private void addNodePlans(Route route, List<Step> steps, List<String> lines) {
        for (int index = 0; index < steps.size(); index++) {
            Step.Task task = steps.get(index).tasks().get(0);
            if (CursorPlans.hasNoGaps(task)) {
                lines.add("Step " + (index + 1) + " on " + task.node() + ":");
                askNode(route, "EXPLAIN ", task, row -> lines.add("  " + row.string(0)));
            }
        }
    }

    /** For the EXPLAIN of a query, which has that query's parameters. */
    private static Request.Binding binding(Request query, Formats formats) {
        return new Request.Binding(new Description(query.parameterTypes(), COLUMNS), query.values(), formats, false);
    }

    private static void addCounts(List<Integer> counts, List<String> lines) {
        for (int index = 0; index < counts.size(); index++) {
            lines.add("Rows gathered by step " + (index + 1) + ": " + counts.get(index));
        }
    }

    private record Lines(Iterator<String> rest) implements Outcome.Suspended {
        @Override
        public Outcome resume(int maxRows, Answer answer) {
            for (int given = 0; rest.hasNext() && (maxRows == 0 || given < maxRows); given++) {
                answer.row(Row.ofText(rest.next()));
            }
            return rest.hasNext() ? this : new Outcome.Done("EXPLAIN");
        }

        @Override
        public void close() {}
    }
}
