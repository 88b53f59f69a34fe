package io.shardwright.router.statement;

import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import java.util.List;

/** Holds a short answer back, so that another attempt can still take its place. A long one streams. */
public final class TentativeAnswer implements Answer {
    private static final int MOST_BYTES = 256 * 1024;

    private final Answer client;
    private final HeldRows held;
    private long bytes;
    private boolean begun;

    public TentativeAnswer(Answer client) {
        this.client = client;
        this.held = new HeldRows(client, size -> bytes += size);
    }

    @Override
    public boolean wantsColumns() {
        return client.wantsColumns();
    }

    @Override
    public void columns(List<Field> columns) {
        held.columns(columns);
    }

    @Override
    public void row(Row row) {
        if (bytes + row.length() > MOST_BYTES) {
            begin();
        }
        (begun ? client : held).row(row);
    }

    /** Passes on what it holds. */
    public void begin() {
        if (!begun) {
            begun = true;
            held.release(new Outcome.Done(""), 0);
        }
    }

    public boolean hasBegun() {
        return begun;
    }
}
