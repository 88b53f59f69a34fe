package io.shardwright.sql.effects;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * All that some code may do, itself or through what it calls and fires. It errs on the side of saying too much.
 *
 * @param reads tables, with views expanded and a partition given as its root
 * @param writes likewise; a table that is written need not be among those read
 * @param settings the names, in lower case, of settings that it may change
 * @param namedReads likewise, of those that it reads by name
 */
public record Effects(
        Set<TableName> reads, Set<TableName> writes, Set<Trait> traits, Set<String> settings, Set<String> namedReads) {
    public static final Effects NONE = of();

    public Effects {
        reads = ImmutableSet.copyOf(reads);
        writes = ImmutableSet.copyOf(writes);
        traits = Sets.immutableEnumSet(traits);
        settings = ImmutableSet.copyOf(settings);
        namedReads = ImmutableSet.copyOf(namedReads);
    }

    public static Effects of(Trait... traits) {
        return new Effects(Set.of(), Set.of(), ImmutableSet.copyOf(traits), Set.of(), Set.of());
    }

    static Effects changing(String setting) {
        return new Effects(Set.of(), Set.of(), Set.of(Trait.SETTINGS), Set.of(setting), Set.of());
    }

    static Effects reading(String... settings) {
        return new Effects(Set.of(), Set.of(), Set.of(), Set.of(), Set.of(settings));
    }

    public Effects plus(Effects other) {
        return new Effects(
                Sets.union(reads, other.reads),
                Sets.union(writes, other.writes),
                Sets.union(traits, other.traits),
                Sets.union(settings, other.settings),
                Sets.union(namedReads, other.namedReads));
    }

    /** Without its uses of any other tables. */
    public Effects limitedTo(Set<TableName> kept) {
        return new Effects(
                Sets.intersection(reads, kept), Sets.intersection(writes, kept), traits, settings, namedReads);
    }

    public boolean has(Trait trait) {
        return traits.contains(trait);
    }

    /** Whether it is seen to have the trait, or has code that cannot be seen. */
    public boolean may(Trait trait) {
        return has(trait) || isOpaque();
    }

    /** Whether it may leave its session in a state that cannot be told from the settings that it names. */
    public boolean mayChangeSession() {
        return may(Trait.BACKEND_STATE);
    }

    /** The settings that it may change, the role among them; absent if it may change any. */
    public Optional<Set<String>> settingsChanged() {
        return may(Trait.UNKNOWN_SETTINGS) ? Optional.empty() : Optional.of(settings);
    }

    /** The settings that it may read by name; absent if it may read any. */
    public Optional<Set<String>> settingsRead() {
        return may(Trait.READS_UNKNOWN_SETTINGS) ? Optional.empty() : Optional.of(namedReads);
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
