package io.shardwright.advisor.source;

import io.shardwright.core.key.KeyType;
import org.jspecify.annotations.Nullable;

/** What a field holds, and how DuckDB keeps it: always so that DuckDB groups and sorts values as a key does. */
public enum FieldType {
    /** A BIGINT. */
    INTEGER(KeyType.INT8),
    /** A DECIMAL. */
    DECIMAL(KeyType.NUMERIC),
    /** A DOUBLE. MongoDB truncates it before hashing. */
    DOUBLE(KeyType.NUMERIC),
    /** A VARCHAR. */
    TEXT(KeyType.TEXT),
    /** A VARCHAR in the usual spelling, in lower case. */
    UUID(KeyType.UUID),
    /** A BIGINT of days since 2000-01-01. */
    DATE(KeyType.DATE),
    /** A BIGINT of microseconds since 2000-01-01. */
    TIMESTAMP(KeyType.TIMESTAMP),
    /** A BIGINT of microseconds since 2000-01-01 in UTC. */
    INSTANT(KeyType.TIMESTAMPTZ),
    /** A BIGINT, 0 or 1. */
    BOOLEAN(KeyType.BOOL),
    /** A BLOB of twelve bytes. For PostgreSQL it is text. */
    OBJECT_ID(KeyType.TEXT),
    /** Documents' values of several types, or of a rare one: a STRUCT that sorts in MongoDB's order. */
    MIXED(null),
    /** Anything that no key can hold. It is not loaded: its column is NULL. */
    OTHER(null);

    private final @Nullable KeyType keyType;

    FieldType(@Nullable KeyType keyType) {
        this.keyType = keyType;
    }

    static FieldType of(KeyType type) {
        return switch (type) {
            case INT2, INT4, INT8 -> INTEGER;
            case TEXT, VARCHAR, BPCHAR -> TEXT;
            case UUID -> UUID;
            case DATE -> DATE;
            case TIMESTAMP -> TIMESTAMP;
            case TIMESTAMPTZ -> INSTANT;
            case NUMERIC -> DECIMAL;
            case BOOL -> BOOLEAN;
        };
    }

    @Nullable
    KeyType keyType() {
        return keyType;
    }

    public boolean isTime() {
        return this == DATE || this == TIMESTAMP || this == INSTANT;
    }
}
