package io.shardwright.sql.planner.read;

import io.shardwright.core.schema.Column;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Shipping;
import io.shardwright.sql.planner.rewrite.ExpandView;
import io.shardwright.sql.planner.rewrite.Grants;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.SortItem;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Reads a view that the client could not run in its parts. Each node answers the view for its own rows, with its
 * owner's privileges and policies, and those answers are grouped, sorted and limited once more.
 *
 * <pre>
 * CREATE VIEW v AS SELECT state, count(*) AS n FROM t GROUP BY state
 * SELECT * FROM v
 *
 * 1: SELECT * FROM public.v AS r1 (c1, c2)
 *    SELECT * FROM (SELECT c1, CAST(sum(c2) AS bigint) FROM {1} AS r1 GROUP BY 1) AS v (state, n)
 * </pre>
 */
record ReadThroughView(Analysis analysis, Source view, Block body, List<String> columns) {
    /** For an aggregate, the one that makes its whole from its parts. */
    private static final Map<String, String> COMBINERS = Map.of(
            "count",
            "sum",
            "sum",
            "sum",
            "min",
            "min",
            "max",
            "max",
            "bool_and",
            "bool_and",
            "every",
            "bool_and",
            "bool_or",
            "bool_or",
            "bit_and",
            "bit_and",
            "bit_or",
            "bit_or");

    /**
     * False, with nothing changed, if the view can be taken apart, or its rows do not follow from the nodes' answers.
     *
     * @param forNodes whether the remainder runs on several nodes, which must then all find the same rows
     */
    static boolean apply(Remainder remainder, Source view, boolean forNodes) {
        Analysis analysis = remainder.analysis;
        Grants grants = new Grants(analysis);
        if (grants.clientCanRunDefinition(view)) {
            return false;
        }
        List<String> columns = analysis.names.columns(view.fields().size());
        ReadThroughView through = new ReadThroughView(analysis, view, Objects.requireNonNull(view.body()), columns);
        Optional<String> select = through.isPlain(forNodes) ? through.select() : Optional.empty();
        Optional<String> ending = select.flatMap(any -> through.ending());
        if (ending.isEmpty() || !grants.clientCanReadAll(view)) {
            return false;
        }
        Needs needs = analysis.partNeeds.of(view);
        String alias = analysis.names.relation();
        int step = remainder.builder.add(analysis.read(
                "each node's answer to the view " + view.table().name(),
                needs,
                analysis.nodes(needs),
                "SELECT * FROM %s AS %s (%s)".formatted(view.table().name().sql(), alias, String.join(", ", columns))));
        ExpandView.replace(
                view, select.get() + " FROM " + Markers.rows(step) + " AS " + alias + ending.get(), remainder.edits);
        return true;
    }

    private boolean isPlain(boolean forNodes) {
        return body.select().filter(select -> !select.having().isPresent()).isPresent()
                && analysis.colocation.ofRows(body).isPresent()
                && !analysis.partNeeds.of(view).changesRows()
                && !analysis.partNeeds.of(view).has(Needs.Mark.VOLATILE)
                && !Grants.isLocked(view)
                && Shipping.keepsTypes(analysis, body)
                && body.outputs().size() == columns.size()
                && body.items().stream().noneMatch(analysis::returnsSet)
                && body.windowCalls().isEmpty()
                && body.distinctOn().isEmpty()
                && body.skipping().isEmpty()
                && !body.hasGroupingSets()
                && !body.isAggregatedFromInside()
                && body.groupBy().stream().allMatch(key -> position(key) > 0)
                && !(body.isGrouped() && (body.isDistinct() || body.isLimited()))
                && !(forNodes && body.isLimited());
    }

    private Optional<String> select() {
        List<String> items = new ArrayList<>();
        for (Output output : body.outputs()) {
            String name = columns.get(items.size());
            if (!hasAggregate(output)) {
                items.add(name);
            } else if (output.expression() instanceof Expression.Call call && combines(call)) {
                Column column = view.table().columns().get(items.size());
                items.add("CAST(pg_catalog.%s(%s) AS %s)"
                        .formatted(COMBINERS.get(call.name().simple()), name, column.type()));
            } else {
                return Optional.empty();
            }
        }
        return Optional.of((body.isDistinct() ? "SELECT DISTINCT " : "SELECT ") + String.join(", ", items));
    }

    private boolean hasAggregate(Output output) {
        Expression expression = output.expression();
        return expression != null
                && body.aggregates().stream().anyMatch(call -> expression.span().contains(call.span()));
    }

    private boolean combines(Expression.Call call) {
        String name = call.name().simple();
        return COMBINERS.containsKey(name)
                && call.name().parts().size() == 1
                && body.aggregates().contains(call)
                && !call.distinct();
    }

    private Optional<String> ending() {
        List<String> keys = new ArrayList<>();
        for (int index = 0; !body.groupBy().isEmpty() && index < columns.size(); index++) {
            if (!hasAggregate(body.outputs().get(index))) {
                keys.add(String.valueOf(index + 1));
            }
        }
        if (body.isGrouped()
                && body.groupBy().isEmpty()
                && !body.outputs().stream().allMatch(this::hasAggregate)) {
            return Optional.empty();
        }
        List<String> order = new ArrayList<>();
        for (SortItem item : body.orderBy()) {
            int position = position(item.expression());
            if (position == 0 || item.using() != null) {
                return Optional.empty();
            }
            order.add(position
                    + (item.descending() ? " DESC" : "")
                    + (item.nullsFirst() ? " NULLS FIRST" : " NULLS LAST"));
        }
        Optional<Query> limiting = body.limiting();
        if (limiting.stream()
                .flatMap(query -> query.limit().items().stream())
                .anyMatch(count -> !count.findAll(Expression.Subquery.class).isEmpty())) {
            return Optional.empty();
        }
        return Optional.of((keys.isEmpty() ? "" : " GROUP BY " + String.join(", ", keys))
                + (order.isEmpty() ? "" : " ORDER BY " + String.join(", ", order))
                + limiting.map(query -> " " + query.limit().span().of(body.text()))
                        .orElse(""));
    }

    /** The place, from 1, of the output that an item of GROUP BY or ORDER BY is; 0 if it is none. */
    private int position(Expression item) {
        Optional<Integer> named = body.outputNamedBy(item);
        if (named.isPresent()) {
            return named.get() + 1;
        }
        // PostgreSQL has printed both, and puts parentheses round the item unless it is a column.
        String printed = item.span().of(body.text());
        for (int index = 0; index < columns.size(); index++) {
            Expression output = body.outputs().get(index).expression();
            String its = output == null ? "" : output.span().of(body.text());
            if (printed.equals(its) || printed.equals("(" + its + ")")) {
                return index + 1;
            }
        }
        return 0;
    }
}
