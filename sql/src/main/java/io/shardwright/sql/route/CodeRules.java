package io.shardwright.sql.route;

import com.google.common.collect.Sets;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.TwinGroup;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.locality.StatementTriggers;
import io.shardwright.sql.prune.Operand;
import io.shardwright.sql.route.Needs.Mark;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Says where code inside the database may run, given that it sees one node's rows, and gathers what it may set. */
final class CodeRules {
    private static final String DECLARE_LOCAL = "Write its queries in the statement itself or, if it touches only the"
            + " rows of one key, declare it under functions in the design.";

    private static final String AWAIT_APPLY =
            "Wait for shardwright apply to finish or, if it was interrupted, run it again.";

    private static final Map<Trait, Effect> EFFECTS = Map.ofEntries(
            Map.entry(Trait.DDL, Effect.RUNS_DDL),
            Map.entry(Trait.SEQUENCES, Effect.USES_SEQUENCES),
            Map.entry(Trait.ADVISORY_LOCKS, Effect.HOLDS_SESSION_STATE),
            Map.entry(Trait.TEMPORARY_OBJECTS, Effect.HOLDS_SESSION_STATE),
            Map.entry(Trait.CURSORS, Effect.HOLDS_SESSION_STATE),
            Map.entry(Trait.SETTINGS, Effect.CHANGES_SETTINGS),
            Map.entry(Trait.UNKNOWN_SETTINGS, Effect.CHANGES_SETTINGS),
            Map.entry(Trait.BACKEND_STATE, Effect.HOLDS_SESSION_STATE),
            Map.entry(Trait.NOTIFY, Effect.NOTIFIES),
            Map.entry(Trait.RELAYED_NOTIFY, Effect.NOTIFIES),
            Map.entry(Trait.ROW_LOCKS, Effect.LOCKS_ROWS),
            Map.entry(Trait.LARGE_OBJECTS, Effect.WRITES));

    private static final List<Trait> OF_HOME = List.of(
            Trait.DDL,
            Trait.SEQUENCES,
            Trait.HOME_STATE,
            Trait.ADVISORY_LOCKS,
            Trait.TEMPORARY_OBJECTS,
            Trait.CURSORS,
            Trait.SETTINGS,
            Trait.UNKNOWN_SETTINGS,
            Trait.BACKEND_STATE,
            Trait.NOTIFY,
            Trait.RELAYED_NOTIFY,
            Trait.LARGE_OBJECTS);

    /** What a function that keeps to one key cannot do on that key's node, unless it is the home node. */
    private static final List<Trait> NEVER_LOCAL =
            List.of(Trait.HOME_STATE, Trait.ADVISORY_LOCKS, Trait.NOTIFY, Trait.LARGE_OBJECTS);

    private final Layout layout;
    final List<Operand> settingOperands = new ArrayList<>();
    final List<Operand> readOperands = new ArrayList<>();
    final StatementTriggers statementTriggers = new StatementTriggers();
    Effects code = Effects.NONE;

    CodeRules(Layout layout) {
        this.layout = layout;
    }

    static Group ready(Group group) {
        if (group.isPlaceholder()) {
            throw ShardwrightException.refusal(
                    "The rows of group " + group.name() + " are still being spread over the nodes.", AWAIT_APPLY);
        }
        return group;
    }

    void setConfig(Expression name, boolean fixed, Needs needs) {
        settingOperands.add(settingName(name, fixed));
        needs.add(Effect.CHANGES_SETTINGS);
        needs.needHome("set_config()");
    }

    void currentSetting(Expression name, boolean fixed) {
        readOperands.add(settingName(name, fixed));
    }

    private static Operand settingName(Expression name, boolean fixed) {
        return new Operand(name, Column.of("setting", "text"), Operand.Use.COMPARED, fixed);
    }

    /**
     * Adds what some code needs.
     *
     * @param subject the start of a sentence about the code
     * @param vouched whether the design declares that it keeps to the rows of one key
     */
    void apply(String subject, Effects effects, boolean vouched, Needs needs) {
        note(effects, needs);
        if ((vouched ? NEVER_LOCAL : OF_HOME).stream().anyMatch(effects::has)) {
            needs.needHome(lowerFirst(subject));
        }
        if (vouched && effects.has(Trait.RELAYED_NOTIFY)) {
            if (effects.has(Trait.TRANSACTION_CONTROL)) {
                needs.needHome(lowerFirst(subject));
            } else {
                relay(needs);
            }
        }
        if (effects.may(Trait.DDL) && effects.has(Trait.TRANSACTION_CONTROL)) {
            needs.refuse(
                    subject + " commits, and runs DDL or dynamic SQL, so it could commit a schema change on one node.",
                    "Take the COMMIT out of it, and call it once for each transaction.");
        }
        if (vouched && effects.has(Trait.TEMPORARY_OBJECTS)) {
            // Only on the home node are they followed up.
            needs.add(Effect.RUNS_UNKNOWN_CODE);
        }
        if (effects.isOpaque() && !vouched) {
            needs.needHome(lowerFirst(subject));
            if (!layout.shardedTables().isEmpty()) {
                needs.refuseUnlessTried(
                        subject + " runs dynamic SQL or is in a language that cannot be read, so it may use a sharded"
                                + " table, of which it would see one node's rows.",
                        DECLARE_LOCAL);
            }
        }
        for (TableName table : effects.tables()) {
            Distribution distribution = layout.distribution(table);
            if (distribution instanceof Distribution.Sharded sharded) {
                ready(sharded.group());
                if (!vouched) {
                    needs.refuse(
                            subject + " uses the sharded table " + table + ", and would see one node's rows of it.",
                            DECLARE_LOCAL);
                } else {
                    refuseIfJoining(subject, table, needs);
                }
            } else if (distribution instanceof Distribution.Unsharded
                    || effects.writes().contains(table)) {
                needs.needHome(lowerFirst(subject) + " (which uses " + table + ")");
            } else {
                needs.add(Mark.READS_REFERENCE);
            }
        }
    }

