package io.shardwright.advisor.advice;

import com.google.common.base.Ascii;

/**
 * Something that a user should know of a key or a design.
 *
 * @param message a sentence with the number behind it
 * @param remedy a sentence, or empty if nothing needs doing
 */
public record Finding(Kind kind, Severity severity, String message, String remedy) {
    /** Gravest first. */
    public enum Severity {
        /** The key or design is refused until this is mended. */
        OBSTACLE,
        WARNING,
        NOTE
    }

    /** What a finding is about. */
    public enum Kind {
        UNUSABLE_FIELD,
        UNIQUE_CONSTRAINT,
        FOREIGN_KEY,
        MISSING_COLUMN,
        SCHEMA,
        FEW_VALUES,
        JUMBO,
        SKEW,
        MISSING_VALUES,
        HASH_COLLISIONS,
        INSERT_HOT_SPOT,
        MUTABLE,
        HOT_KEY,
        SCATTER,
        CROSS_NODE_JOIN,
        SPANNING_TRANSACTIONS,
        GLOBAL_INDEX,
        REFERENCE_WRITES,
        LARGE_REFERENCE,
        FUNCTION;

        /** As JSON spells it. */
        public String label() {
            return Ascii.toLowerCase(name()).replace('_', '-');
        }

        /** As a sentence spells it. */
        public String words() {
            return label().replace('-', ' ');
        }
    }
}
