package io.shardwright.cluster.hotkey;

import io.shardwright.cluster.load.KeyLoad;
import io.shardwright.core.layout.Group;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * A key with far more than its share of statements.
 *
 * @param share of its group's statements
 * @param remedies those that would help and are not in place, the best first
 * @param uncached the tables that a cache for its reads still lacks
 * @param oneRow whether its writes go to tables in which the key names one row
 */
public record HotKey(
        Group group, KeyLoad load, double share, List<Remedy> remedies, Set<TableName> uncached, boolean oneRow) {
    /** What can be done about a hot key. */
    public enum Remedy {
        CACHE,
        /** For the first fields of a key, this is to spread the keys that begin so. */
        SALT,
        /** A node of its own. */
        ISOLATE;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public boolean isWholeKey() {
        return load.key().size() == group.fields().size();
    }
}
