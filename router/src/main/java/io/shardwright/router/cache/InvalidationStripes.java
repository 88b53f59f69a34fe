package io.shardwright.router.cache;

import com.google.common.hash.Hashing;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.schema.TableName;

/**
 * Numbers for the sets of rows that a write outdates and an answer depends on, the same in every router. Many sets share
 * a number, which keeps what is known of writes small and the keys themselves out of messages. Sharing costs a miss.
 */
public final class InvalidationStripes {
    /** All rows. */
    public static final int ALL = 0;

    /** A transaction that touches more stripes outdates {@link #ALL}. */
    static final int MOST_AT_ONCE = 1000;

    static final int COUNT = 1 << 16;

    private static final int FIRST_OF_KEYS = 1 << 10;

    private InvalidationStripes() {}

    /** All rows of a table. */
    public static int of(TableName table) {
        return within(hash(table), ALL + 1, FIRST_OF_KEYS);
    }

    /** A table's rows with one value in the first field of their key. */
    public static int of(TableName table, KeyValue first) {
        return within((hash(table) << 32) + Token.of(first).encode().hashCode(), FIRST_OF_KEYS, COUNT);
    }

    private static long hash(TableName table) {
        return 31L * table.schema().hashCode() + table.name().hashCode();
    }

    private static int within(long hash, int from, int to) {
        return from + Math.floorMod(Hashing.murmur3_32_fixed().hashLong(hash).asInt(), to - from);
    }
}
