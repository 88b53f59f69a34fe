package io.shardwright.sql.route;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.GlobalIndex;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.core.schema.Trigger.Event;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Insertion;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.Attachment;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.locality.Locality;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.prune.ColumnCondition;
import io.shardwright.sql.prune.InsertedKeys;
import io.shardwright.sql.prune.KeyedAccess;
import io.shardwright.sql.prune.RowProbe;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Finds what a write needs for its target: the new rows' nodes, and the defaults and triggers that it sets off. */
record WriteAnalysis(PlanningContext context, InsertedKeys keys, CodeAnalysis analysis, CodeRules rules) {
    static Set<Event> events(Block write) {
        return WriteTarget.events(write);
    }

    Needs of(Block write) {
        Needs needs = new Needs();
        needs.add(Effect.WRITES);
        WriteTarget target = WriteTarget.of(write).orElse(null);
        if (target == null) {
            return needs;
        }
        Distribution distribution = context.distribution(target.table());
        if (distribution instanceof Distribution.Sharded sharded) {
            sharded(write, target, sharded, needs);
        } else {
            needs.needHome("the write to " + target.table().name());
            if (distribution instanceof Distribution.Reference
                    || context.layout().feedsAnyWrite()) {
                needs.add(Effect.FEEDS);
            }
        }
        for (Event event : events(write)) {
            if (movesChildRows(target, event)) {
                // A new row seldom has to move, and is treated like one whose parent must be checked.
                needs.add(event == Event.INSERT ? Effect.CHECKS_FOREIGN_KEYS : Effect.FEEDS);
            }
        }
        if (!context.layout().indexes().isEmpty() && changesIndex(write, target)) {
            needs.add(Effect.FEEDS);
        }
        for (Column column : defaulted(write, target)) {
            Insertion.defaultOf(target, column).ifPresent(sql -> {
                needs.add(NeedsAnalysis.ofExpression(sql, context, rules));
                if (target.nameOf(column.name()).isEmpty()) {
                    // A view hides the column, so the planner cannot spell its default out.
                    rules.note(analysis.text(sql, List.of()), needs);
                }
            });
        }
        for (Source written : target.chain()) {
            events(write).forEach(event -> code(target, written.table(), event, needs));
        }
        return needs;
    }

    private boolean movesChildRows(WriteTarget target, Event event) {
        PlacingLinks links = new PlacingLinks(context);
        Table table = target.table();
        List<Table> parts = context.withPartitions(table);
        Predicate<String> mayChange = column ->
                target.isAssigned(column) || parts.stream().anyMatch(part -> changesByItself(analysis, part, column));
        return links.mayMoveRows(table, event, mayChange)
                || reached(table, event).stream()
                        .filter(each -> !parts.contains(each) || refersToItself(each, event))
                        .anyMatch(links::mayMoveRowsByCascade);
    }

    private static boolean refersToItself(Table table, Event event) {
        return table.foreignKeys().stream().anyMatch(key -> carries(key, table, event));
    }

    /** Whether the write, or what its foreign keys cascade to, may change the entries of a synchronous global index. */
    private boolean changesIndex(Block write, WriteTarget target) {
        Table table = target.table();
        TableName root = context.rootName(table);
        for (Event event : events(write)) {
            for (Table each : reached(table, event)) {
                TableName its = context.rootName(each);
                boolean anyColumn = event != Event.UPDATE || !its.equals(root) || refersToItself(each, event);
                for (GlobalIndex index : context.layout().indexesOf(its)) {
                    if (index.sync()
                            && index.source().usedColumns().stream()
                                    .anyMatch(column -> anyColumn
                                            || target.isAssigned(column)
                                            || changesByItself(analysis, each, column))) {
                        return true;
                    }
                }
            }
        }
        return false;
    }

    static boolean changesByItself(CodeAnalysis analysis, Table table, String column) {
        return table.column(column).filter(Column::generated).isPresent()
                || table.triggers().stream().anyMatch(trigger -> analysis.mayAssign(trigger, column));
    }

    private static Set<Column> defaulted(Block write, WriteTarget target) {
        Set<Column> columns = new LinkedHashSet<>();
        Insertion.of(write, target).forEach(insertion -> columns.addAll(insertion.defaulted()));
        columns.addAll(target.resetBy(write).values());
        return columns;
    }

    private void sharded(Block write, WriteTarget target, Distribution.Sharded sharded, Needs needs) {
        List<String> key = sharded.placingColumns();
        Table table = target.table();
        for (Insertion insertion : Insertion.of(write, target)) {
            ColumnCondition rows = ColumnCondition.or(keys.rows(insertion, key)).placing(sharded);
            needs.add(new KeyedAccess(
                            table.name().toString(),
                            CodeRules.ready(sharded.group()),
                            List.of(),
                            List.of(),
                            rows,
                            List.of())
                    .foundBy(RowProbe.of(insertion, sharded, keys, context).stream()
                            .toList()));
        }
        Set<Event> events = events(write);
        for (String column : key) {
            boolean byTrigger = context.withPartitions(table).stream()
                    .flatMap(each -> each.triggers().stream())
                    .filter(trigger -> trigger.events().stream().anyMatch(events::contains))
                    .anyMatch(trigger -> analysis.mayAssign(trigger, column));
            boolean generated = table.column(column).orElseThrow().generated() && events.contains(Event.UPDATE);
            if (byTrigger || generated || target.isAssigned(column)) {
                needs.add(Effect.FEEDS);
            }
        }
        if (!Arbiters.acrossNodes(write, context).isEmpty()) {
            needs.add(Effect.CONFLICTS_ANYWHERE);
        }
        if (write.where().stream()
                .anyMatch(condition -> condition.expression() instanceof Expression.Special special
                        && special.keyword().equals("current of"))) {
            needs.refuse(
                    "WHERE CURRENT OF cannot name a row of the sharded table " + table.name() + ".",
                    "Fetch the row's primary key, and name the row by that.");
        }
    }

