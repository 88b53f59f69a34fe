package io.shardwright.cluster.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableSet;
import com.google.common.hash.Hashing;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;

/**
 * The rows that a statement reads or a transaction has written: some tables, each whole or for some values of its first
 * key field. It may hold more than the truth, which only makes a statement wait for a commit that is nothing to it.
 *
 * <p>Nodes compare sets as <em>items</em>, which are hashes that serve as keys of locks. Two sets overlap if an item that
 * one publishes is among those that the other tests. All routers of a cluster must compute the same items.
 */
public final class AccessSet {
    /** Locks come from a table that all of a node's sessions share, with room for 64 each by default. */
    private static final int MOST_ENTRIES = 24;

    private static final int ANYTHING_ITEM = 0;
    private static final int EVERYTHING_ITEM = 1;
    private static final Set<Integer> WHOLE = Set.of();

    public static final AccessSet EVERYTHING = new AccessSet(true, Map.of());

    /** It overlaps only {@link #EVERYTHING}. */
    public static final AccessSet NOTHING = new AccessSet(false, Map.of());

    /** Who has published an item. Items lie above a billion, and so apart from the ids that applications lock. */
    enum Side {
        READER(0x4000_0000),
        COMMITTER(0x6000_0000);

        private final int bits;

        Side(int bits) {
            this.bits = bits;
        }

        int item(int hash) {
            return bits | (hash & 0x1fff_ffff);
        }
    }

    private final boolean everything;

    /** The hashes of keys, or {@link #WHOLE}, by the hash of their table. */
    private final Map<Integer, Set<Integer>> tables;

    private AccessSet(boolean everything, Map<Integer, Set<Integer>> tables) {
        this.everything = everything;
        this.tables = tables;
    }

    /** All rows of a table. A global index counts as a table under the name of its group. */
    public static AccessSet of(String table) {
        return new AccessSet(false, Map.of(hash(table), WHOLE));
    }

    /** The rows of a table whose first key field has one of these values. */
    public static AccessSet of(String table, Collection<KeyValue> keys) {
        if (keys.isEmpty() || keys.size() >= MOST_ENTRIES) {
            return of(table);
        }
        ImmutableSet.Builder<Integer> hashes = ImmutableSet.builder();
        keys.forEach(key -> hashes.add(hash(table + '\0' + Token.of(key).encode())));
        return new AccessSet(false, Map.of(hash(table), hashes.build()));
    }

    private static int hash(String text) {
        return Hashing.murmur3_32_fixed().hashString(text, UTF_8).asInt();
    }

    public boolean isEmpty() {
        return !everything && tables.isEmpty();
    }

    public AccessSet union(AccessSet other) {
        if (everything || other.isEmpty()) {
            return this;
        } else if (other.everything || isEmpty()) {
            return other;
        }
        Map<Integer, Set<Integer>> all = new HashMap<>(tables);
        other.tables.forEach((table, keys) -> all.merge(table, keys, AccessSet::union));
        if (all.size() > MOST_ENTRIES) {
            return EVERYTHING;
        }
        if (all.values().stream().mapToInt(Set::size).sum() > MOST_ENTRIES) {
            all.replaceAll((table, keys) -> WHOLE);
        }
        return new AccessSet(false, all);
    }

    private static Set<Integer> union(Set<Integer> some, Set<Integer> more) {
        return some.isEmpty() || more.isEmpty()
                ? WHOLE
                : ImmutableSet.<Integer>builder().addAll(some).addAll(more).build();
    }

    /** Whether it overlaps any commit that has published these items. */
    public boolean overlaps(Set<Integer> committersItems) {
        return !committersItems.isEmpty()
                && tested().stream().map(Side.COMMITTER::item).anyMatch(committersItems::contains);
    }

    /** The items that a party of this side publishes, as the text of an array. The first is the same for all. */
    String publishedBy(Side side) {
        Set<Integer> hashes = new LinkedHashSet<>();
        hashes.add(ANYTHING_ITEM);
        if (everything) {
            hashes.add(EVERYTHING_ITEM);
        }
        tables.forEach((table, keys) -> {
            hashes.add(table);
            hashes.addAll(keys.isEmpty() ? Set.of(whole(table)) : keys);
        });
        return array(hashes, side);
    }

    /** The items that an overlapping party of this side has published at least one of, as the text of an array. */
    String testedAgainst(Side side) {
        return array(tested(), side);
    }

    private Set<Integer> tested() {
        Set<Integer> hashes = new LinkedHashSet<>();
        hashes.add(everything ? ANYTHING_ITEM : EVERYTHING_ITEM);
        tables.forEach((table, keys) -> {
            hashes.add(keys.isEmpty() ? table : whole(table));
            hashes.addAll(keys);
        });
        return hashes;
    }

    private static int whole(int table) {
        return ~table;
    }

    private static String array(Set<Integer> hashes, Side side) {
        StringJoiner items = new StringJoiner(",", "{", "}");
        hashes.forEach(hash -> items.add(Integer.toString(side.item(hash))));
        return items.toString();
    }
}
