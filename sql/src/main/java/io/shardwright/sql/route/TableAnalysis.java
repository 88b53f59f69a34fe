package io.shardwright.sql.route;

import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger.Event;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.FromItem;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds a statement's {@link TableUse}. Code that the design declares local is trusted to keep to its key. */
final class TableAnalysis {
    private final PlanningContext context;
    private final CodeAnalysis analysis;
    private final Set<TableName> reads = new HashSet<>();
    private final Set<TableName> writes = new HashSet<>();
    private final Set<Event> events = EnumSet.noneOf(Event.class);
    private boolean opaque;
    private boolean keyed = true;
    private boolean sampled;

    TableAnalysis(PlanningContext context) {
        this.context = context;
        this.analysis = CodeAnalysis.of(context.schema());
    }

    /** @param code the effects of all functions, operators, policies and triggers that the statement runs */
    TableUse analyse(Bindings bindings, Needs needs, Effects code) {
        add(code);
        for (Source source : bindings.sources()) {
            if (source.kind() == Source.Kind.TABLE) {
                reads.add(context.rootName(source.table()));
                sampled |= ((FromItem.TableRef) source.item()).sample().isPresent();
            }
        }
        for (Block block : bindings.blocks()) {
            WriteTarget.of(block).ifPresent(target -> write(block, target));
        }
        keyed &= needs.obstacle().isEmpty()
                && !needs.accesses().isEmpty()
                && keepsToGroup(needs.accesses().iterator().next().group().name(), needs);
        boolean repeatable = needs.effects().isEmpty()
                && Set.of(Trait.READS_UNKNOWN_SETTINGS).containsAll(code.traits())
                && !sampled
                && !needs.has(Mark.HOME)
                && !needs.has(Mark.VOLATILE);
        return new TableUse(reads, writes, opaque, keyed, repeatable, events.equals(Set.of(Event.INSERT)));
    }

    private void add(Effects effects) {
        reads.addAll(effects.reads());
        writes.addAll(effects.writes());
        opaque |= effects.isOpaque();
    }

    private void write(Block write, WriteTarget target) {
        for (Event event : WriteAnalysis.events(write)) {
            events.add(event);
            add(analysis.written(target.table(), event));
        }
        ShardedTable sharded = sharded(context.rootName(target.table()));
        keyed &= sharded != null
                && firstField(sharded).stream().noneMatch(column -> mayReachOtherKeys(write, target, column));
    }

    /** The columns that decide the first field of a row's key. */
    private static List<String> firstField(ShardedTable table) {
        return table.parent()
                .map(Link::columns)
                .orElseGet(() -> table.keyColumns().subList(0, 1));
    }

    private boolean mayReachOtherKeys(Block write, WriteTarget target, String key) {
        Table table = target.table();
        if (write.core() instanceof Dml.Insert insert) {
            // DEFAULT VALUES also stands in for a COPY, whose rows have keys of their own.
            if (insert.source() == null) {
                return true;
            }
            if (insert.onConflict() != null
                    && insert.onConflict().target().items().stream()
                            .noneMatch(item -> item instanceof Expression.ColumnRef column
                                    && column.name().simple().equals(key))
                    && !write.assignments().isEmpty()) {
                return true;
            }
        }
        return target.isAssigned(key)
                || table.column(key).orElseThrow().generated()
                || context.withPartitions(table).stream()
                        .flatMap(each -> each.triggers().stream())
                        .anyMatch(trigger -> analysis.mayAssign(trigger, key));
    }

    private boolean keepsToGroup(String group, Needs needs) {
        return needs.accesses().stream()
                        .allMatch(access -> access.group().name().equals(group))
                && Stream.concat(reads.stream(), writes.stream())
                        .map(context.layout().shardedTables()::get)
                        .filter(Objects::nonNull)
                        .allMatch(table -> table.group().equals(group))
                && writes.stream().allMatch(this::isWrittenWithinKey);
    }

    /** Whether every cascade into a written table stays within one value of the first key field. */
    private boolean isWrittenWithinKey(TableName name) {
        ShardedTable child = sharded(name);
        return child != null
                && context.withPartitions(context.schema().table(name).orElseThrow()).stream()
                        .flatMap(table -> table.foreignKeys().stream())
                        .filter(TableAnalysis::cascades)
                        .allMatch(key -> staysWithinKey(key, name, child));
    }

    private boolean staysWithinKey(ForeignKey key, TableName name, ShardedTable child) {
        TableName target =
                context.schema().table(key.target()).map(context::rootName).orElse(key.target());
        if (!writes.contains(target)) {
            return true;
        }
        ShardedTable parent = sharded(target);
        boolean keepsValues = Stream.of(key.onUpdate(), key.onDelete())
                .noneMatch(action -> action == ForeignKey.Action.SET_NULL || action == ForeignKey.Action.SET_DEFAULT);
        if (parent == null || !keepsValues) {
            return false;
        } else if (context.layout().links().contains(new Link(name, key.columns(), target, key.targetColumns()))) {
            return true;
        }
        int position = child.parent().isPresent()
                ? -1
                : key.columns().indexOf(child.keyColumns().get(0));
        return position >= 0 && parent.keyColumns().indexOf(key.targetColumns().get(position)) == 0;
    }

    private static boolean cascades(ForeignKey key) {
        return Stream.of(key.onUpdate(), key.onDelete())
                .anyMatch(action -> action != ForeignKey.Action.NO_ACTION && action != ForeignKey.Action.RESTRICT);
    }

    private @Nullable ShardedTable sharded(TableName root) {
        return context.layout().shardedTables().get(root);
    }
}
