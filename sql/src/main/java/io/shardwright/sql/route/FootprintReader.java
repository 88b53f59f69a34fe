package io.shardwright.sql.route;

import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.prune.InsertedKeys;
import io.shardwright.sql.prune.Restrictions;
import io.shardwright.sql.route.Footprint.Access;
import io.shardwright.sql.route.Footprint.Kind;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.FromItem;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads a {@link Footprint} off a bound statement. */
final class FootprintReader {
    private final Bindings bindings;
    private final Restrictions restrictions;
    private final List<Access> accesses = new ArrayList<>();
    private final Map<Source, Integer> indexes = new LinkedHashMap<>();

    FootprintReader(Bindings bindings) {
        this.bindings = bindings;
        this.restrictions = new Restrictions(bindings);
    }

    Footprint read() {
        Map<Source, WriteTarget> writes = new HashMap<>();
        for (Block block : bindings.blocks()) {
            WriteTarget.of(block).ifPresent(target -> writes.put(target.base(), target));
        }
        List<String> unknown = new ArrayList<>();
        for (Source source : bindings.sources()) {
            WriteTarget target = writes.get(source);
            if (source.kind() == Source.Kind.UNLISTED) {
                unknown.add(((FromItem.TableRef) source.item()).name().toString());
            } else if (source.kind() == Source.Kind.TABLE && target == null) {
                addScan(source, Kind.READ, Set.of());
            } else if (source.kind() == Source.Kind.TABLE && target != null) {
                addWrite(target.named().block(), target);
            }
        }
        List<Routine> routines = bindings.blocks().stream()
                .flatMap(bindings::routinesCalledIn)
                .distinct()
                .toList();
        return new Footprint(List.copyOf(accesses), joins(), routines, unknown);
    }

    private void addWrite(Block write, WriteTarget target) {
        Set<String> updated = target.table().columnNames().stream()
                .filter(target::isAssigned)
                .collect(Collectors.toCollection(LinkedHashSet::new));
        boolean isInsert = write.core() instanceof Dml.Insert;
        if (!isInsert) {
            boolean deletes = WriteAnalysis.events(write).contains(Trigger.Event.DELETE);
            addScan(target.base(), !updated.isEmpty() ? Kind.UPDATE : deletes ? Kind.DELETE : Kind.READ, updated);
        }
        InsertedKeys keys = new InsertedKeys(bindings, restrictions);
        for (Insertion insertion : Insertion.of(write, target)) {
            accesses.add(new Access(
                    bindings.schema().root(target.table()).name(),
                    Kind.INSERT,
                    isInsert ? updated : Set.of(),
                    columns -> ColumnCondition.or(keys.rows(insertion, columns))));
        }
    }

    private void addScan(Source source, Kind kind, Set<String> updated) {
        Table table = source.table();
        indexes.put(source, accesses.size());
        accesses.add(new Access(
                bindings.schema().root(table).name(),
                kind,
                updated,
                columns -> table.columnNames().containsAll(columns)
                        ? restrictions.on(
                                source, columns.stream().map(source::field).toList())
                        : ColumnCondition.ANY));
    }

    private List<Footprint.Join> joins() {
        Set<Footprint.Join> joins = new LinkedHashSet<>();
        indexes.forEach((source, index) -> {
            for (Field field : source.fields()) {
                for (Field origin : restrictions
                        .flows()
                        .origins(field, other -> other != field && indexes.containsKey(other.source()))) {
                    Integer other = indexes.get(origin.source());
                    if (other != null && other < index) {
                        joins.add(new Footprint.Join(other, columnName(origin), index, columnName(field)));
                    } else if (other != null && other > index) {
                        joins.add(new Footprint.Join(index, columnName(field), other, columnName(origin)));
                    }
                }
            }
        });
        return List.copyOf(joins);
    }

    private static String columnName(Field field) {
        return field.column().orElseThrow().name();
    }
}
