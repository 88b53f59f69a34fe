package io.shardwright.sql.route;

import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger.Event;
import io.shardwright.sql.bind.Bindings;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.WriteTarget;
import io.shardwright.sql.effects.CodeAnalysis;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.ForeignKeyReach;
import io.shardwright.sql.effects.ForeignKeyReach.Reference;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.plan.PlanningContext;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Finds what a statement leaves the router to do for the foreign keys that no node can enforce alone. */
record CrossNodeKeys(PlanningContext context) {
    /** @param code the effects of all functions and triggers that the statement runs */
    void note(Bindings bindings, Effects code, Needs needs) {
        List<Block> writes = bindings.blocks().stream().filter(Block::isWrite).toList();
        // A procedure can commit only if it runs in no transaction of ours.
        boolean codeWrites = (code.isOpaque() || !code.writes().isEmpty()) && !code.has(Trait.TRANSACTION_CONTROL);
        if (writes.isEmpty() && !codeWrites) {
            return;
        }
        List<Reference> references = ForeignKeyReach.beyondNode(context.schema(), context.layout());
        if (references.isEmpty()) {
            return;
        }
        for (Block write : writes) {
            WriteTarget.of(write).ifPresent(target -> note(write, target, references, needs));
        }
        if (codeWrites
                && references.stream()
                        .anyMatch(each -> code.isOpaque()
                                || code.writes().contains(each.child())
                                || code.writes().contains(each.parent()))) {
            needs.add(Effect.CHECKS_FOREIGN_KEYS);
        }
    }

    private void note(Block write, WriteTarget target, List<Reference> references, Needs needs) {
        CodeAnalysis analysis = CodeAnalysis.of(context.schema());
        TableName root = context.rootName(target.table());
        Predicate<String> changes = column -> target.isAssigned(column)
                || context.withPartitions(target.table()).stream()
                        .anyMatch(part -> WriteAnalysis.changesByItself(analysis, part, column));
        for (Event event : WriteAnalysis.events(write)) {
            Predicate<List<String>> touches =
                    columns -> event != Event.UPDATE || columns.stream().anyMatch(changes);
            Set<TableName> cascaded = event == Event.INSERT ? Set.of() : cascadesOf(root, event, touches);
            for (Reference each : references) {
                boolean asChild = each.child().equals(root)
                        && event != Event.DELETE
                        && touches.test(each.key().columns());
                boolean asParent = each.parent().equals(root)
                        && event != Event.INSERT
                        && touches.test(each.key().targetColumns());
                if (each.crossesNodes() && (asParent || cascaded.contains(each.parent()))) {
                    needs.add(Effect.FEEDS);
                } else if (asChild
                        || (asParent && (each.key().deferrable() || event == Event.UPDATE))
                        || cascaded.contains(each.child())) {
                    needs.add(Effect.CHECKS_FOREIGN_KEYS);
                }
            }
        }
    }

    /** The tables that foreign keys may carry a change of a table to. */
    private Set<TableName> cascadesOf(TableName root, Event event, Predicate<List<String>> touches) {
        List<Reference> all = ForeignKeyReach.all(context.schema(), context.layout());
        Set<TableName> reached = new HashSet<>();
        for (boolean grew = true; grew; ) {
            grew = false;
            for (Reference each : all) {
                ForeignKey key = each.key();
                boolean direct = each.parent().equals(root)
                        && touches.test(key.targetColumns())
                        && (event == Event.DELETE ? key.onDelete() : key.onUpdate()).writes();
                if (direct
                        || (reached.contains(each.parent())
                                && (key.onDelete().writes() || key.onUpdate().writes()))) {
                    grew |= reached.add(each.child());
                }
            }
        }
        return reached;
    }
}
