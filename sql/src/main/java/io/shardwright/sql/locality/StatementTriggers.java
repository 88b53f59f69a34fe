package io.shardwright.sql.locality;

/**
 * The statement-level triggers of the sharded tables that one statement writes. Each node that runs the statement fires
 * them, and they can leave nothing but notifications and appended rows. PostgreSQL folds equal notifications into one,
 * and the router keeps the appended rows of one node. A trigger that only copies its transition table, row by row, does
 * on all nodes together what it would do on one.
 */
public final class StatementTriggers {
    private final Set<TableName> once = new HashSet<>();
    private final Set<TableName> byEveryNode = new HashSet<>();
    private @Nullable String obstacle;

    /** Notes a piece of the code that a write sets off, and says whether it is such a trigger. */
    public boolean add(Attachment code, Effects effects, Locality locality) {
        Trigger trigger = code.trigger();
        RoutineBody body = trigger == null || trigger.forEachRow() ? null : locality.body(trigger).orElse(null);
        if (trigger == null || trigger.forEachRow() || (body != null && copiesRows(body, effects))) {
            byEveryNode.addAll(effects.writes());
            return false;
        }
        if (!Collections.disjoint(once, effects.writes()) || body == null || !isRepeatable(body, effects)) {
            obstacle = body != null && body.queries().stream().anyMatch(StatementTriggers::readsTransitionTable)
                    ? code.subject() + " would see only one node's rows in its transition table"
                    : body == null || !isRepeatable(body, effects)
                            ? code.subject() + " would show that it fires on each node"
                            : obstacle;
        }
        once.addAll(effects.writes());
        return true;
    }

    /** The tables of which only one node's appended rows count. */
    public Set<TableName> appendedOnce() {
        return once;
    }

    /** Why the statement cannot run on several nodes, if that is so. */
    public Optional<ShardwrightException> obstacle() {
        return Optional.ofNullable(obstacle)
                .or(() -> Sets.intersection(once, byEveryNode).stream()
                        .findFirst()
                        .map(table -> "Both a statement-level trigger and other code write " + table))
                .map(cause -> ShardwrightException.refusal(
                        cause + ", and this statement runs on several nodes.",
                        "Write the rows of one shard key at a time, or use a trigger FOR EACH ROW."));
    }

    private static boolean isRepeatable(RoutineBody body, Effects effects) {
        return !effects.isOpaque()
                && body.isRead()
                && body.queries().stream().noneMatch(StatementTriggers::readsTransitionTable)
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
                && body.unseen().isEmpty()
                && body.queries().stream().allMatch(StatementTriggers::copiesRows)
                && !effects.has(Trait.RELAYED_NOTIFY)
                && Stream.of("found", "diagnostics", "raise", "returning", "nextval").noneMatch(body::mentions);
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
