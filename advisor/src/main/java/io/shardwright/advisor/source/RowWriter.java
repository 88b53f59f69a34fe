package io.shardwright.advisor.source;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.duckdb.DuckDBAppender;
import org.jspecify.annotations.Nullable;

/**
 * Fills a new DuckDB table, in order, on the scratch database's writing thread, so that reading and writing overlap.
 * Rows go in batches, of which few wait at a time, and in transactions of many batches, which spares DuckDB a third of its work.
 * Writers share one connection, so flush one before using another.
 */
final class RowWriter {
    private static final int CELLS_IN_BATCH = 1 << 14;
    private static final int WAITING_BATCHES = 4;
    private static final int CELLS_IN_TRANSACTION = 1 << 22;

    private interface Task {
        void run() throws SQLException;
    }

    private final Scratch scratch;
    private final String table;
    private final Queue<Future<?>> waiting = new ArrayDeque<>();
    private List<@Nullable Object[]> batch = new ArrayList<>();
    private int columns;

    // Of the writing thread.
    private @Nullable DuckDBAppender appender;
    private int uncommittedCells;

    /** @param types those of the first columns, as DuckDB names them */
    RowWriter(Scratch scratch, List<String> types) throws SQLException {
        this.scratch = scratch;
        this.table = scratch.newName();
        StringBuilder definition = new StringBuilder("unused BOOLEAN");
        types.forEach(type ->
                definition.append(", ").append(column(columns++)).append(' ').append(type));
        scratch.execute("CREATE TABLE " + table + " (" + definition + ")");
    }

    /** The name of the column with this number. */
    static String column(int number) {
        return "c" + number;
    }

    /** Adds a column, which is NULL in the rows so far, and gives its number. */
    int addColumn(String type) throws SQLException {
        String sql = "ALTER TABLE " + table + " ADD COLUMN " + column(columns) + " " + type;
        sendBatch();
        send(() -> {
            commit();
            Jdbc.execute(scratch.writingConnection(), sql);
        });
        return columns++;
    }

    /** @param row is kept. It has a String, Long, Double, BigDecimal, byte array or null for each column */
    void add(@Nullable Object[] row) throws SQLException {
        batch.add(row);
        if (batch.size() * (columns + 1) >= CELLS_IN_BATCH) {
            sendBatch();
        }
    }

    /** Waits until the table holds every row so far, and gives its name. More rows may follow. */
    String flush() throws SQLException {
        sendBatch();
        send(this::commit);
        await(0);
        return table;
    }

    private void sendBatch() throws SQLException {
        List<@Nullable Object[]> rows = batch;
        if (!rows.isEmpty()) {
            batch = new ArrayList<>(rows.size());
            send(() -> write(rows));
        }
    }

    private void send(Task task) throws SQLException {
        waiting.add(scratch.writingThread().submit(() -> {
            task.run();
            return null;
        }));
        await(WAITING_BATCHES);
    }

    private void await(int mostWaiting) throws SQLException {
        try {
            while (waiting.size() > mostWaiting) {
                Uninterruptibles.getUninterruptibly(waiting.remove());
            }
        } catch (ExecutionException failure) {
            Throwable cause = failure.getCause() == null ? failure : failure.getCause();
            Throwables.throwIfUnchecked(cause);
            throw new SQLException(cause.getMessage(), cause);
        }
    }

    private void write(List<@Nullable Object[]> rows) throws SQLException {
        if (appender == null) {
            Jdbc.execute(scratch.writingConnection(), "BEGIN");
            appender = scratch.writingConnection().createAppender(table);
        }
        for (Object[] row : rows) {
            append(appender, row);
            uncommittedCells += row.length + 1;
        }
        if (uncommittedCells > CELLS_IN_TRANSACTION) {
            commit();
        }
    }

    private static void append(DuckDBAppender appender, @Nullable Object[] row) throws SQLException {
        appender.beginRow().appendNull();
        for (Object cell : row) {
            if (cell == null) {
                appender.appendNull();
            } else if (cell instanceof String text) {
                appender.append(text);
            } else if (cell instanceof Long number) {
                appender.append(number.longValue());
            } else if (cell instanceof Double number) {
                appender.append(number.doubleValue());
            } else if (cell instanceof BigDecimal number) {
                appender.append(number);
            } else {
                appender.append((byte[]) cell);
            }
        }
        appender.endRow();
    }

    private void commit() throws SQLException {
        if (appender != null) {
            appender.flush();
            appender.close();
            appender = null;
            uncommittedCells = 0;
            Jdbc.execute(scratch.writingConnection(), "COMMIT");
        }
    }
}
