package io.shardwright.router.execute;

import com.google.common.primitives.Ints;
import io.shardwright.router.node.NodeConnection;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Row;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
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
    private final String portal;
    private final int batch;
    private final List<NodeRows> siblings;
    private final Deque<Row> early = new ArrayDeque<>();
    private long earlyBytes;
    private List<Field> columns = List.of();
    private Outcome.@Nullable Done done;
    private boolean inFlight;
    private String statementName = "";
    private boolean commits;

    /**
     * @param batch how many rows to ask for at a time; 0 for all
     * @param siblings the same step's rows on all nodes, whose failure should end a wait for this one
     */
    NodeRows(NodeConnection connection, HomeOids oids, int batch, List<NodeRows> siblings) {
        this.connection = connection;
        this.oids = oids;
        this.batch = batch;
        this.siblings = siblings;
        this.portal = batch == 0 ? "" : connection.newPortalName();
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

    void parse(NodeStatement statement) {
        connection.parse("", statement.sql(), oids.toNode(statement.types()));
    }

    /**
     * As {@link #parse}, for a query that the connection should keep prepared.
     *
     * @param meaning equal wherever the same text means the same
     */
    void prepare(NodeStatement statement, Object meaning) {
        int[] types = oids.toNode(statement.types());
        String sql = statement.sql();
        statementName = connection.prepare(List.of(meaning, sql, Ints.asList(types)), sql, types);
    }

    /** Sends a request whose reply comes once the statement has its tables' locks. */
    void requestLocks() {
        if (!statementName.isEmpty()) {
            connection.describe(Frontend.STATEMENT, statementName);
        }
        connection.sync();
    }

    /**
     * Starts the statement that was parsed.
     *
     * @param thenCommit whether the node's transaction ends with it; only for all rows at once
     */
    void start(NodeStatement statement, Formats formats, boolean thenCommit) {
        commits = thenCommit;
        connection.bind(portal, statementName, statement.values(), formats);
        connection.describe(Frontend.PORTAL, portal);
        connection.requestFlush();
        requestMore();
    }

    /** Waits until the statement has its snapshot, which it takes when it is bound. */
    void awaitStart() {
        char type;
        do {
            type = connection.next();
        } while (type != Backend.ROW_DESCRIPTION && type != Backend.NO_DATA);
        if (type == Backend.ROW_DESCRIPTION) {
            columns = oids.toHome(Field.read(connection.in()));
        }
    }

    /** In the home node's OIDs. */
    List<Field> columns() {
        return columns;
    }

    private void requestMore() {
        connection.execute(portal, batch);
        if (commits) {
            connection.request("COMMIT");
        } else {
            connection.sync();
        }
        inFlight = true;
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
                requestMore();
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

    private @Nullable Row read() {
        switch (connection.next()) {
            case Backend.DATA_ROW -> {
                return Row.view(connection.in());
            }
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
        if (!portal.isEmpty()) {
            connection.close(Frontend.PORTAL, portal);
        }
    }
}
