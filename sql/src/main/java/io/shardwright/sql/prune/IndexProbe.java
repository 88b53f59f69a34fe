package io.shardwright.sql.prune;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Link;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.IndexQuery;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.RowId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A way to learn the keys of a scan's rows from a global index: that of its own table, or of one that it is joined to by
 * the key.
 *
 * @param terms what the statement says of the index's columns
 * @param keyFields for some fields of the scan's key, the field of the indexed table's key that each equals
 * @param parent for a child table, whose entries hold no key, the columns that they refer to
 */
public record IndexProbe(
        GlobalIndex index, ColumnCondition terms, Map<Integer, Integer> keyFields, Optional<IdColumns> parent) {
    private static final Comparator<IndexProbe> MOST_SELECTIVE = Comparator.comparing(
                    (IndexProbe probe) -> !probe.index.unique())
            .thenComparing(probe -> !probe.index.sync());

    /** The probes for a scan with this key, the most selective first. */
    public static List<IndexProbe> of(List<Field> key, Restrictions restrictions, PlanningContext context) {
        List<IndexProbe> probes = new ArrayList<>();
        for (GlobalIndex index : context.layout().indexes()) {
            if (index.servesLookups()) {
                origins(key, index, restrictions, context).forEach((source, keyFields) -> {
                    ColumnCondition terms = restrictions.on(
                            source, index.columns().stream().map(source::field).toList());
                    if (!terms.isAny() && keyFields.containsKey(0)) {
                        probes.add(new IndexProbe(index, terms, keyFields, Optional.empty()));
                    }
                });
            }
        }
        probes.sort(MOST_SELECTIVE);
        return probes;
    }

    /** The same for a scan of a child table. */
    public static List<IndexProbe> ofChild(Source scan, Link link, Restrictions restrictions, PlanningContext context) {
        Optional<IdColumns> parent = IdColumns.referredTo(link, context);
        return context.layout().indexesOf(link.child()).stream()
                .filter(index -> index.servesLookups()
                        && index.source().keyColumns().equals(link.columns())
                        && scan.table().columnNames().containsAll(index.columns()))
                .map(index -> new IndexProbe(
                        index,
                        restrictions.on(
                                scan, index.columns().stream().map(scan::field).toList()),
                        Map.of(),
                        parent))
                .filter(probe -> !probe.terms.isAny())
                .sorted(MOST_SELECTIVE)
                .toList();
    }

    /** The scans of the indexed table from whose key columns the fields get their values. */
    private static Map<Source, Map<Integer, Integer>> origins(
            List<Field> key, GlobalIndex index, Restrictions restrictions, PlanningContext context) {
        Map<Source, Map<Integer, Integer>> origins = new LinkedHashMap<>();
        for (int field = 0; field < key.size(); field++) {
            for (Field origin : restrictions.flows().origins(key.get(field))) {
                Source source = origin.source();
                if (source.kind() == Source.Kind.TABLE && origin.column().isPresent()) {
                    TableName root = context.rootName(source.table());
                    int position = index.source()
                            .keyColumns()
                            .indexOf(origin.column().get().name());
                    if (root.equals(index.table())
                            && position >= 0
                            && source.table().columnNames().containsAll(index.columns())) {
                        origins.computeIfAbsent(source, unused -> new HashMap<>())
                                .put(field, position);
                    }
                }
            }
        }
        return origins;
    }

    public Optional<IndexQuery> query(Constants constants) {
        return IndexQuery.of(index, constants.resolve(terms));
    }

    /** The parents of the rows that a lookup has found, if it is of a child table and has been made. */
    public Optional<Set<RowId>> parents(Constants constants) {
        return parent.flatMap(columns -> query(constants)
                .map(constants.arguments().found()::get)
                .map(found ->
                        found.stream().map(values -> new RowId(columns, values)).collect(Collectors.toSet())));
    }

    /** What the lookups that have been made say of the scan's key. */
    KeyCondition keys(Constants constants) {
        List<List<KeyValue>> found =
                query(constants).map(constants.arguments().found()::get).orElse(null);
        if (found == null) {
            return KeyCondition.ANY;
        }
        List<KeyCondition> fields = new ArrayList<>();
        keyFields.forEach((field, position) -> fields.add(KeyCondition.in(
                field, found.stream().map(key -> key.get(position)).distinct().toList())));
        return found.isEmpty() ? KeyCondition.NONE : KeyCondition.and(fields);
    }
}
