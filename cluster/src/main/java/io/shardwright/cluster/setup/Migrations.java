package io.shardwright.cluster.setup;

import io.shardwright.cluster.feed.NodeRules;
import io.shardwright.cluster.index.Indexes;
import io.shardwright.cluster.metadata.NodeMetadata;
import io.shardwright.cluster.metadata.Scripts;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.text.Resource;

/**
 * Brings schema {@code shardwright} on one node from an earlier format to {@link NodeMetadata#FORMAT}.
 *
 * <p>Code has no migrations: it is dropped, and the scripts that make a new node make it again, along with any new table.
 * Only a change to a table that exists, or to its rows, needs a step. The step to format N is the resource {@code
 * format-N.sql}. It runs while the code is gone, so it can call none.
 */
final class Migrations {
    private Migrations() {}

    /**
     * Works within the caller's transaction, so that the node has either format whole.
     *
     * @param isOnlyNode whether the node is all of its cluster
     */
    static void run(NodeSession node, int from, boolean isOnlyNode) {
        node.execute(Resource.text(Migrations.class, "drop-code.sql"));
        for (int format = from + 1; format <= NodeMetadata.FORMAT; format++) {
            node.execute(Resource.text(Migrations.class, "format-" + format + ".sql"));
        }
        node.run(Scripts::define);
        Indexes.redefine(node);
        // This also derives the triggers again.
        NodeRules.setOnlyNode(node, isOnlyNode);
        node.execute("UPDATE shardwright.node SET format = ?", NodeMetadata.FORMAT);
    }
}
