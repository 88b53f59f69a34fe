package io.shardwright.router.command;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.syntax.SessionCommand;
import java.util.List;

/** Cursors of one name on one or more nodes, read as one: a node after another. */
final class DistributedCursor {
    private final Transaction transaction;
    private final Executor executor;
    private final List<String> nodes;
    private int current;

    DistributedCursor(Transaction transaction, Executor executor, List<String> nodes) {
        this.transaction = transaction;
        this.executor = executor;
        this.nodes = nodes;
    }

    List<String> nodes() {
        return nodes;
    }

    Outcome fetch(Request request, SessionCommand.Fetch fetch, Answer answer) {
        if (nodes.size() == 1) {
            return executor.forward(request, transaction.join(nodes.get(0)), answer);
        }
        if (fetch.direction() != SessionCommand.Direction.FORWARD
                || fetch.count() <= 0
                || (request.maxRows() > 0 && request.maxRows() < fetch.count())) {
            throw ShardwrightException.refusal(
                    "this cursor streams from several nodes, so it only moves forward, by whole fetches",
                    "Declare it with SCROLL, which gathers its rows on one node.");
        }
        // Only the first node gives the columns.
        Answer rowsOnly = row -> answer.row(row);
        long count = 0;
        for (Answer target = answer; ; current++, target = rowsOnly) {
            String wanted = fetch.count() == Long.MAX_VALUE ? "ALL" : String.valueOf(fetch.count() - count);
            String sql = (fetch.move() ? "MOVE " : "FETCH ") + wanted + " FROM " + Quoting.identifier(fetch.cursor());
            NodeConnection node = transaction.join(nodes.get(current));
            Outcome.Done done = (Outcome.Done) executor.forward(request.part(sql), node, target);
            count += done.count();
            if (count == fetch.count() || current == nodes.size() - 1) {
                return done.withCount(count);
            }
        }
    }
}
