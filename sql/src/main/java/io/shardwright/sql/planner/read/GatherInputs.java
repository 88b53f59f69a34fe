package io.shardwright.sql.planner.read;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.Column;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Input;
import io.shardwright.sql.bind.Markers;
import io.shardwright.sql.bind.Reference;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.planner.analysis.Analysis;
import io.shardwright.sql.planner.analysis.Edits;
import io.shardwright.sql.planner.analysis.Remainder;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads one source, or a join that the nodes can run, in a step of its own, with its filters and the columns in use.
 *
 * <pre>
 * SELECT a.x FROM a JOIN b ON b.y = a.y WHERE a.z > 0
 *
 * 1: SELECT x, y FROM a WHERE a.z > 0
 *    SELECT a.x FROM {1} AS a JOIN b ON b.y = a.y WHERE true
 * </pre>
 *
 * One source keeps its name and its columns' names, so that USING and most references stay as they are. The columns of
 * a join get new names.
 */
final class GatherInputs {
    private final Remainder remainder;
    private final Analysis analysis;
    private final Fragment fragment;
    private final @Nullable Source single;
    private final String alias;
    private final Set<Field> ungroupable;
    private final List<String> columns = new ArrayList<>();
    private final Map<Field, String> gathered = new LinkedHashMap<>();
    private @Nullable String presence;
    private boolean addsColumns;

    private GatherInputs(Remainder remainder, Fragment fragment) {
        this.remainder = remainder;
        this.analysis = remainder.analysis;
        this.fragment = fragment;
        List<Input> inputs = fragment.inputs;
        this.single = inputs.size() == 1 && inputs.get(0) instanceof Source source ? source : null;
        this.alias = single == null || single.name().isEmpty()
                ? analysis.names.relation()
                : Quoting.identifier(single.name());
        this.ungroupable = DependentColumns.withoutEquality(analysis, fragment);
    }

    /** False, with nothing changed, if the rest of the statement could not be made to name a join's columns. */
    static boolean apply(Remainder remainder, Fragment fragment) {
        return new GatherInputs(remainder, fragment).apply();
    }

    private boolean apply() {
        List<Span> moved = new ArrayList<>();
        for (Conjunct filter : fragment.filters) {
            if (!filter.seesNullsFor(fragment.inputs.get(0))) {
                moved.add(Objects.requireNonNull(filter.expression()).span());
            }
        }
        Edits gone = new Edits(analysis.text);
        moved.forEach(span -> gone.replace(span, ""));
        gone.replace(fragment.span(), "");
        List<Reference> references = fragment.sources.stream()
                .flatMap(source -> source.references().stream())
                .filter(reference -> !gone.covers(reference.node().span()))
                .toList();
        if (single == null && !references.stream().allMatch(this::canBeRenamed)) {
            return false;
        }
        if (single != null && needsEveryColumn(single, references)) {
            columns.add("*");
            single.fields().forEach(field -> gathered.put(field, alias + "." + Quoting.identifier(field.name())));
        } else if (single != null) {
            Set<Field> used = references.stream()
                    .map(Reference::field)
                    .filter(Objects::nonNull)
                    .collect(toSet());
            single.fields().stream().filter(used::contains).forEach(field -> gather(field, ""));
        }
        references.forEach(this::redirect);
        references.stream().filter(this::isStarToWriteOut).forEach(this::writeOut);
        DependentColumns.addToGroupBy(remainder, fragment, references, gathered);

        String subject =
                single == null ? "a join" : single.kind() == Source.Kind.SUBQUERY ? "a subquery" : single.name();
        int step = remainder.builder.add(fragment.step("the rows of " + subject, columns, ""));
        moved.forEach(span -> remainder.edits.replace(span, "true"));
        remainder.edits.replace(fragment.span(), Markers.rows(step) + " AS " + alias);
        return true;
    }

    private boolean canBeRenamed(Reference reference) {
        Source source = reference.sources().get(0);
        return switch (reference.kind()) {
            case COLUMN -> true;
            case STAR -> remainder.canWriteOut(reference.node());
            case ROW, EXPANDED_ROW ->
                source.kind() == Source.Kind.TABLE
                        && source.nullDepth() == fragment.inputs.get(0).nullDepth();
            case USING, UNCERTAIN -> false;
        };
    }

