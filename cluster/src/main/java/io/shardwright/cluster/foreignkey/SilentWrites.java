package io.shardwright.cluster.foreignkey;

import com.google.common.collect.Iterables;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.schema.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * Holds a command's writes, which fire no triggers, to the foreign keys across nodes. No action is taken: a child that would
 * lose its parent fails the command.
 *
 * @param join gives a node's session in the command's transaction, which is at READ COMMITTED
 */
public record SilentWrites(Layout layout, Function<String, NodeSession> join) implements ForeignKeyCalls {
    /**
     * Does the triggers' work.
     *
     * @param condition picks rows of the table on this node, and may read its ancestors
     * @param inserted whether those have been inserted; otherwise they are about to be deleted
     */
    public static void note(NodeSession node, TableName table, String condition, boolean inserted) {
        node.execute("SELECT shardwright.note_silent_write(?::regclass, ?, ?)", table.sql(), condition, inserted);
    }

    /** Makes the checks that have been noted on some nodes. A violation fails with 23503. */
    public void check(Collection<String> nodes) {
        ForeignKeyFeed feed = new ForeignKeyFeed(this, List.of(ForeignKeyFeed.Mode.ALL_IMMEDIATE));
        KeyName key = Iterables.getFirst(feed.drain(nodes, List.of(), Set::of).strayed(), null);
        if (key != null) {
            throw ShardwrightException.refusal(
                    "By foreign key %s, some rows of %s would point at rows with another shard key, as none does yet."
                            .formatted(key.name(), key.table()),
                    "Write one such row through a router, which makes the key cross-node, and run this command again.");
        }
    }

    @Override
    public boolean snapshotLasts() {
        return false;
    }

    @Override
    public String call(String node, String payload) {
        return join.apply(node).text("SELECT " + OWN + "(?)", payload);
    }

    @Override
    public String call(String node, String payload, Use use, TableName table) {
        holders(table).forEach(holder -> join.apply(holder).execute(OwnershipCheckSql.LOCK_NODE));
        join.apply(node).execute("SELECT shardwright.await_prepared()");
        return call(node, payload);
    }

    @Override
    public String aside(String node, String payload, TableName table) {
        throw new IllegalStateException("only a lasting snapshot needs a second look");
    }
}
