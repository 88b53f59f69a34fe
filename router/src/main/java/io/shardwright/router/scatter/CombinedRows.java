package io.shardwright.router.scatter;

import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.wire.Row;
import io.shardwright.sql.plan.Combine;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The answer of a plan's last step, streamed from its nodes. */
final class CombinedRows implements Outcome.Suspended {
    private final List<NodeRows> nodes;
    private final Supplier<@Nullable Row> order;
    private final int visibleColumns;
    private final boolean returnsRows;
    private final Runnable afterLast;
    private long toSkip;
    private long toGive = Long.MAX_VALUE;

    /** @param afterLast runs once all nodes have finished, and may still fail the statement */
    CombinedRows(List<NodeRows> nodes, Combine combine, boolean returnsRows, Runnable afterLast) {
        this.afterLast = afterLast;
        this.nodes = nodes;
        this.returnsRows = returnsRows;
        nodes.forEach(NodeRows::awaitColumnsForClient);
        List<Combine.SortColumn> sort = ((Combine.Merge) combine).order();
        this.order = sort.isEmpty() ? inTurn(new ArrayDeque<>(nodes)) : new SortedRows(nodes, sort)::next;
        this.visibleColumns = nodes.get(0).columns().size() - hiddenColumns(combine);
        if (combine instanceof Combine.Merge merge) {
            toSkip = merge.offset();
            toGive = merge.limit();
        }
    }

    static int hiddenColumns(Combine combine) {
        return combine instanceof Combine.Merge merge ? merge.hiddenColumns() : 0;
    }

    /** Gives the rows of one node after another. */
    private static Supplier<@Nullable Row> inTurn(Deque<NodeRows> nodes) {
        return () -> {
            for (; !nodes.isEmpty(); nodes.remove()) {
                Row row = nodes.element().nextForClient();
                if (row != null) {
                    return row;
                }
            }
            return null;
        };
    }

    @Override
    public Outcome resume(int maxRows, Answer answer) {
        long given = 0;
        while (toGive > 0) {
            if (maxRows > 0 && given == maxRows) {
                nodes.forEach(NodeRows::park);
                return this;
            }
            Row row = order.get();
            if (row == null) {
                break;
            }
            if (toSkip > 0) {
                toSkip--;
            } else {
                answer.row(row.size() == visibleColumns ? row : row.truncate(visibleColumns));
                given++;
                toGive--;
            }
        }
        List<Outcome.Done> tags = nodes.stream().map(NodeRows::finish).toList();
        afterLast.run();
        long counted = tags.stream()
                .filter(Outcome.Done::hasCount)
                .mapToLong(Outcome.Done::count)
                .sum();
        return tags.get(0).withCount(returnsRows ? given : counted);
    }

    @Override
    public void close() {
        nodes.forEach(NodeRows::close);
    }
}
