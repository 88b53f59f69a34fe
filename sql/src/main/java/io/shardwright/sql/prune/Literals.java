package io.shardwright.sql.prune;

/** The values of a statement's literals, as {@code Shape.value} gives them. */
@FunctionalInterface
public interface Literals {
    String value(int ordinal);
}
