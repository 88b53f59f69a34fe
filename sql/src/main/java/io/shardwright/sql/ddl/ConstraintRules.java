package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.effects.Effects;
import io.shardwright.sql.effects.Trait;
import io.shardwright.sql.syntax.Name;
import java.util.List;
import java.util.Optional;

/** Which constraints still hold when each node checks only its own rows. */
final class ConstraintRules {
    private ConstraintRules() {}

    /** A unique index on a whole table. If it lacks the shard key, the router gives it a global index or refuses it. */
    static void checkUniqueKey(Subject subject, String kind, List<String> columns) {
        boolean whole = subject.table()
                .filter(table -> !table.partition()
                        && table.name().name().equals(subject.name().simple()))
                .isPresent();
        if (!whole
                || columns.containsAll(keyOrLink(subject))
                || (kind.equals("primary key") && subject.hasGeneratedId(columns))) {
            checkUnique(subject, kind, columns);
        }
    }

    /** A unique index that each node keeps alone, or an exclusion constraint by the columns that it compares with =. */
    static void checkUnique(Subject subject, String kind, List<String> columns) {
        boolean generatedKey = kind.equals("primary key") && subject.hasGeneratedId(columns);
        if (!columns.containsAll(keyOrLink(subject)) && !generatedKey) {
            String key = String.join(", ", keyOrLink(subject));
            throw refusal(
                    "This %s on %s lacks the shard key (%s), so two nodes could each accept the same value."
                            .formatted(kind, subject, key),
                    "Include %s in it as plain columns.".formatted(key));
        }
        SaltRules.checkUnique(subject, kind, columns);
    }

    /** The columns of the shard key, or those of a child table's placing link. None unless the table is sharded. */
    private static List<String> keyOrLink(Subject subject) {
        return subject.distribution() instanceof Distribution.Sharded sharded
                ? sharded.parent().map(Link::columns).orElse(sharded.keyColumns())
                : List.of();
    }

    /**
     * Code that runs for the rows of a table: a trigger, rule, policy, check or default. Reference tables are written
     * on the home node, as unsharded ones are.
     */
    static void checkCode(DdlContext context, Subject subject, String kind, Effects effects) {
        // What cannot be analysed on an unsharded table affects only writes to it, which are judged when they come.
        Optional<String> obstacle = subject.isSharded()
                ? context.differsAmongNodes(effects)
                : subject.isDistributed() ? context.reachesShards(effects) : context.namesShards(effects);
        if (subject.isSharded() && (effects.has(Trait.NOTIFY) || effects.has(Trait.ADVISORY_LOCKS))) {
            throw refusal(
                    "This %s on %s would notify or take advisory locks on its row's node, and only the home node's count."
                            .formatted(kind, subject),
                    "Have the application do so, in the same transaction.");
        }
        refusePartialView(
                "This " + kind + " on " + subject,
                obstacle,
                "Move that work into the application. If a trigger's function keeps to its row's shard key,"
                        + " declare it under functions in the design first.");
    }

    /** Refuses some code, if there is a reason why it would see only one node's rows. */
    static void refusePartialView(String code, Optional<String> reason, String remedy) {
        if (reason.isPresent()) {
            throw refusal(code + " would see only one node's rows: it " + reason.get() + ".", remedy);
        }
    }

    /** The constraints and triggers that a table brings along when it becomes a partition of a distributed one. */
    static void checkPartition(DdlContext context, Subject parent, Name name, Table partition) {
        Subject subject = new Subject(name, parent.table(), parent.distribution());
        for (UniqueIndex index : partition.uniqueIndexes()) {
            checkUnique(subject, index.primary() ? "primary key" : "unique index", index.columns());
        }
        partition.exclusions().forEach(rule -> checkUnique(subject, "exclusion constraint", rule.equalColumns()));
        partition.triggers().forEach(trigger -> AttachedCode.checkTrigger(context, subject, trigger));
    }
}
