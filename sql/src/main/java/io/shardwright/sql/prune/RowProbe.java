package io.shardwright.sql.prune;

import com.google.common.collect.Sets;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Link;
import io.shardwright.core.prune.KeyPoints;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.RowId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A way to learn the nodes of some rows from ids that a statement gives: their own, or their parents'.
 *
 * @param names the columns that hold the ids
 * @param rows what the statement says of each of the id's columns: once for a scan, and once for each row of VALUES
 */
public record RowProbe(Kind kind, IdColumns columns, List<String> names, List<List<ColumnCondition>> rows) {
    /** More ids than this are on every node. */
    private static final int MOST_IDS = 1_000;

    /** Whose ids they are. */
    public enum Kind {
        /** Those of a scan's own rows. */
        OWN,
        /** Those of the parents of a scan's rows. */
        PARENT,
        /** Those of the parents of new rows. */
        NEW_PARENT
    }

    /** The probes for a scan of a sharded table. */
    public static List<RowProbe> of(Source scan, Restrictions restrictions, PlanningContext context) {
        Table root = context.schema().root(scan.table());
        List<RowProbe> probes = new ArrayList<>();
        for (IdColumns id : idsOf(root, context)) {
            probes.add(new RowProbe(Kind.OWN, id, id.names(), List.of(conditions(scan, id.names(), restrictions))));
        }
        for (Link link : context.layout().links()) {
            if (link.child().equals(root.name())) {
                IdColumns.referredTo(link, context)
                        .ifPresent(id -> probes.add(new RowProbe(
                                Kind.PARENT,
                                id,
                                link.columns(),
                                List.of(conditions(scan, link.columns(), restrictions)))));
            }
        }
        probes.removeIf(probe -> probe.rows.get(0).stream().anyMatch(ColumnCondition::isAny));
        return probes;
    }

    /** The unique keys by which applications name a sharded table's rows. Others are left to their global indexes. */
    public static Set<IdColumns> idsOf(Table root, PlanningContext context) {
        Set<Set<String>> usual = new HashSet<>();
        root.primaryKey().ifPresent(key -> usual.add(Set.copyOf(key.columns())));
        root.columns().stream().filter(Column::isGeneratedId).forEach(column -> usual.add(Set.of(column.name())));
        context.layout().links().stream()
                .filter(link -> link.parent().equals(root.name()))
                .forEach(link -> usual.add(Set.copyOf(link.parentColumns())));
        Set<IdColumns> ids = new LinkedHashSet<>();
        for (Locator<String> locator : new Locators(context).of(root)) {
            if (!locator.isShardKey()
                    && locator.kind() == Locator.Kind.OWN
                    && usual.contains(Set.copyOf(locator.columns()))) {
                IdColumns.of(root, locator.columns()).ifPresent(ids::add);
            }
        }
        return ids;
    }

    private static List<ColumnCondition> conditions(Source scan, List<String> columns, Restrictions restrictions) {
        return columns.stream()
                .map(name -> scan.table().column(name).isPresent()
                        ? restrictions.on(scan, List.of(scan.field(name)))
                        : ColumnCondition.ANY)
                .toList();
    }

    /** The probe for the rows that are added to a table, if that is a child table. */
    public static Optional<RowProbe> of(
            Insertion insertion, Distribution.Sharded table, InsertedKeys keys, PlanningContext context) {
        return table.parent()
                .flatMap(link -> IdColumns.referredTo(link, context))
                .map(id -> {
                    List<List<ColumnCondition>> byColumn = table.decidingColumns().stream()
                            .map(name -> keys.rows(insertion, List.of(name)))
                            .toList();
                    return new RowProbe(
                            Kind.NEW_PARENT,
                            id,
                            table.decidingColumns(),
                            IntStream.range(0, byColumn.get(0).size())
                                    .mapToObj(row -> byColumn.stream()
                                            .map(all -> all.get(row))
                                            .toList())
                                    .toList());
                });
    }

    /** The probe for one row of VALUES. */
    public RowProbe row(int index) {
        return new RowProbe(kind, columns, names, List.of(rows.get(index)));
    }

    /** Ids among which that of every row is; empty if they cannot be listed. Only new rows' may have a NULL. */
    public Optional<Set<RowId>> ids(Constants constants) {
        Set<RowId> ids = new LinkedHashSet<>();
        for (List<ColumnCondition> row : rows) {
            List<Set<KeyValue>> values = new ArrayList<>();
            long count = 1;
            for (ColumnCondition condition : row) {
                Set<KeyValue> some =
                        KeyPoints.firstValues(constants.resolve(condition)).orElse(null);
                if (some == null || (kind != Kind.NEW_PARENT && some.contains(KeyValue.NULL))) {
                    return Optional.empty();
                }
                count *= some.size();
                if (count > MOST_IDS) {
                    return Optional.empty();
                }
                values.add(some);
            }
            Sets.cartesianProduct(values).forEach(each -> ids.add(new RowId(columns, each)));
        }
        return Optional.of(ids);
    }

    /** The nodes of the rows, if those that their ids name have been located. */
    public Optional<Set<String>> nodes(Group group, Constants constants) {
        return ids(constants).flatMap(ids -> nodes(ids, group, constants, kind == Kind.NEW_PARENT));
    }

    /** @param areNew whether the rows have yet to be added; for others, the lack of a parent is never relied on */
    static Optional<Set<String>> nodes(Set<RowId> ids, Group group, Constants constants, boolean areNew) {
        Map<RowId, Optional<String>> located = constants.arguments().located();
        Set<String> nodes = new HashSet<>();
        for (RowId id : ids) {
            Optional<String> node = id.hasNull() ? Optional.empty() : located.get(id);
            if (node == null || (node.isEmpty() && !areNew)) {
                return Optional.empty();
            }
            nodes.add(node.orElseGet(group::nodeForNull));
        }
        return Optional.of(nodes);
    }
}
