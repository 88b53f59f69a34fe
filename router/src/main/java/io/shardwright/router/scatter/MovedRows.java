package io.shardwright.router.scatter;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import io.shardwright.router.transaction.Transaction;
import java.util.List;

/**
 * Fails a statement that has lost a row because its shard key changed. To the node that the row has left it was deleted,
 * and on the other it is too new for the statement's snapshot. See {@link Step.Concurrency#movedRows}.
 */
final class MovedRows {
    private final Table<Integer, String, NodeRows> checks = HashBasedTable.create();

    /** @param portals of a step's check, in the statement's snapshot */
    void add(int step, List<NodeRows> portals) {
        portals.forEach(portal -> checks.put(step, portal.node(), portal));
    }

    /** Follows a step's run on a node or, with no rows found, the loss of a row that it had found. */
    void check(int step, String node, long rowsFound) {
        NodeRows portal = checks.get(step, node);
        if (portal == null) {
            return;
        }
        portal.request(1);
        String expected = portal.takeBatch().get(0).text(0);
        if (expected != null && Long.parseLong(expected) > rowsFound) {
            throw Transaction.serializationFailure(
                    "a row to be locked was moved to another node by a concurrent update of its shard key");
        }
    }
}
