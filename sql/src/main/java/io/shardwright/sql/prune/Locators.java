package io.shardwright.sql.prune;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.prune.Locator.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Finds the {@link Locator}s of a table, by the names of their columns. */
public record Locators(PlanningContext context) {
    /** Those of the rows that it has, the shard key first. There are none unless it is sharded. */
    public List<Locator<String>> of(Table table) {
        Table root = context.schema().root(table);
        if (!(context.distribution(root) instanceof Distribution.Sharded sharded)) {
            return List.of();
        }
        Set<Locator<String>> found = new LinkedHashSet<>(List.of(placing(sharded)));
        for (Link link : context.layout().links()) {
            if (link.child().equals(root.name()) && !sharded.parent().equals(Optional.of(link))) {
                boolean checked = root.foreignKeys().stream().anyMatch(key -> checksAtOnce(key, link));
                found.add(
                        checked
                                ? reference(link, Kind.REFERENCE, isNeverNull(root, link.columns()))
                                : reference(link, Kind.DEFERRED_REFERENCE, false));
            }
            if (link.parent().equals(root.name())) {
                found.add(own(root, link.parentColumns()));
            }
        }
        for (UniqueIndex index : root.uniqueIndexes()) {
            if (index.isPlain() && holdsAcrossNodes(root, index)) {
                found.add(own(root, index.columns()));
            }
        }
        return found.stream()
                .filter(locator -> locator.isShardKey() || comparesAsKeys(table, locator.columns()))
                .toList();
    }

    /** The one that decides where a new row goes. */
    public static Locator<String> placing(Distribution.Sharded sharded) {
        return sharded.parent()
                .map(link -> reference(link, Kind.REFERENCE, true))
                .orElseGet(() -> Locator.shardKey(sharded.placingColumns()));
    }

    private static Locator<String> own(Table table, List<String> columns) {
        return reference(new Link(table.name(), columns, table.name(), columns), Kind.OWN, isNeverNull(table, columns));
    }

    private static Locator<String> reference(Link link, Kind kind, boolean total) {
        List<String> unique = new ArrayList<>(link.parentColumns());
        unique.sort(Comparator.naturalOrder());
        List<String> columns = unique.stream()
                .map(column -> link.columns().get(link.parentColumns().indexOf(column)))
                .toList();
        return new Locator<>(new Locator.Domain(Optional.of(link.parent()), List.copyOf(unique)), columns, kind, total);
    }

    private static boolean checksAtOnce(ForeignKey key, Link link) {
        return !key.deferrable()
                && key.target().equals(link.parent())
                && key.columns().equals(link.columns())
                && key.targetColumns().equals(link.parentColumns());
    }

    /** A key that one node enforces says nothing new, and one whose global index is being built may have duplicates. */
    private boolean holdsAcrossNodes(Table root, UniqueIndex index) {
        TableName name = root.name();
        return index.columns().stream()
                        .flatMap(column -> root.column(column).stream())
                        .anyMatch(Column::isGeneratedId)
                || context.layout().indexesOf(name).stream()
                        .anyMatch(global -> global.unique()
                                && global.ready()
                                && global.source().localIndex().equals(index.name()));
    }

    private static boolean isNeverNull(Table table, List<String> columns) {
        return columns.stream()
                .allMatch(name -> table.column(name).filter(Column::notNull).isPresent());
    }

    /** Whether values that a statement takes for equal are equal for the index too. */
    private static boolean comparesAsKeys(Table table, List<String> columns) {
        return columns.stream()
                .allMatch(name -> table.column(name)
                        .filter(column -> column.keyType().isPresent())
                        .filter(column -> column.collation().stream().allMatch(collation -> collation.deterministic()))
                        .isPresent());
    }
}
