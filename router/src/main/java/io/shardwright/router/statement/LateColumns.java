package io.shardwright.router.statement;

import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Holds an answer's columns back until its first row, so that another attempt can still take its place. */
public final class LateColumns implements Answer {
    private final Answer client;
    private @Nullable List<Field> columns;
    private boolean begun;

    public LateColumns(Answer client) {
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
        begin();
        client.row(row);
    }

    /** Passes the columns on, also for an answer that has no row. */
    public void begin() {
        if (!begun && columns != null) {
            client.columns(columns);
        }
        begun = true;
    }

    public boolean hasBegun() {
        return begun;
    }
}
