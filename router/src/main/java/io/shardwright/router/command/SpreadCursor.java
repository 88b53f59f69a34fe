package io.shardwright.router.command;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Quoting;
import io.shardwright.router.execute.SessionParts;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Sql;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.syntax.SessionCommand;
import java.util.List;

/** Cursors of one name on one or more nodes, read as one: a node after another. */
final class SpreadCursor {
    private final SessionParts parts;
    private final List<String> nodes;
    private int current;

    SpreadCursor(SessionParts parts, List<String> nodes) {
        this.parts = parts;
        this.nodes = nodes;
    }

    List<String> nodes() {
        return nodes;
    }

    Outcome fetch(Request request, SessionCommand.Fetch fetch, Answer answer) {
        if (nodes.size() == 1) {
            return parts.executor().forward(request, parts.transaction().join(nodes.get(0)), answer);
        }
        if (fetch.direction() != SessionCommand.Direction.FORWARD
                || fetch.count() <= 0
                || (request.maxRows() > 0 && request.maxRows() < fetch.count())) {
            throw ShardwrightException.refusal(
                    "this cursor streams from several nodes, so it only moves forward, by whole fetches",
                    "Declare it with SCROLL, which gathers its rows on one node.");
        }
        Answer rowsOnly = new Answer() {
            @Override
            public void row(Row row) {
                answer.row(row);
            }
        };
        long count = 0;
        for (Answer target = answer; ; current++, target = rowsOnly) {
            String wanted = fetch.count() == Long.MAX_VALUE ? "ALL" : String.valueOf(fetch.count() - count);
            Sql sql = Sql.of(
                    (fetch.move() ? "MOVE " : "FETCH ") + wanted + " FROM " + Quoting.identifier(fetch.cursor()));
            Outcome.Done done = (Outcome.Done) parts.executor()
                    .forward(
                            new Request(sql, request.binding(), 0, false),
                            parts.transaction().join(nodes.get(current)),
                            target);
            count += done.count();
            if (count == fetch.count() || current == nodes.size() - 1) {
                return done.withCount(count);
            }
        }
    }
}
