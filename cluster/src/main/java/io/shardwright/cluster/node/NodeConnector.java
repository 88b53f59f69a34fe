package io.shardwright.cluster.node;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** How a router's background work reaches the nodes. Several threads call it at once. */
public interface NodeConnector {
    /** The names of all the cluster's nodes, as of now. */
    List<String> nodes();

    /** False if a node may have joined that {@link #nodes} lacks, as when the catalog cannot be reached. */
    default boolean knowsEveryNode() {
        return true;
    }

    /** A new connection of the router's own role, in autocommit mode and at READ COMMITTED. The caller closes it. */
    Connection connect(String node) throws SQLException;
}