    private void code(WriteTarget target, Table table, Event event, Needs needs) {
        Effects all = analysis.writing(table, event);
        rules.note(all, needs);
        Locality locality = Locality.of(context.schema(), context.layout());
        boolean staysInTable = event == Event.UPDATE && table.equals(target.table()) && !updateMayCascade(target);
        for (Attachment code : analysis.attachments(table, event)) {
            Effects effects = analysis.attachment(code);
            if ((effects.equals(Effects.NONE) && code.trigger() == null)
                    || (staysInTable && !context.rootName(code.table()).equals(context.rootName(table)))) {
                continue;
            }
            Distribution distribution = context.distribution(code.table());
            boolean usesShards =
                    effects.tables().stream().anyMatch(context.layout().shardedTables()::containsKey);
            boolean sharded = distribution instanceof Distribution.Sharded;
            boolean vouched = isDeclared(code) && (sharded || !usesShards);
            if (vouched && (effects.isOpaque() || usesShards)) {
                rules.refuseIfJoining(code.subject(), context.rootName(code.table()), needs);
            }
            if (sharded
                    || (distribution instanceof Distribution.Reference
                            && code.kind().runsOnCopies())) {
                Effects rest = locality.rest(code);
                rules.applyProven(code.subject(), effects, rest, needs);
                rules.applyOnEveryNode(code.subject(), rest, vouched, needs);
                if (sharded && usesShards && !vouched) {
                    keepToKey(target, code, needs);
                }
                if (sharded && rules.statementTriggers.add(code, effects, locality)) {
                    fireOnce(target, code, needs);
                }
            } else {
                rules.apply(code.subject(), effects, vouched, needs);
            }
        }
    }

    /** Whether an update may change what a foreign key with an action points at, or move a row between partitions. */
    private boolean updateMayCascade(WriteTarget target) {
        Table table = target.table();
        return table.kind() != Table.Kind.TABLE
                || table.partition()
                || context.schema().tables().stream()
                        .flatMap(child -> child.foreignKeys().stream())
                        .filter(key -> carries(key, table, Event.UPDATE))
                        .flatMap(key -> key.targetColumns().stream())
                        .anyMatch(column -> target.isAssigned(column) || changesByItself(analysis, table, column));
    }

    /** A policy would judge a row with a new key by the rows of its old node, and deny it without cause. */
    private void keepToKey(WriteTarget target, Attachment code, Needs needs) {
        needs.add(Effect.KEEPS_TO_KEY);
        ShardedTable placed = context.layout().shardedTables().get(context.rootName(target.table()));
        if (code.kind() == Attachment.Kind.POLICY
                && placed != null
                && placed.parent().map(Link::columns).orElse(placed.keyColumns()).stream()
                        .anyMatch(target::isAssigned)) {
            needs.refuse(
                    code.subject() + " uses other rows of its row's shard key, which this statement sets.",
                    "Leave the key out of the SET list. To change it, delete the row and insert it again.");
        }
    }

    private void fireOnce(WriteTarget target, Attachment code, Needs needs) {
        CodeRules.relay(needs);
        boolean cascades = !context.rootName(code.table()).equals(context.rootName(target.table()));
        if (cascades || needs.has(Effect.CONFLICTS_ANYWHERE)) {
            needs.refuse(
                    code.subject() + " fires for each statement, and could fire more than once through "
                            + (cascades ? "a foreign key's action." : "an ON CONFLICT that reaches other nodes."),
                    "Write " + code.table().name()
                            + " in a plain statement of its own, or use a trigger FOR EACH ROW.");
        }
    }

    private boolean isDeclared(Attachment code) {
        Trigger trigger = code.trigger();
        // In a salted group, code that keeps to one key may still need several nodes.
        boolean salted = context.distribution(code.table()) instanceof Distribution.Sharded sharded
                && sharded.group().salted();
        return trigger != null
                && context.layout().localFunction(trigger.function()).isPresent()
                && !salted;
    }

    /** The table, and those that foreign keys may carry the change to. */
    private List<Table> reached(Table table, Event event) {
        List<Table> reached = new ArrayList<>(context.withPartitions(table));
        for (int index = 0; event != Event.INSERT && index < reached.size(); index++) {
            Table parent = reached.get(index);
            for (Table child : context.schema().tables()) {
                if (child.foreignKeys().stream().anyMatch(key -> carries(key, parent, event))
                        && !reached.contains(child)) {
                    reached.addAll(context.withPartitions(child));
                }
            }
        }
        return reached;
    }

    private static boolean carries(ForeignKey key, Table parent, Event event) {
        ForeignKey.Action action = event == Event.DELETE ? key.onDelete() : key.onUpdate();
        return key.target().equals(parent.name()) && action.writes();
    }
}
