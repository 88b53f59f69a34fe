package io.shardwright.sql.planner.write;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Visible;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import io.shardwright.sql.syntax.SelectItem;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** What an UPDATE or DELETE takes from other rows than the one it writes, as columns of the query that finds that row. */
public final class CarriedValues {
    private final Analysis analysis;
    private final Block write;
    private final WriteTarget target;
    private final Edits edits;
    private final String relation;
    private final List<String> values = new ArrayList<>();
    private final List<String> names = new ArrayList<>();
    private boolean possible = true;
    private boolean leavesSubqueries;

    /** @param edits of the write, which get the columns in place of the values */
    CarriedValues(Analysis analysis, WriteTarget target, Edits edits) {
        this.analysis = analysis;
        this.write = analysis.root();
        this.target = target;
        this.edits = edits;
        this.relation = analysis.names.relation();
    }

    /** Writes out the stars in a RETURNING that has columns of other tables, while those can still be listed. */
    public static Optional<String> spellOutStars(Analysis analysis) {
        Block write = analysis.root();
        if (!(write.core() instanceof Dml.Update || write.core() instanceof Dml.Delete)
                || write.sources().size() == 1) {
            return Optional.empty();
        }
        Edits edits = new Edits(analysis.text);
        for (SelectItem item : write.items()) {
            analysis.bindings
                    .expansion(item.expression())
                    .filter(star -> item.expression() instanceof Expression.Star && star.nameable())
                    .ifPresent(star -> edits.replace(
                            item.span(),
                            star.columns().stream().map(Visible::sql).collect(joining(", "))));
        }
        return edits.result(analysis.bindings);
    }

    /** Gives the write's name for a value of the query. */
    String add(String value) {
        values.add(value);
        names.add(analysis.names.column());
        return relation + "." + names.get(names.size() - 1);
    }

    String selectList() {
        return String.join(", ", values);
    }

    String alias() {
        return " AS " + relation + " (" + String.join(", ", names) + ")";
    }

    /** Whether RETURNING still has a subquery, since that depends on what the write stores. */
    boolean leavesSubqueries() {
        return leavesSubqueries;
    }

    /** False if some value cannot be a column. */
    boolean fromAssignmentsAndReturning() {
        for (Dml.Assignment assignment : write.assignments()) {
            assignment.columns().forEach(column -> column.subscripts().forEach(this::assigned));
            if (assignment.multiple() && assignment.value() instanceof Expression.Subquery row) {
                possible &= !analysis.isVolatile(row);
                edits.replace(
                        row.span(),
                        columnsOf(analysis, assignment).stream()
                                .map(column -> add(column.apply(analysis.sql(row))))
                                .collect(joining(", ", "ROW(", ")")));
            } else {
                assigned(assignment.value());
            }
        }
        write.items().forEach(this::returned);
        return possible;
    }

    private void assigned(Expression value) {
        if (value instanceof Expression.Row row) {
            row.fields().forEach(this::assigned);
        } else if (!analysis.bindings.subqueriesIn(value).isEmpty()
                || (analysis.partNeeds.in(value).readsTables()
                        && !analysis.partNeeds.in(value).changesRows())
                || analysis.bindings.referencesIn(value).stream().anyMatch(this::isForeign)) {
            carry(value);
        }
    }

    /** For each column of {@code (a, b) = (SELECT ...)}, what makes its value from the subquery's text. */
    static List<UnaryOperator<String>> columnsOf(Analysis analysis, Dml.Assignment assignment) {
        List<String> columns = analysis.names.columns(assignment.columns().size());
        String alias = " AS " + analysis.names.relation() + " (" + String.join(", ", columns) + "))";
        return columns.stream()
                .<UnaryOperator<String>>map(column -> row -> "(SELECT " + column + " FROM " + row + alias)
                .toList();
    }

    private void returned(SelectItem item) {
        if (item.expression() instanceof Expression.Star star) {
            String own = write.target().name();
            possible &= star.qualifier().isEmpty()
                    ? write.sources().size() == 1
                    : star.qualifier().get(star.qualifier().size() - 1).equals(own);
            edits.replace(star.span(), Quoting.identifier(own) + ".*");
            return;
        }
        Bindings.outermost(item.expression(), Expression.Subquery.class).forEach(subquery -> {
            if (!edits.covers(subquery.span())) {
                if (analysis.bindings.referencesIn(subquery).stream().allMatch(this::isUnchanged)) {
                    carry(subquery);
                } else {
                    leavesSubqueries = true;
                }
            }
        });
        analysis.bindings.referencesIn(item.expression()).stream()
                .filter(reference ->
                        isForeign(reference) && !edits.covers(reference.node().span()))
                .forEach(reference -> {
                    // The name may also be that of a column in a subquery that has been left.
                    possible &= reference.sources().stream().allMatch(source -> source.block() == write);
                    carry(reference.node());
                });
    }

    private void carry(Node value) {
        possible &= value instanceof Expression expression && !Bindings.isStar(expression);
        edits.replace(value.span(), "(" + add(analysis.sql(value)) + ")");
    }

    private boolean isForeign(Reference reference) {
        return !reference.sources().equals(List.of(write.target()))
                && reference.fieldOf(write.target()).isEmpty();
    }

    private boolean isUnchanged(Reference reference) {
        Field field = reference.fieldOf(write.target()).orElse(null);
        return isForeign(reference)
                || write.core() instanceof Dml.Delete
                || (field != null
                        && !write.assignedColumns().contains(field.name())
                        && target.columnNamed(field.name())
                                .filter(column -> !column.generated()
                                        && target.table().triggers().stream()
                                                .noneMatch(trigger -> CodeAnalysis.of(analysis.context.schema())
                                                        .mayAssign(trigger, column.name())))
                                .isPresent());
    }
}
