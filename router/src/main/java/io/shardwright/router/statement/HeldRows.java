package io.shardwright.router.statement;

import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Keeps a statement's whole answer from the client until it is known to be right. */
public final class HeldRows implements Answer {
    private final Answer client;
    private final LongConsumer memory;
    private final Deque<Row> rows = new ArrayDeque<>();
    private @Nullable List<Field> columns;

    /** @param memory is told the bytes of each row, and may throw */
    public HeldRows(Answer client, LongConsumer memory) {
        this.memory = memory;
        this.client = client;
    }

    @Override
    public boolean wantsColumns() {
        return client.wantsColumns();
    }

    @Override
    public void columns(List<Field> described) {
        columns = described;
    }

    @Override
    public void row(Row row) {
        memory.accept(row.length());
        rows.add(row.copy());
    }

    public void clear() {
        rows.clear();
    }

    /** @param maxRows 0 for all */
    public Outcome release(Outcome.Done done, int maxRows) {
        if (columns != null) {
            client.columns(columns);
        }
        return send(done, maxRows, client);
    }

    private Outcome send(Outcome.Done done, int maxRows, Answer answer) {
        int sent = 0;
        for (; !rows.isEmpty() && (maxRows == 0 || sent < maxRows); sent++) {
            answer.row(rows.remove());
        }
        if (maxRows == 0 || sent < maxRows) {
            return done;
        }
        return new Outcome.Suspended() {
            @Override
            public Outcome resume(int more, Answer next) {
                // PostgreSQL counts only the rows of the last fetch.
                return send(done.withCount(rows.size()), more, next);
            }

            @Override
            public void close() {
                clear();
            }
        };
    }
}
