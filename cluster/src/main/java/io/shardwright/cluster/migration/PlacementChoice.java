package io.shardwright.cluster.migration;

import io.shardwright.cluster.metadata.PlacedTables.Placed;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Where a table's foreign keys say that it belongs. */
public final class PlacementChoice {
    private PlacementChoice() {}

    /**
     * The placements that would keep one of its foreign keys on one node, the best first. Columns that cannot be NULL come
     * first, since all rows with a NULL share one node. Then a key of its own comes before a parent, and then the first column.
     */
    public static List<Placed> of(Table table, Layout layout) {
        List<Placed> choices = new ArrayList<>();
        for (ForeignKey key : table.foreignKeys()) {
            ShardedTable target = layout.shardedTables().get(key.target());
            if (target == null
                    || layout.group(target.group()).isPlaceholder()
                    || layout.ancestry(key.target()).tables().contains(table.name())) {
                continue;
            }
            if (target.parent().isEmpty() && key.targetColumns().containsAll(target.keyColumns())) {
                List<String> own = target.keyColumns().stream()
                        .map(column -> key.columns().get(key.targetColumns().indexOf(column)))
                        .toList();
                choices.add(new Placed(table.name(), Optional.of(target.group()), own, false));
            } else {
                choices.add(Placed.child(
                        target.group(), new Link(table.name(), key.columns(), key.target(), key.targetColumns())));
            }
        }
        choices.sort(Comparator.<Placed, Boolean>comparing(choice -> mayBeNull(table, choice))
                .thenComparing(choice -> choice.parent().isPresent())
                .thenComparing(
                        choice -> table.columnIndex(choice.decidingColumns().get(0))));
        return choices;
    }

    private static boolean mayBeNull(Table table, Placed choice) {
        return !choice.decidingColumns().stream()
                .flatMap(name -> table.column(name).stream())
                .allMatch(Column::notNull);
    }
}
