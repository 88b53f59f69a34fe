package io.shardwright.sql.planner.read;

import static java.util.stream.Collectors.joining;

import com.google.common.math.LongMath;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.Visible;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.Fingerprints;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Shipping;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Clause;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.SortItem;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a query on each node, up to the rows that its LIMIT and OFFSET could need, and repeats its DISTINCT, ORDER BY and
 * LIMIT over the nodes' rows: in the router if that can compare them, or else on the home node.
 *
 * <pre>
 * SELECT a FROM t ORDER BY b DESC LIMIT 10 OFFSET 5
 *
 * 1: SELECT a, b FROM t ORDER BY b DESC LIMIT 15
 *    SELECT c1 AS a FROM {1} AS r (c1, c2) ORDER BY c2 DESC LIMIT 10 OFFSET 5
 * </pre>
 */
final class SplitOrdering {
    private final Analysis analysis;
    private final Block block;
    private final boolean distinctOnNodes;
    private final OptionalLong limit;
    private final OptionalLong offset;
    private final List<String> hidden = new ArrayList<>();

    private SplitOrdering(Analysis analysis, Block block, boolean distinctOnNodes) {
        this.analysis = analysis;
        this.block = block;
        this.distinctOnNodes = distinctOnNodes;
        this.limit = block.limiting()
                .map(query -> query.impliedOne() ? OptionalLong.of(1) : count(query.limit(), Long.MAX_VALUE))
                .orElse(OptionalLong.of(Long.MAX_VALUE));
        this.offset = block.skipping().map(query -> count(query.offset(), 0)).orElse(OptionalLong.of(0));
    }

    /** Present if only its DISTINCT, ORDER BY and LIMIT keep the nodes from running the block apart. */
    static Optional<SplitOrdering> of(Analysis analysis, Block block) {
        boolean plainCounts = block.limiting().stream().allMatch(query -> isPlain(analysis, query.limit()))
                && block.skipping().stream().allMatch(query -> isPlain(analysis, query.offset()));
        if (!plainCounts
                || block.isWrite()
                // Whether DISTINCT ON comes before or after a set is expanded depends on the ORDER BY.
                || (!block.distinctOn().isEmpty() && block.items().stream().anyMatch(analysis::returnsSet))
                || (block.isLimited() && analysis.partNeeds.of(block).has(Effect.WRITES))
                || analysis.prefix.standingAlone(block, "").isEmpty()) {
            return Optional.empty();
        }
        return analysis.colocation
                .beforeDistinct(block)
                .map(rows -> new SplitOrdering(analysis, block, analysis.colocation.isDistinctAlready(block, rows)));
    }

    private static boolean isPlain(Analysis analysis, Clause<Expression> count) {
        return count.items().stream()
                .allMatch(item -> analysis.bindings.subqueriesIn(item).isEmpty());
    }

    /** Empty if only PostgreSQL can tell, or would raise an error. */
    private OptionalLong count(Clause<Expression> clause, long ifNull) {
        KeyValue value = clause.item()
                .map(item -> analysis.constants.value(item, KeyType.INT8).orElse(KeyValue.MAX))
                .orElse(KeyValue.NULL);
        if (value.equals(KeyValue.NULL)) {
            return block.withTies() && ifNull > 0 ? OptionalLong.empty() : OptionalLong.of(ifNull);
        }
        return value instanceof KeyValue.Int number && number.value() >= 0
                ? OptionalLong.of(number.value())
                : OptionalLong.empty();
    }

    /** The one step of a whole statement whose rows the router can merge. */
    Optional<PlanBuilder.Pending> mergedByRouter() {
        if (!distinctOnNodes || block.withTies() || limit.isEmpty() || offset.isEmpty()) {
            return Optional.empty();
        }
        List<Combine.SortColumn> order = new ArrayList<>();
        List<String> keys = new ArrayList<>();
        for (SortItem item : block.orderBy()) {
            String key = item.using() == null && !block.isOpen() ? comparableByRouter(item.expression()) : null;
            if (key == null) {
                return Optional.empty();
            }
            order.add(
                    new Combine.SortColumn(block.outputs().size() + keys.size(), item.descending(), item.nullsFirst()));
            keys.add(key);
        }
        hidden.addAll(keys);
        return Optional.of(
                step(true).combining(new Combine.Merge(order, keys.size(), offset.getAsLong(), limit.getAsLong())));
    }

    private @Nullable String comparableByRouter(Expression item) {
        Optional<Integer> position = block.outputNamedBy(item);
        if (block.select().isEmpty() || position.filter(index -> index < 0).isPresent()) {
            return null;
        }
        Output output = position.map(block.outputs()::get).orElse(null);
        Expression expression = output == null ? item : output.expression();
        Field field = output == null ? analysis.bindings.field(item) : output.field();
        Column column = field == null ? null : field.column().orElse(null);
        if (field == null
                || column == null
                || column.keyType().isEmpty()
                || !column.collation().map(Collation::byteOrdered).orElse(true)) {
            return null;
        }
        String sql = expression != null ? analysis.sql(expression) : nameInStar(analysis, block, field);
        return sql == null || column.collation().isEmpty() ? sql : sql + " COLLATE pg_catalog.\"C\"";
    }

    static @Nullable String nameInStar(Analysis analysis, Block block, Field field) {
        return block.items().stream()
                .flatMap(item -> analysis.bindings.expansion(item.expression()).stream())
                .filter(Bindings.Expansion::nameable)
                .flatMap(star -> star.columns().stream())
                .filter(column -> column.field() == field)
                .map(Visible::sql)
                .findFirst()
                .orElse(null);
    }