    static void relay(Needs needs) {
        needs.add(Effect.RELAYS);
        needs.add(Effect.FEEDS);
    }

    /** Adds what code needs for the uses of tables that {@link Locality} has set aside, which leaves it the rest. */
    void applyProven(String subject, Effects all, Effects rest, Needs needs) {
        note(all, needs);
        for (TableName table : Sets.difference(all.tables(), rest.tables())) {
            if (layout.distribution(table) instanceof Distribution.Sharded sharded) {
                ready(sharded.group());
                refuseIfJoining(subject, table, needs);
            } else {
                relay(needs);
            }
        }
    }

    /** Code that keeps to one key still misses rows, while those of a table have yet to reach the rest of their key's. */
    void refuseIfJoining(String subject, TableName table, Needs needs) {
        if (layout.distribution(table) instanceof Distribution.Sharded sharded
                && TwinGroup.isTwin(sharded.group().name())) {
            needs.refuse(
                    "%s needs the rows of one key on one node, but %s has not finished joining group %s."
                            .formatted(
                                    subject,
                                    table,
                                    TwinGroup.original(sharded.group().name())),
                    AWAIT_APPLY);
        }
    }

    /** Adds what the code may do, but nothing about where. */
    void note(Effects effects, Needs needs) {
        EFFECTS.forEach((trait, effect) -> {
            if (effects.has(trait)) {
                needs.add(effect);
            }
        });
        code = effects.equals(Effects.NONE) ? code : code.plus(effects);
        if (effects.mayChangeSession()) {
            needs.add(Effect.RUNS_UNKNOWN_CODE);
        }
        if (effects.isOpaque() || !effects.settings().isEmpty()) {
            needs.add(Effect.CHANGES_SETTINGS);
        }
        if (!effects.writes().isEmpty() || effects.isOpaque() || effects.has(Trait.DDL)) {
            needs.add(Effect.WRITES);
        }
        if (effects.isOpaque()
                || effects.writes().stream()
                        .anyMatch(table -> layout.feedsAnyWrite()
                                || !(layout.distribution(table) instanceof Distribution.Unsharded))) {
            needs.add(Effect.FEEDS);
        }
    }

    /** Adds what code needs that may run in any part of a statement, which therefore cannot be set apart for it. */
    void applyThroughout(String subject, Effects effects, Needs statement) {
        if (statement.accesses().isEmpty()) {
            apply(subject, effects, false, statement);
        } else {
            applyOnEveryNode(subject, effects, false, statement);
        }
        if (effects.has(Trait.VOLATILE)) {
            statement.add(Mark.VOLATILE);
        }
    }

    /** Adds what code needs that must run wherever a sharded table's row is, as its triggers and policies must. */
    void applyOnEveryNode(String subject, Effects effects, boolean vouched, Needs needs) {
        Needs own = new Needs();
        apply(subject, effects, vouched, own);
        own.effects().forEach(needs::add);
        own.obstacle()
                .ifPresent(refusal ->
                        needs.refuse(refusal.getMessage(), refusal.remedy().orElse(DECLARE_LOCAL)));
        for (TableName table : effects.tables()) {
            Distribution distribution = layout.distribution(table);
            if (distribution instanceof Distribution.Unsharded) {
                needs.refuse(
                        subject + " runs on every node, but uses " + table + ", whose rows are on the home node alone.",
                        "Put " + table + " in the same group, or make it a reference table if it is only read.");
            } else if (distribution instanceof Distribution.Reference
                    && effects.writes().contains(table)) {
                needs.refuse(
                        subject + " runs on every node, but writes the reference table " + table + ".",
                        "Write " + table + " in a statement of its own.");
            }
        }
        if (effects.has(Trait.RELAYED_NOTIFY)) {
            relay(needs);
        }
        if (effects.has(Trait.NOTIFY) || effects.has(Trait.ADVISORY_LOCKS)) {
            needs.refuse(
                    subject + " runs on every node, but notifications and advisory locks live on the home node.",
                    "Send the notification or take the lock in a statement of its own.");
        } else if (effects.has(Trait.LARGE_OBJECTS)) {
            needs.refuse(
                    subject + " runs on every node, but large objects live on the home node.",
                    "Use the large object in a statement of its own.");
        } else if (effects.has(Trait.HOME_STATE)) {
            needs.refuse(
                    subject + " runs on every node, but sets or inspects a sequence or a snapshot of the home node.",
                    "Do that in a statement of its own. nextval, currval and pg_current_xact_id work anywhere.");
        }
        if (effects.has(Trait.TEMPORARY_OBJECTS)) {
            needs.add(Effect.RUNS_UNKNOWN_CODE);
        }
    }

    private static String lowerFirst(String subject) {
        return Character.toLowerCase(subject.charAt(0)) + subject.substring(1);
    }
}
