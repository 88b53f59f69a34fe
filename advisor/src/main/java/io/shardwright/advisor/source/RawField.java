package io.shardwright.advisor.source;

import org.jspecify.annotations.Nullable;

/**
 * A field as a loader found it, before the target is known.
 *
 * @param expression its value in the loader's DuckDB relation, in the form that its type states
 * @param obstacle why no key can have it
 */
record RawField(
        String name,
        String expression,
        FieldType type,
        @Nullable String obstacle,
        boolean array) {
    static RawField of(String name, String expression, FieldType type) {
        return new RawField(name, expression, type, null, false);
    }

    static RawField unusable(String name, String obstacle) {
        return new RawField(name, "NULL::BIGINT", FieldType.OTHER, obstacle, false);
    }

    static RawField array(String name) {
        return new RawField(name, "NULL::BIGINT", FieldType.OTHER, "holds arrays", true);
    }

    /** A field of documents within documents. */
    static RawField nested(String name) {
        return unusable(name, "holds documents, so name one of their fields");
    }

    /** A DuckDB date or timestamp, as a field of the given type. */
    static RawField time(String name, String expression, FieldType type) {
        return of(
                name,
                type == FieldType.DATE
                        ? "((%s)::DATE - DATE '2000-01-01')::BIGINT".formatted(expression)
                        : "epoch_us(%s) - %d".formatted(expression, Values.EPOCH_MILLIS * 1000),
                type);
    }
}
