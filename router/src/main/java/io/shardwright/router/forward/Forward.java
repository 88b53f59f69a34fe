package io.shardwright.router.forward;

import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.Barrier;
import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.schema.HomeOids;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.Value;
import java.util.List;
import java.util.function.Consumer;

/** Sends a statement to one node as the client wrote it, and streams the reply back. */
public final class Forward implements Outcome.Suspended {
    /** What makes a statement prepared on a node the same as another: PostgreSQL reads literals as it parses. */
    private record PreparedKey(Description description, Object settings) {}

    /** Statements of the router's that go before and after the client's, in its round trip. */
    public interface Escort {
        Escort NONE = connection -> {};

        void queueBefore(NodeConnection connection);

        /** If so, the client's statement must be one that {@link #canBeFollowed}. */
        default boolean follows() {
            return false;
        }

        /** Queues a query that gives one row. */
        default void queueAfter(NodeConnection connection) {}

        default void followed(Row row) {}
    }

    private final NodeConnection connection;
    private final HomeOids oids;
    private final String portal;
    private final Object settings;
    private Consumer<Row> rewriter = row -> {};
    private Escort escort = Escort.NONE;

    private Forward(NodeConnection connection, HomeOids oids, String portal, Object settings) {
        this.connection = connection;
        this.oids = oids;
        this.portal = portal;
        this.settings = settings;
    }

    /** For a statement that commits nothing by itself, and has no escort. */
    public static Outcome run(
            Request request, NodeConnection connection, HomeOids oids, Object settings, Answer answer) {
        return run(request, connection, oids, settings, AccessSet.NOTHING, Escort.NONE, answer);
    }

    /**
     * @param settings equal wherever literals mean the same
     * @param commits the rows that it writes, if it commits by itself: it then passes the barrier before its commit
     */
    public static Outcome run(
            Request request,
            NodeConnection connection,
            HomeOids oids,
            Object settings,
            AccessSet commits,
            Escort escort,
            Answer answer) {
        Forward forward =
                new Forward(connection, oids, request.maxRows() == 0 ? "" : connection.newPortalName(), settings);
        if (answer instanceof Batch.Place place) {
            return place.hold(forward, request);
        }
        boolean passesLast = !commits.isEmpty() && canBeFollowed(request);
        if (!commits.isEmpty() && !passesLast) {
            connection.prefix(Barrier.pass(commits));
        }
        forward.escort = escort;
        escort.queueBefore(connection);
        if (request.binding() == null && !passesLast && !escort.follows()) {
            connection.query(request.sql().text());
        } else {
            forward.queue(request, answer);
            if (escort.follows()) {
                escort.queueAfter(connection);
            }
            if (passesLast) {
                connection.queuePrepared(Barrier.PASS, Value.text(Barrier.toPass(commits)));
            }
            connection.sync();
        }
        return forward.relay(answer);
    }

    /** A procedure may commit, and a simple query that names a parameter must fail as one. */
    public static boolean canBeFollowed(Request request) {
        return request.sql().beginsAsQuery()
                && request.maxRows() == 0
                && (request.binding() != null || !request.sql().mayHaveParameters());
    }

    NodeConnection connection() {
        return connection;
    }

    /** Adds a statement to the connection's next request. */
    void queue(Request request, Answer answer) {
        String sql = request.sql().text();
        Request.Binding binding = request.binding();
        String statement = "";
        int[] types = oids.toNode(request.parameterTypes());
        if (binding != null && binding.reusable()) {
            statement = connection.prepare(new PreparedKey(binding.description(), settings), sql, types);
        } else {
            connection.parse("", sql, types);
        }
        connection.bind(portal, statement, request.values(), request.formats());
        if (binding == null || answer.wantsColumns() || (request.formats() != Formats.TEXT && oids != HomeOids.SAME)) {
            connection.describe(Frontend.PORTAL, portal);
        }
        connection.execute(portal, request.maxRows());
    }

    @Override
    public Outcome resume(int maxRows, Answer answer) {
        connection.execute(portal, maxRows);
        connection.sync();
        return relay(answer);
    }

    private Outcome relay(Answer answer) {
        Outcome outcome = relayOne(answer);
        if (outcome instanceof Outcome.Done) {
            if (escort.follows()) {
                escort.followed(connection.rows().get(0));
            } else {
                connection.finish();
            }
            close();
        }
        return outcome;
    }

    /** Relays the reply up to the end of this statement or, if that is suspended, of the request. */
    Outcome relayOne(Answer answer) {
        MessageReader in = connection.in();
        for (char type = connection.next(); type != Backend.READY; type = connection.next()) {
            switch (type) {
                case Backend.DATA_ROW -> {
                    Row row = Row.view(in);
                    rewriter.accept(row);
                    answer.row(row);
                }
                case Backend.ROW_DESCRIPTION -> {
                    List<Field> columns = oids.toHome(Field.read(in));
                    rewriter = oids.rewriter(columns);
                    answer.columns(columns);
                }
                case Backend.COMMAND_COMPLETE -> {
                    return new Outcome.Done(in.string());
                }
                case Backend.COPY_OUT, Backend.COPY_DATA, Backend.COPY_DONE -> answer.copyOut(in);
                default -> {}
            }
        }
        return this;
    }

    @Override
    public void close() {
        if (!portal.isEmpty()) {
            connection.close(Frontend.PORTAL, portal);
        }
    }
}
