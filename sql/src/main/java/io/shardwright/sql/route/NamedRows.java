package io.shardwright.sql.route;

import io.shardwright.core.schema.TableName;
import io.shardwright.sql.plan.References;
import io.shardwright.sql.plan.RowId;
import io.shardwright.sql.prune.Constants;
import io.shardwright.sql.prune.KeyedAccess;
import io.shardwright.sql.prune.RowProbe;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The rows whose nodes, once they are known, tell those of a statement.
 *
 * @param read those that the rows which it reads lie with; none unless that goes for every scan that has several nodes
 * @param parents those of the rows that it inserts
 * @param references those that must stay on their nodes, for {@code read} to tell the nodes of every scan
 * @param areItsOwn whether it reads one table once, and gives or writes at most one row for each of {@code read}
 */
public record NamedRows(Set<RowId> read, Set<RowId> parents, Set<References> references, boolean areItsOwn) {
    static final NamedRows NONE = new NamedRows(Set.of(), Set.of(), Set.of(), false);

    static NamedRows of(List<KeyedAccess> accesses, boolean plainScan, Constants constants) {
        Set<References> references = new LinkedHashSet<>();
        Set<RowId> read = new LinkedHashSet<>();
        Set<RowId> parents = new LinkedHashSet<>();
        boolean narrows = true;
        boolean own = plainScan;
        for (KeyedAccess access : accesses) {
            if (access.nodes(constants).size() <= 1) {
                continue;
            }
            Optional<Map.Entry<RowProbe.Kind, Set<RowId>>> best = access.rowProbes().stream()
                    .flatMap(probe -> probe.ids(constants).map(ids -> Map.entry(probe.kind(), ids)).stream())
                    .min(Comparator.comparingInt(probe -> read.containsAll(probe.getValue())
                            ? 0
                            : probe.getValue().size()));
            if (best.isEmpty()) {
                Optional<References> joined = access.referenceProbes().stream()
                        .flatMap(probe -> probe.references(constants).stream())
                        .findFirst();
                narrows &= joined.isPresent();
                joined.ifPresent(references::add);
                joined.ifPresent(some -> read.addAll(some.ids()));
            } else {
                RowProbe.Kind kind = best.get().getKey();
                (kind == RowProbe.Kind.NEW_PARENT ? parents : read)
                        .addAll(best.get().getValue());
                own &= kind == RowProbe.Kind.OWN;
            }
        }
        parents.removeIf(RowId::hasNull);
        references.removeIf(some -> some.ids().isEmpty());
        NamedRows all = new NamedRows(read, parents, references, own && !read.isEmpty());
        return narrows ? all : all.withoutReads();
    }

    public NamedRows withoutReads() {
        return new NamedRows(Set.of(), parents, Set.of(), false);
    }

    public NamedRows withoutParents() {
        return new NamedRows(read, Set.of(), references, areItsOwn);
    }

    /** The tables that must be read to confirm the nodes of the statement's scans. */
    public Set<TableName> tablesRead() {
        Set<TableName> tables = RowId.tablesOf(read);
        references.forEach(
                some -> tables.addAll(List.of(some.table(), some.target().table())));
        return tables;
    }

    public boolean isEmpty() {
        return read.isEmpty() && parents.isEmpty();
    }

    public Set<RowId> all() {
        Set<RowId> all = new LinkedHashSet<>(read);
        all.addAll(parents);
        return all;
    }
}
