package io.shardwright.sql.planner.write;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Maps;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.Combine;
import io.shardwright.sql.plan.Step;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.PlanBuilder;
import io.shardwright.sql.planner.analysis.Planning;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Gives the statement's snapshot to the subqueries that cannot be run ahead of a write: in ON CONFLICT, in a MERGE, or on
 * what RETURNING has stored. Each becomes an endless query, from which the write fetches a row for each set of arguments.
 *
 * <pre>
 * INSERT INTO t ... RETURNING (SELECT max(b) FROM u WHERE u.k = t.k)
 *
 * 1: SELECT (SELECT max(b) FROM u WHERE u.k = a.c1) FROM (SELECT next_argument(t.k) AS c1 FROM a series) AS a
 *    INSERT INTO t ... RETURNING fetch_value({1}, ARRAY[t.k])
 * </pre>
 *
 * The functions take their types from arguments that are always NULL.
 */
record SubqueriesOnDemand(Planning planning, PlanBuilder.Pending step, Analysis analysis, Map<String, Integer> known) {
    static boolean mayApply(Analysis write) {
        return write.root().subqueries().stream()
                .anyMatch(subquery -> write.partNeeds.of(subquery).readsTables());
    }

    /** Adds the queries, and gives the write that uses them. */
    static PlanBuilder.Pending apply(Planning planning, PlanBuilder.Pending write) {
        Map<String, Integer> known = new HashMap<>();
        return write.placed(
                new LinkedHashMap<>(Maps.transformValues(
                        write.sqlByNode(),
                        sql -> new SubqueriesOnDemand(planning, write, planning.analyse(sql), known).rewrite())),
                write.partition());
    }

    private String rewrite() {
        Block write = analysis.root();
        Edits edits = new Edits(analysis.text);
        for (Block block : write.subqueries()) {
            Expression.Subquery subquery = block.holder().orElseThrow();
            Needs needs = analysis.partNeeds.of(block);
            if (!needs.readsTables() || needs.changesRows() || edits.covers(subquery.span())) {
                continue;
            }
            edits.replace(
                    subquery.span(),
                    write.assignments().stream()
                            .filter(assignment ->
                                    assignment.multiple() && assignment.value().equals(subquery))
                            .findFirst()
                            .map(assignment -> CarriedValues.columnsOf(analysis, assignment).stream()
                                    .map(column -> ask(subquery, column))
                                    .collect(joining(", ", "ROW(", ")")))
                            .orElseGet(() -> ask(subquery, UnaryOperator.identity())));
        }
        return edits.result(analysis.bindings).orElse(analysis.text);
    }

    /** @param value makes the expression that is wanted from the subquery's text */
    private String ask(Expression.Subquery subquery, UnaryOperator<String> value) {
        Block write = analysis.root();
        String alias = analysis.names.relation();
        Edits inner = new Edits(analysis.text);
        Set<Field> offered = new HashSet<>();
        List<String> arguments = new ArrayList<>();
        List<String> columns = new ArrayList<>(List.of("shardwright.next_argument(true)"));
        for (Reference reference : analysis.bindings.referencesIn(subquery)) {
            if (reference.sources().stream().allMatch(source -> source.block() == write)) {
                String sql = analysis.sql(reference.node());
                String name = analysis.names.column();
                arguments.add(", CAST(" + sql + " AS pg_catalog.text)");
                Field field = reference.field();
                // RETURNING does not see EXCLUDED, and so may leave out a qualifier that is needed here.
                String qualified = field != null && field.source() == write.target() ? field.sql() : sql;
                columns.add("shardwright.next_argument(" + qualified + ") AS " + name);
                inner.replace(reference.node().span(), alias + "." + name);
            } else {
                // The subquery may have a column of this name too, so the value keeps it, and PostgreSQL decides.
                reference.fieldOf(write.target()).filter(offered::add).ifPresent(field -> {
                    arguments.add(", CAST(" + field.sql() + " AS pg_catalog.text)");
                    columns.add(
                            "shardwright.next_argument(" + field.sql() + ") AS " + Quoting.identifier(field.name()));
                });
            }
        }
        inner.keepOutputNames(analysis.bindings, analysis.bindings.block(subquery)::encloses);
        String query = analysis.withPrefix() + "SELECT ("
                + value.apply(inner.render(subquery.span())) + ") AS value FROM (SELECT " + String.join(", ", columns)
                + " FROM " + Step.ENDLESS + " AS " + analysis.names.relation() + emptySources() + ") AS " + alias;
        int portal = known.computeIfAbsent(
                query,
                unused -> planning.builder.add(
                        PlanBuilder.Pending.of("a subquery, on demand", Step.Access.READ, step.nodes(), query)
                                .combining(new Combine.OnDemand())
                                .partitionedAs(step)));
        return "(SELECT shardwright.fetch_value((SELECT * FROM " + analysis.rowsOf(portal)
                + "), ARRAY['true'" + String.join("", arguments) + "], CASE WHEN false THEN "
                + value.apply(analysis.sql(subquery)) + " END))";
    }

    /** Joins that bring the write's relations into scope, and read nothing. */
    private String emptySources() {
        Block write = analysis.root();
        List<String> items = new ArrayList<>();
        write.sources().stream()
                .filter(source -> source.kind() != Source.Kind.COMPUTED)
                .forEach(source -> items.add(
                        source == write.target() ? ReadAhead.targetItem(analysis) : analysis.sql(source.item())));
        if (write.core() instanceof Dml.Insert insert && insert.onConflict() != null) {
            items.add(write.target().table().name().sql() + " AS excluded");
        }
        return items.stream().map(item -> " LEFT JOIN " + item + " ON false").collect(joining());
    }
}