    /** Adds the nodes' step, and gives the query that stands for the block on the home node. */
    Optional<String> finishedOnHome(PlanBuilder builder) {
        String alias = analysis.names.relation();
        String counts = Stream.of(
                        block.limiting().map(Query::limit), block.skipping().map(Query::offset))
                .flatMap(Optional::stream)
                .map(clause -> " " + clause.span().of(analysis.text))
                .collect(joining());
        boolean distinct = !distinctOnNodes && block.distinctOn().isEmpty();
        if (block.orderBy().isEmpty() && (distinctOnNodes || distinct)) {
            String rows = Markers.rows(builder.add(step(false)));
            return Optional.of("SELECT " + (distinct ? "DISTINCT " : "") + "* FROM " + rows + " AS " + alias + counts);
        }
        List<Expression> on = distinctOnNodes ? List.of() : block.distinctOn();
        List<Expression> items = new ArrayList<>(on);
        block.orderBy().forEach(item -> items.add(item.expression()));
        List<Integer> positions = positions(items);
        if (block.isOpen() || positions.size() < items.size()) {
            return Optional.empty();
        }
        List<String> columns = analysis.names.columns(block.outputs().size() + hidden.size());
        List<String> keys = positions.stream()
                .map(index -> alias + "." + columns.get(index))
                .toList();
        List<String> outputs = new ArrayList<>();
        for (Output output : block.outputs()) {
            outputs.add(columns.get(outputs.size()) + " AS " + Quoting.identifier(output.name()));
        }
        List<String> order = new ArrayList<>();
        for (SortItem item : block.orderBy()) {

            order.add(keys.get(on.size() + order.size())
                    + item.direction().of(analysis.text).replaceFirst("^(?=\\S)", " "));
        }
        String rows = Markers.rows(builder.add(step(false))) + " AS " + alias + " (" + String.join(", ", columns) + ")";
        return Optional.of("SELECT "
                + (on.isEmpty() ? "" : "DISTINCT ON (" + String.join(", ", keys.subList(0, on.size())) + ") ")
                + String.join(", ", outputs)
                + " FROM " + (distinct ? "(SELECT DISTINCT * FROM " + rows + ") AS " + alias : rows)
                + (order.isEmpty() ? "" : " ORDER BY " + String.join(", ", order))
                + counts);
    }

    /** The column of each item, among the outputs and the hidden columns that this adds; fewer if one can have none. */
    private List<Integer> positions(List<Expression> items) {
        Fingerprints fingerprints = new Fingerprints(analysis);
        Map<Integer, Integer> known = new HashMap<>();
        List<Integer> firstAlike = new ArrayList<>();
        for (Output output : block.outputs()) {
            int index = firstAlike.size();
            Expression expression = output.expression();
            if (expression != null && !analysis.isVolatile(expression)) {
                firstAlike.add(known.merge(fingerprints.of(expression), index, Math::min));
            } else if (expression == null && output.field() != null) {
                firstAlike.add(known.merge(fingerprints.of(output.field()), index, Math::min));
            } else {
                firstAlike.add(index);
            }
        }
        List<Integer> positions = new ArrayList<>();
        for (Expression item : items) {
            Optional<Integer> named = block.outputNamedBy(item);
            if (named.isPresent() ? named.get() < 0 : block.select().isEmpty() || !Shipping.keepsType(analysis, item)) {
                break;
            }
            positions.add(
                    named.isPresent()
                            ? firstAlike.get(named.get())
                            : known.computeIfAbsent(fingerprints.of(item), unused -> {
                                hidden.add(analysis.sql(item));
                                return block.outputs().size() + hidden.size() - 1;
                            }));
        }
        return positions;
    }

    private PlanBuilder.Pending step(boolean sorted) {
        Edits edits = new Edits(analysis.text);
        if (!hidden.isEmpty()) {
            QueryBody.Select select = block.select().orElseThrow();
            String columns = hidden.stream()
                    .map(sql -> sql + " AS " + analysis.names.column())
                    .collect(joining(", "));
            edits.insert(
                    select.items().span().end(),
                    select.items().items().isEmpty() ? " " + columns + " " : ", " + columns);
        }
        long rows = limit.isPresent() && offset.isPresent()
                ? LongMath.saturatedAdd(limit.getAsLong(), offset.getAsLong())
                : Long.MAX_VALUE;
        List<String> clauses = new ArrayList<>();
        block.with().ifPresent(with -> clauses.add(analysis.sql(with)));
        clauses.add(edits.render(block.core().span()));
        boolean ordersLocks = !block.locking().isEmpty();
        if (!block.orderBy().isEmpty()
                && (sorted
                        || ordersLocks
                        || rows < Long.MAX_VALUE
                        || !block.distinctOn().isEmpty())) {
            clauses.add(block.orderBy().stream().map(analysis::sql).collect(joining(", ", "ORDER BY ", "")));
        }
        if (rows < Long.MAX_VALUE) {
            clauses.add(block.withTies() ? "FETCH FIRST " + rows + " ROWS WITH TIES" : "LIMIT " + rows);
        }
        block.locking().forEach(locking -> clauses.add(analysis.sql(locking)));
        Needs needs = analysis.partNeeds.of(block);
        return analysis.read(
                rows < Long.MAX_VALUE ? "each node's first rows" : "each node's rows",
                needs,
                analysis.nodes(needs),
                analysis.prefix.standingAlone(block, String.join(" ", clauses)).orElseThrow());
    }
}
