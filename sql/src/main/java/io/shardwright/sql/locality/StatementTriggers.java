package io.shardwright.sql.locality;

import com.google.common.collect.Sets;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.effects.Attachment;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.syntax.Dml;
import io.shardwright.sql.syntax.FromItem;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The statement-level triggers of the sharded tables that one statement writes. Each node that runs the statement fires
 * them, and they can leave nothing but notifications and appended rows. PostgreSQL folds equal notifications into one,
 * and the router keeps the appended rows of one node. A trigger that only copies its transition table, row by row, does
 * on all nodes together what it would do on one.
 */
public final class StatementTriggers {
    /** Each table that such triggers append to, with the table that they are on. */
    private final Map<TableName, TableName> once = new HashMap<>();

    private final Set<TableName> byEveryNode = new HashSet<>();
    private @Nullable String obstacle;

    /** Notes a piece of the code that a write sets off, and says whether it would show if that fired again. */
    public boolean add(Attachment code, Effects effects, Locality locality) {
        Trigger trigger = code.trigger();
        RoutineBody body = trigger == null || trigger.forEachRow()
                ? null
                : locality.body(trigger).orElse(null);
        if (body == null || copiesRows(body, effects)) {
            byEveryNode.addAll(effects.writes());
            return false;
        }
        if (body.queries().stream().anyMatch(StatementTriggers::readsTransitionTable)) {
            obstacle = code.subject() + " would see only one node's rows in its transition table";
        } else if (!isRepeatable(body, effects)) {
            obstacle = code.subject() + " would show that it fires on each node";
        }
        for (TableName table : effects.writes()) {
            if (!once.computeIfAbsent(table, any -> code.table().name())
                    .equals(code.table().name())) {
                obstacle = "The statement-level triggers of two tables write " + table;
            }
        }
        return obstacle != null || !effects.writes().isEmpty();
    }

    /** The tables of which only one node's appended rows count. */
    public Set<TableName> appendedOnce() {
        return once.keySet();
    }

    /** Whether it would show if one node ran the statement in several parts. */
    public boolean wouldShowRepeats() {
        return obstacle != null || !once.isEmpty();
    }

    /** Why the statement cannot run on several nodes, if that is so. */
    public Optional<ShardwrightException> obstacle() {
        return Optional.ofNullable(obstacle)
                .or(() -> Sets.intersection(once.keySet(), byEveryNode).stream()
                        .findFirst()
                        .map(table -> "Both a statement-level trigger and other code write " + table))
                .map(cause -> ShardwrightException.refusal(
                        cause + ", and this statement runs on several nodes.",
                        "Write the rows of one shard key at a time, or use a trigger FOR EACH ROW."));
    }

    private static boolean isRepeatable(RoutineBody body, Effects effects) {
        return !effects.isOpaque()
                && body.isAllRead()
                && !sendsNotices(body)
                && !(effects.has(Trait.RELAYED_NOTIFY) && effects.has(Trait.VOLATILE))
                && !(effects.has(Trait.SEQUENCES) && effects.writes().isEmpty());
    }

    private static boolean sendsNotices(RoutineBody body) {
        return Stream.of("notice", "warning", "info").anyMatch(level -> body.mentions("raise", level));
    }

    private static boolean readsTransitionTable(BoundQuery query) {
        return query.bindings.sources().stream().anyMatch(StatementTriggers::isTransitionTable);
    }

    private static boolean isTransitionTable(Source source) {
        return source.kind() == Source.Kind.UNLISTED
                && ((FromItem.TableRef) source.item()).name().schema().isEmpty();
    }

    private static boolean copiesRows(RoutineBody body, Effects effects) {
        return !body.queries().isEmpty()
                && body.isAllRead()
                && body.queries().stream().allMatch(StatementTriggers::copiesRows)
                && !effects.has(Trait.RELAYED_NOTIFY)
                && Stream.of("found", "diagnostics", "raise", "returning", "nextval")
                        .noneMatch(body::mentions);
    }

    private static boolean copiesRows(BoundQuery query) {
        List<Block> blocks = query.bindings.blocks();
        Block rows = blocks.get(blocks.size() - 1);
        return blocks.size() == 2
                && blocks.get(0).core() instanceof Dml.Insert
                && rows.sources().size() == 1
                && isTransitionTable(rows.sources().get(0))
                && !rows.isGrouped()
                && !rows.isDistinct()
                && !rows.isLimited()
                && rows.aggregates().isEmpty()
                && rows.windowCalls().isEmpty();
    }
}