    private static boolean needsEveryColumn(Source source, List<Reference> references) {
        return source.isOpen()
                || source.isPositional()
                || source.fields().stream().map(Field::name).distinct().count()
                        < source.fields().size()
                || references.stream().anyMatch(reference -> reference.field() == null);
    }

    /**
     * Makes the fragment select a field, and gives the remainder's name for it.
     *
     * @param sql how the fragment's own FROM lets it be named
     */
    private String gather(Field field, String sql) {
        return gathered.computeIfAbsent(field, unused -> {
            if (field.name().equals("tableoid") && field.isSystem()) {
                throw ShardwrightException.refusal(
                        "A table's tableoid differs from node to node, and this statement would use it on another.",
                        "Cast it in a subquery on that table alone: tableoid::regclass::text.");
            } else if (single != null && !field.isSystem()) {
                columns.add(Quoting.identifier(field.name()));
                return alias + "." + Quoting.identifier(field.name());
            }
            return addColumn(sql);
        });
    }

    private String addColumn(String sql) {
        String name = analysis.names.column();
        columns.add(sql + " AS " + name);
        addsColumns = true;
        return alias + "." + name;
    }

    private void redirect(Reference reference) {
        Field field = reference.field();
        Source source = reference.sources().get(0);
        if (reference.kind() == Reference.Kind.COLUMN && field != null) {
            String sql = spelling(field, gather(field, analysis.sql(reference.node())));
            boolean keepsName = single != null
                    && !field.isSystem()
                    && !ungroupable.contains(field)
                    && ((Expression.ColumnRef) reference.node()).name().parts().size() < 3;
            if (!keepsName) {
                remainder.edits.replace(reference.node().span(), sql);
            }
        } else if (reference.kind() == Reference.Kind.STAR && field != null) {
            String sql = single != null ? "" : remainder.nameIn(reference.node(), field);
            remainder.spell(field, spelling(field, gather(field, sql)));
        } else if ((reference.kind() == Reference.Kind.ROW || reference.kind() == Reference.Kind.EXPANDED_ROW)
                && (source.kind() == Source.Kind.TABLE || source.kind() == Source.Kind.VIEW)) {
            remainder.edits.replace(reference.node().span(), wholeRow(source, reference.kind()));
        }
    }

    private String spelling(Field field, String gatheredAs) {
        return ungroupable.contains(field)
                ? "CAST(" + DependentColumns.asText(gatheredAs) + " AS "
                        + field.column().map(Column::type).orElseThrow() + ")"
                : gatheredAs;
    }

    /** A subquery's row has no type of its own, so the table's is made anew from the columns. */
    private String wholeRow(Source source, Reference.Kind kind) {
        String fields = source.fields().stream()
                .map(field -> spelling(field, gather(field, field.sql())))
                .collect(joining(", "));
        if (kind == Reference.Kind.EXPANDED_ROW) {
            return fields;
        }
        String row = "CAST(ROW(" + fields + ") AS " + source.table().name().sql() + ")";
        if (source.nullDepth() == 0) {
            return "(" + row + ")";
        }
        presence = presence == null ? addColumn("true") : presence;
        DependentColumns.addToGroupBy(remainder, source, presence);
        return "(CASE WHEN " + presence + " THEN " + row + " END)";
    }

    private boolean isStarToWriteOut(Reference reference) {
        return reference.node() instanceof Expression.Star star
                && analysis.bindings.expansion(star).isPresent()
                && (single == null
                        || addsColumns
                        || star.qualifier().size() > 1
                        || ungroupable.contains(reference.field()));
    }

    private void writeOut(Reference reference) {
        if (!remainder.canWriteOut(reference.node())) {
            throw ShardwrightException.refusal(
                    "The columns of a * cannot be told apart from those added for a whole row or a system column.",
                    "List the columns in place of the *.");
        }
        remainder.writeOut(reference.node());
    }
}
