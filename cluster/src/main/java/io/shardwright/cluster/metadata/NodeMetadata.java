package io.shardwright.cluster.metadata;

import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeSession;
import java.util.Optional;

/** Schema {@code shardwright} in a node's database. The router's role owns it; others may read what routing needs. */
public final class NodeMetadata {
    /**
     * The format that this release works with. Raise it with the first change after a release to anything in the schema,
     * and see {@code Migrations}.
     */
    public static final int FORMAT = 2;

    private static final String SET_NUMBER = "SELECT shardwright.set_node_number(?)";

    /** Whose node a database is. */
    public record Identity(String clusterId, String name, int format) {
        public boolean isOutdated() {
            return format < FORMAT;
        }
    }

    private NodeMetadata() {}

    /** Sets a database up for a cluster, within the caller's transaction. It has no name until {@link #assignName}. */
    public static void install(NodeSession session, String clusterId) {
        session.run(Scripts::define);
        session.execute(
                "INSERT INTO shardwright.node VALUES (?, ?, '', ?)",
                clusterId,
                FORMAT,
                session.node().number());
        session.execute(SET_NUMBER, session.node().number());
    }

    /** Makes the database the node that the session was opened for. */
    public static void assignName(NodeSession session) {
        Node node = session.node();
        session.execute("UPDATE shardwright.node SET name = ?, number = ?", node.name(), node.number());
        session.execute(SET_NUMBER, node.number());
    }

    /** Empty if the database is no node. */
    public static Optional<Identity> identity(NodeSession session) {
        if (session.test("SELECT to_regclass('shardwright.node') IS NULL")) {
            return Optional.empty();
        }
        Optional<Identity> found = session.find(
                "SELECT cluster_id, name, format FROM shardwright.node",
                row -> new Identity(row.getString(1), row.getString(2), row.getInt(3)));
        found.ifPresent(identity ->
                FormatVersions.require("Schema shardwright on " + session.name(), identity.format(), FORMAT));
        return found;
    }
}
