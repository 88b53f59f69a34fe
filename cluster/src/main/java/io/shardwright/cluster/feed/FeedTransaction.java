package io.shardwright.cluster.feed;

import io.shardwright.core.schema.TableName;
import java.util.List;

/** All that draining the feed asks of a client's transaction. Its {@link #query} makes the node take part in the commit. */
public interface FeedTransaction<E extends Exception> extends ChangeFeed.Transaction<E> {
    /** As {@link #query}, for one that only reads and locks rows of a table, and must find each commit of those whole. */
    String lock(String node, TableName table, String sql, List<String> parameters) throws E;

    /** As {@link #query}, as the router's role and in a transaction of its own. */
    String aside(String node, String sql, String parameter) throws E;

    /**
     * Says that rows of a table leave one node for another, which the statement's route may not have foreseen.
     *
     * @param cause why they do
     */
    void moving(TableName table, String source, String target, Cause cause) throws E;

    /** Checks the ids and writes the index entries that the nodes have pending. */
    void checkKeys() throws E;

    /** Why rows move. */
    enum Cause {
        /** Their key was updated. */
        NEW_KEY,
        /** Code inserted them with a key of another node. */
        INSERTED_BY_CODE,
        /** They were inserted on a node that does not have their parent, as when that has just left. */
        NEW_CHILD,
        /** They were updated to refer to a parent that is not on their node. */
        NEW_PARENT,
        /** Their parent has moved, come or gone. */
        FOLLOWING
    }
}
