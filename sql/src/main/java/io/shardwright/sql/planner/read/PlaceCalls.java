package io.shardwright.sql.planner.read;

import io.shardwright.core.key.KeyField;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.planner.rewrite.Unfolding;
import io.shardwright.sql.prune.KeyedAccess;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.SelectItem;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Runs functions that are declared local on the nodes of their keys, where they make up a select list and cannot be
 * inlined.
 *
 * <pre>
 * SELECT credit(i, 10) FROM generate_series(1, 6) AS i
 *
 * 1: SELECT i AS c1, CAST(i AS bigint) FROM generate_series(1, 6) AS i
 *    SELECT credit(c1, 10) FROM {1, split by its second column}
 * </pre>
 */
record PlaceCalls(Planning planning, Analysis analysis, Block block) {
    static Optional<Integer> apply(Planning planning, Analysis analysis) {
        Block block = analysis.root();
        List<Expression> calls = block.calls().stream()
                .filter(call -> !analysis.partNeeds.own(call).accesses().isEmpty())
                .toList();
        boolean plain = !calls.isEmpty()
                && block.select().isPresent()
                && !block.isGrouped()
                && !block.isDistinct()
                && !block.isLimited()
                && !block.isOpen()
                && block.orderBy().isEmpty()
                && block.windowCalls().isEmpty()
                && calls.stream()
                        .allMatch(call -> block.items().stream()
                                .anyMatch(item -> item.expression().span().equals(call.span())))
                && calls.stream().noneMatch(call -> new Unfolding(analysis).function(call, block));
        if (!plain || planning.builder.hasWrites()) {
            return Optional.empty();
        }
        PlaceCalls place = new PlaceCalls(planning, analysis, block);
        return block.from().isEmpty() && block.where().isEmpty() && block.with().isEmpty()
                ? place.oneByOne()
                : calls.size() == 1 ? place.partition((Expression.Call) calls.get(0)) : Optional.empty();
    }

    /** Without FROM each item is evaluated once, from left to right. */
    private Optional<Integer> oneByOne() {
        List<Needs> needs = block.items().stream().map(analysis.partNeeds::in).toList();
        if (!block.subqueries().isEmpty()
                || block.items().stream().anyMatch(analysis::returnsSet)
                || !needs.stream().allMatch(each -> analysis.onlyNode(each).isPresent())) {
            return Optional.empty();
        }
        Step.Access access = analysis.needs().readAccess();
        List<String> rows = new ArrayList<>();
        for (SelectItem item : block.items()) {
            Needs own = needs.get(rows.size());
            int step = planning.builder.add(PlanBuilder.Pending.of(
                    "one call; " + analysis.reason(own), access, analysis.nodes(own), "SELECT " + analysis.sql(item)));
            rows.add(analysis.rowsOf(step));
        }
        return Optional.of(planning.builder.add(
                analysis.onHome("the rest", Step.Access.READ, "SELECT * FROM " + String.join(", ", rows))));
    }

    private Optional<Integer> partition(Expression.Call call) {
        Needs needs = analysis.partNeeds.own(call);
        KeyedAccess access = needs.accesses().iterator().next();
        List<KeyField> fields = access.group().fields();
        if (needs.has(Needs.Mark.HOME)
                || access.arguments().size() != fields.size()
                || access.arguments().stream().anyMatch(analysis::isVolatile)
                || block.items().stream().anyMatch(item -> Bindings.isStar(item.expression()))) {
            return Optional.empty();
        }
        String alias = analysis.names.relation();
        List<String> columns = new ArrayList<>();
        List<Integer> keyColumns = new ArrayList<>();
        for (Expression key : access.arguments()) {
            keyColumns.add(columns.size());
            columns.add("CAST(" + analysis.sql(key) + " AS "
                    + fields.get(columns.size()).type().widest().sqlName() + ") AS " + analysis.names.column());
        }
        Edits edits = new Edits(analysis.text);
        for (SelectItem item : block.items()) {
            boolean isCall = item.expression().span().equals(call.span());
            for (Expression value : isCall ? call.arguments().items() : List.of(item.expression())) {
                if (!(value instanceof Expression.Literal)) {
                    String name = analysis.names.column();
                    columns.add(analysis.sql(value) + " AS " + name);
                    edits.replace(value.span(), alias + "." + name);
                }
            }
        }
        edits.keepOutputNames(analysis.bindings);
        Span items = block.select().orElseThrow().items().span();
        int rows = planning.part(
                new Span(block.span().start(), items.start()).of(analysis.text) + " " + String.join(", ", columns) + " "
                        + new Span(items.end(), block.span().end()).of(analysis.text));
        String sql = "SELECT " + edits.render(items) + " FROM " + Markers.rows(rows) + " AS " + alias;
        return Optional.of(planning.builder.add(
                analysis.read("each call on the node of its key", needs, analysis.nodes(needs), sql)
                        .partitioning(rows, analysis.layout(), access.group(), keyColumns)));
    }
}
