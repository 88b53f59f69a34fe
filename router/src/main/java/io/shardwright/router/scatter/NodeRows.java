package io.shardwright.router.scatter;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.HomeOids;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Row;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one statement on one node, read as they are wanted. What is not wanted yet stays in the socket, where it
 * holds the node back.
 */
final class NodeRows {
    private static final int READ_AHEAD_BYTES = 256 * 1024;
    private static final int WATCH_MILLISECONDS = 25;

    private final NodeConnection connection;
    private final HomeOids oids;
    private final NodeStatement statement;
    private final Formats formats;
    private final int batch;
    private final List<NodeRows> siblings;
    private final Deque<Row> early = new ArrayDeque<>();
    private long earlyBytes;
    private long count;
    private @Nullable List<Field> columns;
    private Outcome.@Nullable Done done;
    private @Nullable Object meaning;
    private @Nullable String statementName;
    private Consumer<Row> rewriter = row -> {};
    private Consumer<Row> watcher = row -> {};
    private String portal = "";
    private boolean bound;
    private boolean inFlight;
    private boolean commits;

    /**
     * @param batch how many rows to ask for at a time; 0 for all
     * @param siblings the same step's rows on all nodes, whose failure should end a wait for this one
     */
    NodeRows(
            NodeConnection connection,
            HomeOids oids,
            NodeStatement statement,
            Formats formats,
            int batch,
            List<NodeRows> siblings) {
        this.connection = connection;
        this.oids = oids;
        this.statement = statement;
        this.formats = formats;
        this.batch = batch;
        this.siblings = siblings;
    }

    String node() {
        return connection.node();
    }

    HomeOids oids() {
        return oids;
    }

    NodeConnection connection() {
        return connection;
    }

    String portal() {
        return portal;
    }

    /**
     * Has the connection keep the query prepared.
     *
     * @param sameMeaning equal wherever the same text means the same
     */
    void keepPrepared(Object sameMeaning) {
        meaning = sameMeaning;
    }

    /** Ends the node's transaction with the statement. Only for all rows at once. */
    void thenCommit() {
        commits = true;
    }

    /** Queues what takes the locks of the statement's tables. */
    void parse(String name) {
        int[] types = oids.toNode(statement.types());
        String sql = statement.sql();
        if (meaning != null) {
            statementName = connection.prepare(List.of(meaning, sql, Ints.asList(types)), sql, types);
            if (!name.isEmpty()) {
                connection.describe(Frontend.STATEMENT, statementName);
            }
        } else {
            statementName = name;
            // A statement that failed may have left its own behind.
            closeStatement();
            connection.parse(name, sql, types);
        }
    }

    void closeStatement() {
        if (meaning == null && statementName != null && !statementName.isEmpty()) {
            connection.close(Frontend.STATEMENT, statementName);
        }
    }

    /** Queues what gives a query that was parsed its snapshot, in place of any that it had. */
    void bind() {
        close();
        bind(connection.newPortalName());
    }

    private void bind(String name) {
        portal = name;
        bound = true;
        connection.bind(portal, requireNonNull(statementName), statement.values(), formats);
        connection.describe(Frontend.PORTAL, portal);
    }

    /** Reads the reply to {@link #bind()}. */
    void awaitBind() {
        columns = null;
        columns();
    }

    /** In the home node's OIDs. The statement must have been bound or started. */
    List<Field> columns() {
        while (columns == null) {
            read();
        }
        return columns;
    }

    /** How many rows have come. */
    long count() {
        return count;
    }

    void execute() {
        request(batch);
    }

    /** A write has changed all its rows before it returns the first. */
    void executeUntilFirstRow() {
        execute();
        while (inFlight && early.isEmpty()) {
            keep(read());
        }
    }

    /** Asks for rows, first parsing and binding the statement if that has not been done. */
    void request(int rows) {
        if (!bound) {
            if (statementName == null) {
                parse("");
            }
            bind(rows == 0 ? "" : connection.newPortalName());
            closeStatement();
            connection.requestFlush();
        }
        connection.execute(portal, rows);
        if (commits) {
            connection.request("COMMIT");
        } else {
            connection.sync();
        }
        inFlight = true;
    }

    /** The rows that were asked for last. */
    List<Row> takeBatch() {
        park();
        List<Row> rows = List.copyOf(early);
        early.clear();
        earlyBytes = 0;
        return rows;
    }

    /** Forgets a run that was rolled back, so that the statement can start again. */
    void reset() {
        early.clear();
        earlyBytes = 0;
        count = 0;
        done = null;
        statementName = null;
        bound = false;
        inFlight = false;
    }

    /** The next row, valid until this or a sibling is used again; null after the last. */
    @Nullable
    Row next() {
        while (true) {
            if (!early.isEmpty()) {
                earlyBytes -= early.peek().length();
                return early.poll();
            }
            if (!inFlight) {
                if (done != null) {
                    return null;
                }
                execute();
            }
            while (siblings.size() > 1 && !connection.await(WATCH_MILLISECONDS)) {
                siblings.forEach(NodeRows::readAhead);
                if (!early.isEmpty() || !inFlight) {
                    break;
                }
            }
            Row row = early.isEmpty() && inFlight ? read() : null;
            if (row != null) {
                return row;
            }
        }
    }

    /** Shows each row that goes to the client. */
    void watch(Consumer<Row> other) {
        watcher = other;
    }

    /** Precedes {@link #nextForClient}. */
    void awaitColumnsForClient() {
        rewriter = oids.rewriter(columns());
    }

    /** As {@link #next}, with the home node's OIDs inside the values. */
    @Nullable
    Row nextForClient() {
        Row row = next();
        if (row != null) {
            rewriter.accept(row);
            watcher.accept(row);
        }
        return row;
    }

    private @Nullable Row read() {
        switch (connection.next()) {
            case Backend.DATA_ROW -> {
                count++;
                return Row.view(connection.in());
            }
            case Backend.ROW_DESCRIPTION -> columns = oids.toHome(Field.read(connection.in()));
            case Backend.NO_DATA -> columns = List.of();
            case Backend.COMMAND_COMPLETE ->
                done = done != null ? done : new Outcome.Done(connection.in().string());
            case Backend.READY -> inFlight = false;
            default -> {}
        }
        return null;
    }

    private void readAhead() {
        while (inFlight && earlyBytes < READ_AHEAD_BYTES && connection.in().available()) {
            keep(read());
        }
    }

    /** Reads the batch in flight, so that the connection can serve other statements. */
    void park() {
        while (inFlight) {
            keep(read());
        }
    }

    private void keep(@Nullable Row row) {
        if (row != null) {
            early.add(row.copy());
            earlyBytes += row.length();
        }
    }

    /** Discards the rest of the rows, and gives the node's own command tag. */
    Outcome.Done finish() {
        Outcome.Done result = done;
        while (next() != null || result == null) {
            result = done;
        }
        close();
        return result;
    }

    void close() {
        if (!portal.isEmpty() && !commits) {
            connection.close(Frontend.PORTAL, portal);
        }
    }
}
