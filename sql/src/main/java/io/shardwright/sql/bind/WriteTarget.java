package io.shardwright.sql.bind;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Span;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a write changes, seen through any views that PostgreSQL updates by itself.
 *
 * @param chain from the relation that the statement names down to the one that is written
 */
public record WriteTarget(List<Source> chain) {
    /** Empty if the block is no write, or the schema does not list the relation. */
    public static Optional<WriteTarget> of(Block write) {
        List<Source> chain = new ArrayList<>();
        for (Source source = write.target; source != null; source = underneath(source)) {
            if (source.table == null) {
                return Optional.empty();
            }
            chain.add(source);
        }
        return chain.isEmpty() ? Optional.empty() : Optional.of(new WriteTarget(chain));
    }

    private static @Nullable Source underneath(Source view) {
        Block body = view.body();
        Table table = view.table();
        boolean automatic = !table.hasRules()
                && table.triggers().stream().noneMatch(trigger -> trigger.timing() == Trigger.Timing.INSTEAD_OF);
        return automatic && body != null && body.sources.size() == 1 ? body.sources.get(0) : null;
    }

    /** The kinds of change that a write can make. */
    public static Set<Trigger.Event> events(Block write) {
        Set<Trigger.Event> events = EnumSet.noneOf(Trigger.Event.class);
        List<Dml.MergeAction> actions = write.core() instanceof Dml.Merge merge
                ? merge.whens().stream().map(Dml.MergeWhen::action).toList()
                : List.of();
        if (write.core() instanceof Dml.Insert || actions.contains(Dml.MergeAction.INSERT)) {
            events.add(Trigger.Event.INSERT);
        }
        if (write.core() instanceof Dml.Delete || actions.contains(Dml.MergeAction.DELETE)) {
            events.add(Trigger.Event.DELETE);
        }
        if (!write.assignments().isEmpty()) {
            events.add(Trigger.Event.UPDATE);
        }
        return events;
    }

    public Source named() {
        return chain.get(0);
    }

    public Source base() {
        return chain.get(chain.size() - 1);
    }

    public Table table() {
        return base().table();
    }

    /** The name by which the statement writes a column of the table, if the views show it. */
    public Optional<String> nameOf(String column) {
        List<Field> path = path(column);
        return path.size() == chain.size() ? Optional.of(path.get(0).name()) : Optional.empty();
    }

    /** Whether a SET list of the write names this column of the table. */
    public boolean isAssigned(String column) {
        return nameOf(column)
                .filter(named().block().assignedColumns()::contains)
                .isPresent();
    }

    /** What gives a column of the table its default: the outermost view that has one for it, or else the table. */
    Column defaultHolder(String column) {
        return path(column).stream()
                .map(field -> field.column().orElseThrow())
                .filter(each -> each.defaultExpression().isPresent())
                .findFirst()
                .orElse(table().column(column).orElseThrow());
    }

    /** The table's columns that a write sets to DEFAULT, by the place of that word. */
    public Map<Span, Column> resetBy(Block write) {
        Map<Span, Column> reset = new LinkedHashMap<>();
        for (Dml.Assignment assignment : write.assignments()) {
            List<Expression> values = assignment.multiple() && assignment.value() instanceof Expression.Row row
                    ? row.fields()
                    : List.of(assignment.value());
            for (int index = 0;
                    index < Math.min(values.size(), assignment.columns().size());
                    index++) {
                Expression value = values.get(index);
                if (Insertion.isDefault(value)) {
                    columnNamed(assignment.columns().get(index).name())
                            .ifPresent(column -> reset.put(value.span(), column));
                }
            }
        }
        return reset;
    }

    /** The column of the table that the statement writes by this name. */
    public Optional<Column> columnNamed(String name) {
        return chain.size() == 1
                ? table().column(name)
                : table().columns().stream()
                        .filter(column -> nameOf(column.name()).equals(Optional.of(name)))
                        .findFirst();
    }

    /** The column's fields in as many of the chain's last relations as show it. */
    private List<Field> path(String column) {
        List<Field> path = new ArrayList<>(List.of(base().field(column)));
        for (int level = chain.size() - 2; level >= 0; level--) {
            Source view = chain.get(level);
            List<Output> outputs = view.body == null ? List.of() : view.body.outputs;
            int index = outputs.stream().map(Output::field).toList().indexOf(path.get(0));
            if (index < 0) {
                break;
            }
            path.add(0, view.fields.get(index));
        }
        return path;
    }
}
