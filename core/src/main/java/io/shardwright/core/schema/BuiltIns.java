package io.shardwright.core.schema;

import java.util.Set;

/** Names of the functions in {@code pg_catalog} of which at least one overload has each trait. */
public record BuiltIns(
        Set<String> aggregates,
        Set<String> setReturning,
        Set<String> volatiles,
        Set<String> stables,
        Set<String> immutables) {
    /** The functions that measure a relation on disk. */
    public static final Set<String> TABLE_SIZES =
            Set.of("pg_relation_size", "pg_table_size", "pg_indexes_size", "pg_total_relation_size");

    static final BuiltIns NONE = new BuiltIns(Set.of(), Set.of(), Set.of(), Set.of(), Set.of());

    public BuiltIns {
        aggregates = Set.copyOf(aggregates);
        setReturning = Set.copyOf(setReturning);
        volatiles = Set.copyOf(volatiles);
        stables = Set.copyOf(stables);
        immutables = Set.copyOf(immutables);
    }

    public boolean contains(String name) {
        return immutables.contains(name) || stables.contains(name) || volatiles.contains(name);
    }
}
