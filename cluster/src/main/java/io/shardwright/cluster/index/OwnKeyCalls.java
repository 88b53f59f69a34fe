package io.shardwright.cluster.index;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import java.util.List;
import java.util.function.Function;

/**
 * The calls of a command.
 *
 * @param join gives a node's session in the command's transaction
 * @param apart gives one that is in none
 */
record OwnKeyCalls(List<String> names, Function<String, NodeSession> join, Function<String, NodeSession> apart)
        implements KeyCalls {
    private static final String CALL = "SELECT " + OWN + "(?)";

    @Override
    public void keepRowsInPlace() {
        names.forEach(node -> join.apply(node).execute(OwnershipCheckSql.LOCK_NODE));
    }

    @Override
    public String inTransaction(String node, String payload) {
        return join.apply(node).text(CALL, payload);
    }

    @Override
    public String aside(String node, String payload) {
        return apart.apply(node).text(CALL, payload);
    }
}
