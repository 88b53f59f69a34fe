package io.shardwright.sql.code;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Set;

/**
 * All that some code may do, itself or through what it calls and fires. It errs on the side of saying too much.
 *
 * @param reads tables, with views expanded and a partition given as its root
 * @param writes likewise; a table that is written need not be among those read
 * @param settings the names, in lower case, of settings that it may change
 */
public record Effects(Set<TableName> reads, Set<TableName> writes, Set<Trait> traits, Set<String> settings) {
    public static final Effects NONE = of();

    public Effects {
        reads = ImmutableSet.copyOf(reads);
        writes = ImmutableSet.copyOf(writes);
        traits = Sets.immutableEnumSet(traits);
        settings = ImmutableSet.copyOf(settings);
    }

    public static Effects of(Trait... traits) {
        return new Effects(Set.of(), Set.of(), ImmutableSet.copyOf(traits), Set.of());
    }

    public Effects plus(Effects other) {
        return new Effects(
                Sets.union(reads, other.reads),
                Sets.union(writes, other.writes),
                Sets.union(traits, other.traits),
                Sets.union(settings, other.settings));
    }

    public boolean has(Trait trait) {
        return traits.contains(trait);
    }

    /** The tables read or written. */
    public Set<TableName> tables() {
        return Sets.union(reads, writes);
    }

    /** Whether it may do anything at all, so that its tables and other traits are only those that could be seen. */
    public boolean isOpaque() {
        return has(Trait.DYNAMIC_SQL) || has(Trait.FOREIGN_LANGUAGE);
    }

    /** Whether it provably touches no table, so that as a trigger it sees only NEW and OLD. */
    public boolean keepsToOwnRow() {
        return !isOpaque() && !has(Trait.DDL) && reads.isEmpty() && writes.isEmpty();
    }

    /** The sharded and reference tables among those read or written. */
    public List<TableName> distributed(Layout layout) {
        return tables().stream()
                .filter(table -> !(layout.distribution(table) instanceof Distribution.Unsharded))
                .toList();
    }
}
