package io.shardwright.sql.planner.read;

import static java.util.stream.Collectors.joining;

import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Output;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Fingerprints;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.planner.analysis.Shipping;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.QueryBody;
import io.shardwright.sql.syntax.SortItem;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Has each node aggregate its own rows, and the home node aggregate the nodes' results.
 *
 * <pre>
 * SELECT g, avg(x) FROM t WHERE p GROUP BY g HAVING count(*) > 1
 *
 * 1: SELECT g AS c1, sum(x) AS c2, count(x) AS c3, count(*) AS c4 FROM t WHERE p GROUP BY 1
 *    SELECT c1 AS g, sum(c2) / sum(c3) AS avg FROM {1} GROUP BY c1 HAVING sum(c4) > 1
 * </pre>
 *
 * The nodes also group by the arguments of DISTINCT aggregates, which home then runs as they are written.
 */
final class SplitAggregates {
    private final Remainder remainder;
    private final Analysis analysis;
    private final Block block;
    private final Fragment fragment;
    private final Fingerprints fingerprints;
    private final PartialAggregates partials;
    private final String alias;
    private final Set<Node> aggregates = Collections.newSetFromMap(new IdentityHashMap<>());

    /** What the nodes group by, and its name in the remainder by its fingerprint. */
    private final List<String> groupColumns = new ArrayList<>();

    private final Map<Integer, String> names = new HashMap<>();
    private final Set<Integer> grouped = new LinkedHashSet<>();
    private final List<String> dependents = new ArrayList<>();
    private final Map<Span, String> replacements = new LinkedHashMap<>();
    private final Map<Field, String> starFields = new HashMap<>();
    private final List<Node> stars = new ArrayList<>();
    private boolean groupsByExpression;

    private SplitAggregates(Remainder remainder, Fragment fragment) {
        this.remainder = remainder;
        this.analysis = remainder.analysis;
        this.block = fragment.block;
        this.fragment = fragment;
        this.fingerprints = new Fingerprints(analysis);
        this.alias = analysis.names.relation();
        this.partials = new PartialAggregates(analysis, alias);
        aggregates.addAll(block.aggregates());
    }

    /** False, with nothing changed, unless the nodes can run all of FROM and WHERE and a part of every aggregate. */
    static boolean apply(Remainder remainder, Block block) {
        if (!block.isGrouped()
                || block.isAggregatedFromInside()
                || block.select().isEmpty()) {
            return false;
        }
        return Fragment.of(remainder.analysis, block, block.from())
                .filter(fragment -> fragment.filters.size() == block.where().size()
                        && !fragment.needs.has(Needs.Mark.READS_CATALOG))
                .filter(fragment -> new SplitAggregates(remainder, fragment).apply())
                .isPresent();
    }

    private boolean apply() {
        QueryBody.Select select = block.select().orElseThrow();
        List<Node> afterGrouping = new ArrayList<>(select.items().items());
        afterGrouping.addAll(select.distinct().items());
        afterGrouping.addAll(block.groupBy());
        afterGrouping.addAll(select.having().items());
        afterGrouping.addAll(select.windows().items());
        afterGrouping.addAll(block.orderBy());
        if (!block.groupBy().stream().allMatch(this::groupBy)
                || !afterGrouping.stream().allMatch(this::rewrite)) {
            return false;
        }
        if (block.hasGroupingSets() && groupsByExpression && grouped.size() > 1) {
            // PostgreSQL takes k and k::bigint for one column if k is a bigint, which changes the sets.
            return false;
        }
        List<String> columns = new ArrayList<>(groupColumns);
        columns.addAll(partials.columns());
        if (columns.isEmpty()) {
            return false;
        }
        String ending = groupColumns.isEmpty()
                ? ""
                : IntStream.rangeClosed(1, groupColumns.size())
                        .mapToObj(Integer::toString)
                        .collect(joining(", ", " GROUP BY ", ""));
        int step = remainder.builder.add(fragment.step("partial aggregates", columns, ending));
        Span from = select.where().isPresent()
                ? fragment.span().through(select.where().span())
                : fragment.span();
        remainder.edits.replace(from, Markers.rows(step) + " AS " + alias);
        replacements.forEach(remainder.edits::replace);
        dependents.forEach(
                name -> remainder.edits.insert(select.groupBy().span().end(), ", " + name));
        starFields.forEach(remainder::spell);
        stars.forEach(remainder::writeOut);
        return true;
    }

