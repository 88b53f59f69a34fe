package io.shardwright.router.cache;

import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Holds a result back until it is whole, so that a slow client cannot delay the others who wait for it. One that grows too
 * large for the cache streams to the client instead.
 */
public final class Recording implements Answer {
    private final Answer client;
    private final List<Row> rows = new ArrayList<>();
    private @Nullable List<Field> columns;
    private long weight;
    private Runnable tooLarge = () -> {};
    private @Nullable Outcome outcome;

    public Recording(Answer client) {
        this.client = client;
    }

    /** Gives null if the result has gone to the client. */
    public @Nullable CachedResult run(Function<Answer, Outcome> query, Runnable whenTooLarge) {
        tooLarge = whenTooLarge;
        outcome = query.apply(this);
        return isStreaming() ? null : new CachedResult(columns, List.copyOf(rows), ((Outcome.Done) outcome).tag());
    }

    /** Null unless {@link #run} has returned. */
    public @Nullable Outcome outcome() {
        return outcome;
    }

    public static void replay(@Nullable List<Field> columns, List<Row> rows, Answer client) {
        if (columns != null) {
            client.columns(columns);
        }
        rows.forEach(client::row);
    }

    private boolean isStreaming() {
        return weight > CachedResult.LARGEST;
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
        weight += CachedResult.weight(row);
        if (isStreaming()) {
            tooLarge.run();
            replay(columns, rows, client);
            columns = null;
            rows.clear();
            client.row(row);
        } else {
            rows.add(row.copy());
        }
    }
}
