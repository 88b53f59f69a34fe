package io.shardwright.sql.syntax;

/** The kind of a constant, which fixes the type that PostgreSQL first gives it. */
public enum LiteralKind {
    /** Digits that fit int4. The value is in decimal, with no underscore or leading zero. */
    INTEGER,
    /** Digits that fit int8 but not int4. The value is as for {@link #INTEGER}. */
    BIGINT,
    /** Any other number. The value is in decimal with no underscore, and may have a point and an exponent. */
    NUMERIC,
    /** A string in any quoting. The value has its escapes decoded. */
    STRING,
    /** The value is {@code b} or {@code x}, then the digits. */
    BIT_STRING,
    /** The keyword TRUE or FALSE. The value is {@code true} or {@code false}. */
    BOOLEAN,
    /** The keyword NULL. The value is empty. */
    NULL
}