    private boolean groupBy(Expression item) {
        if (Block.isGroupingSet(item) || item instanceof Expression.Row) {
            return item.children().stream().allMatch(child -> groupBy((Expression) child));
        }
        Expression expression = item;
        Optional<Integer> position = block.outputNamedBy(item);
        if (position.isPresent()) {
            Output output = position.get() < 0 ? null : block.outputs().get(position.get());
            if (output == null || output.expression() == null) {
                return false;
            }
            expression = output.expression();
        }
        groupsByExpression |= !(expression instanceof Expression.ColumnRef);
        grouped.add(fingerprints.of(expression));
        return groupOnNodes(expression);
    }

    private boolean groupOnNodes(Expression expression) {
        List<Reference> references = analysis.bindings.referencesIn(expression);
        if (references.isEmpty()
                || !Shipping.keepsType(analysis, expression)
                || analysis.returnsSet(expression)
                || analysis.isVolatile(expression)
                || !fragment.include(expression)) {
            return false;
        }
        replacements.put(expression.span(), name(fingerprints.of(expression), analysis.sql(expression)));
        return true;
    }

    private String name(int fingerprint, String sql) {
        return names.computeIfAbsent(fingerprint, unused -> {
            String name = analysis.names.column();
            groupColumns.add(sql + " AS " + name);
            return alias + "." + name;
        });
    }

    private boolean rewrite(Node node) {
        if (aggregates.contains(node)) {
            return aggregate((Expression.Call) node);
        } else if (node instanceof Expression expression
                && block.outputNamedBy(expression).isPresent()) {
            return true;
        } else if (node instanceof Expression && !grouped.isEmpty() && grouped.contains(fingerprints.of(node))) {
            replacements.put(node.span(), name(fingerprints.of(node), ""));
            return true;
        } else if (node instanceof Expression.Subquery subquery) {
            return (subquery.operand() == null || rewrite(subquery.operand()))
                    && analysis.bindings.block(subquery).outerReferences().stream()
                            .allMatch(this::reference);
        }
        Optional<Bindings.Expansion> star = analysis.bindings.expansion(node);
        if (star.isPresent()) {
            return star(node, star.get());
        }
        return analysis.bindings.reference(node).map(this::reference).orElse(true)
                && node.children().stream().allMatch(this::rewrite);
    }

    private boolean star(Node star, Bindings.Expansion expansion) {
        stars.add(star);
        return remainder.canWriteOut(star)
                && expansion.columns().stream().allMatch(column -> {
                    Optional<String> name = column(column.field(), column.sql());
                    name.ifPresent(sql -> starFields.put(column.field(), sql));
                    return name.isPresent();
                });
    }

    private boolean reference(Reference reference) {
        if (reference.sources().stream().noneMatch(source -> source.block() == block)) {
            return true;
        } else if (reference.kind() != Reference.Kind.COLUMN || reference.field() == null) {
            return false;
        }
        Optional<String> name = column(reference.field(), analysis.sql(reference.node()));
        name.ifPresent(sql -> replacements.put(reference.node().span(), sql));
        return name.isPresent();
    }

    /** A column outside the aggregates is grouped by, or depends on a primary key that is. */
    private Optional<String> column(Field field, String sql) {
        int fingerprint = fingerprints.of(field);
        if (!grouped.contains(fingerprint)) {
            if (!DependentColumns.isGroupedByPrimaryKey(analysis, field.source())
                    || !DependentColumns.hasEquality(field)
                    || field.isSystem()) {
                return Optional.empty();
            }
            grouped.add(fingerprint);
            dependents.add(name(fingerprint, sql));
        }
        return Optional.of(name(fingerprint, sql));
    }

    private boolean aggregate(Expression.Call call) {
        if (call.distinct() && !countsKeys(call)) {
            return call.children().stream()
                    .map(child -> child instanceof SortItem item ? item.expression() : (Expression) child)
                    .allMatch(operand -> operand instanceof Expression.Literal || groupOnNodes(operand));
        }
        Optional<String> merged =
                fragment.include(call) && !analysis.isVolatile(call) ? partials.split(call) : Optional.empty();
        merged.ifPresent(sql -> replacements.put(call.span(), sql));
        return merged.isPresent();
    }

    /** Distinct keys are on distinct nodes, so their counts add up, unless a node splits them into finer groups. */
    private boolean countsKeys(Expression.Call call) {
        List<Expression> arguments = call.arguments().items();
        Field field = arguments.size() == 1 ? analysis.bindings.field(arguments.get(0)) : null;
        return field != null
                && call.name().isBuiltIn("count")
                && !block.hasGroupingSets()
                && block.aggregates().stream().filter(Expression.Call::distinct).count() == 1
                && fragment.spread.stream()
                        .flatMap(spread -> spread.keys().stream())
                        .anyMatch(key -> key.columns().equals(List.of(field)));
    }
}
