package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.layout.Distribution;
import io.shardwright.core.text.Quoting;
import java.util.List;

/** Keeps DDL from adding what {@code SaltCheck} would have found, while a group has a salted key. */
final class SaltRules {
    private static final String UNSALT = " Or gather the group's salted keys with shardwright hot unsalt.";

    private SaltRules() {}

    static void checkUnique(Subject subject, String kind, List<String> columns) {
        List<String> salt = saltInUse(subject);
        if (!columns.containsAll(salt)) {
            throw refusal(
                    "This %s on %s lacks the salt (%s), so two nodes could each accept the same value for a salted key."
                            .formatted(kind, subject, String.join(", ", salt)),
                    "Include the salt in it as plain columns." + UNSALT);
        }
    }

    /** The triggers that keep rows on their nodes name the salt, whether or not a key is salted. */
    static void checkColumnChange(Subject subject, String column, String change) {
        if (subject.distribution() instanceof Distribution.Sharded sharded
                && sharded.saltColumns().contains(column)) {
            throw refusal(
                    "The column %s is in the salt of %s, so it cannot be %s."
                            .formatted(Quoting.display(column), subject, change),
                    "Take it out of salt in the design, and apply that first.");
        }
    }

    static boolean isSalted(Subject subject) {
        return subject.distribution() instanceof Distribution.Sharded sharded
                && sharded.group().salted();
    }

    private static List<String> saltInUse(Subject subject) {
        return isSalted(subject) ? ((Distribution.Sharded) subject.distribution()).saltColumns() : List.of();
    }
}
