package io.shardwright.sql.route;

import com.google.common.base.Ascii;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger.Event;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.plan.PlanningContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the <em>id keys</em>, which have a generated id and lack the shard key, and a statement's {@link IdUse} of them.
 * A node cannot tell a given id from a generated one, so whatever is not proved to come from the default counts as given.
 */
public record IdKeys(PlanningContext context) {
    /** @param family the table and its partitions */
    private record Key(List<Table> family, Column id, List<String> columns) {}

    /** Whether any key rests on a sequence. */
    public boolean anySequence() {
        return context.layout().shardedTables().keySet().stream()
                .flatMap(table -> keysOf(table).stream())
                .anyMatch(key -> key.id.sequence().isPresent());
    }

    /** Whether rows of a table that come with just these columns give an id. */
    public boolean givenBy(Table table, List<String> columns) {
        return keysOf(context.rootName(table)).stream().anyMatch(key -> columns.contains(key.id.name()));
    }

    /** For code that is known only by its effects. */
    public IdUse useBy(Effects code) {
        return use(List.of(), code);
    }

    /** @param code the effects of all functions and triggers that the statement runs */
    IdUse useBy(Bindings bindings, Effects code) {
        return use(bindings.blocks().stream().filter(Block::isWrite).toList(), code);
    }

    private IdUse use(List<Block> writes, Effects code) {
        if (writes.isEmpty() && code.writes().isEmpty() && code.traits().isEmpty()) {
            return IdUse.NONE;
        }
        boolean gives = false;
        boolean draws = false;
        for (Block write : writes) {
            WriteTarget target = WriteTarget.of(write).orElse(null);
            if (target != null) {
                Set<Event> events = WriteAnalysis.events(write);
                for (Key key : keysOf(context.rootName(target.table()))) {
                    gives |= gives(write, target, key) || setByCode(key, events);
                    draws |= events.contains(Event.INSERT) && key.id.sequence().isPresent();
                }
                gives |= cascadesToKey(target.table(), write);
            }
        }
        for (TableName table :
                code.isOpaque() ? context.layout().shardedTables().keySet() : code.writes()) {
            for (Key key : keysOf(table)) {
                gives |= code.isOpaque() || setByCode(key, Set.of(Event.INSERT)) || listedInRoutine(key);
                draws |= key.id.sequence().isPresent();
            }
        }
        boolean resets = (code.has(Trait.RESETS_SEQUENCES) || (code.isOpaque() && anyRoutineResets())) && anySequence();
        // What such a statement draws before it sets the sequence back must not be trusted later.
        return new IdUse(gives || (resets && draws), draws, resets);
    }

    private static boolean gives(Block write, WriteTarget target, Key key) {
        Column id = target.table().column(key.id.name()).orElseThrow();
        boolean defaultOfView = target.chain().size() > 1
                && !Insertion.defaultOf(target, id)
                        .equals(Insertion.defaultOf(new WriteTarget(List.of(target.base())), id));
        for (Insertion insertion : Insertion.of(write, target)) {
            int position = insertion.valuePosition(id);
            boolean listed = position >= 0
                    && (insertion.query() != null
                            || insertion.rows().stream().anyMatch(row -> Insertion.value(row, position) != null));
            if (listed || defaultOfView) {
                return true;
            }
        }
        return key.columns.stream().anyMatch(target::isAssigned);
    }

    /** Whether a trigger, a generated column or a partition's own default may decide the key's value. */
    private boolean setByCode(Key key, Set<Event> events) {
        CodeAnalysis analysis = CodeAnalysis.of(context.schema());
        List<String> columns = events.contains(Event.UPDATE) ? key.columns : List.of(key.id.name());
        for (Table table : key.family) {
            for (String name : columns) {
                Column column = table.column(name).orElseThrow();
                boolean otherDefault = name.equals(key.id.name())
                        && column.defaultExpression().isPresent()
                        && !column.defaultExpression().equals(key.id.defaultExpression());
                if (column.generated()
                        || otherDefault
                        || table.triggers().stream()
                                .filter(trigger -> !Collections.disjoint(trigger.events(), events))
                                .anyMatch(trigger -> analysis.mayAssign(trigger, name))) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Whether a foreign key's action may change a column of some id key. */
    private boolean cascadesToKey(Table target, Block write) {
        Set<Event> events = WriteAnalysis.events(write);
        if (events.equals(Set.of(Event.INSERT))) {
            return false;
        }
        Set<TableName> written = events.stream()
                .flatMap(event -> CodeAnalysis.of(context.schema()).written(target, event).writes().stream())
                .collect(Collectors.toSet());
        return written.stream()
                .flatMap(table -> keysOf(table).stream())
                .anyMatch(key -> key.family.stream()
                        .flatMap(table -> table.foreignKeys().stream())
                        .anyMatch(
                                foreign -> changes(foreign) && !Collections.disjoint(foreign.columns(), key.columns)));
    }

    private static boolean changes(ForeignKey key) {
        return key.onUpdate() == ForeignKey.Action.CASCADE
                || key.onUpdate() == ForeignKey.Action.SET_DEFAULT
                || key.onDelete() == ForeignKey.Action.SET_DEFAULT;
    }

    /** Whether any routine, reached or not, has an INSERT that may list the id. */
    private boolean listedInRoutine(Key key) {
        Set<String> names = Stream.concat(
                        key.family.stream(),
                        context.schema().tables().stream()
                                .filter(table -> table.view().isPresent()))
                .map(table -> table.name().name())
                .collect(Collectors.toSet());
        return context.schema().routines().stream()
                .anyMatch(routine -> InsertedColumns.mayList(routine.body(), names, key.family.get(0), key.id.name()));
    }

    private boolean anyRoutineResets() {
        return context.schema().routines().stream()
                .map(routine -> Ascii.toLowerCase(routine.body()))
                .anyMatch(body -> body.contains("setval") || body.contains("restart"));
    }

    private List<Key> keysOf(TableName root) {
        ShardedTable sharded = context.layout().shardedTables().get(root);
        Table table = context.schema().table(root).orElse(null);
        if (sharded == null || table == null) {
            return List.of();
        }
        List<Table> family = context.withPartitions(table);
        List<Key> keys = new ArrayList<>();
        for (Table holder : family) {
            for (UniqueIndex index : holder.uniqueIndexes()) {
                if (!index.columns().containsAll(sharded.decidingColumns())) {
                    index.columns().stream()
                            .flatMap(name -> Stream.of(table, holder).flatMap(each -> each.column(name).stream()))
                            .filter(Column::isGeneratedId)
                            .findFirst()
                            .ifPresent(id -> keys.add(new Key(family, id, index.columns())));
                }
            }
        }
        return keys;
    }
}
