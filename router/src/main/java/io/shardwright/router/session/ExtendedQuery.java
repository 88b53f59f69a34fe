package io.shardwright.router.session;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.command.Cursors;
import io.shardwright.router.command.NamedObjects;
import io.shardwright.router.command.PreparedStatements;
import io.shardwright.router.execute.Client;
import io.shardwright.router.forward.Batch;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Description;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.lexer.Shape;
import io.shardwright.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The extended query protocol. No node hears of a portal until it is executed, for only its values say where it goes.
 *
 * <p>A Describe of a portal and an Execute each wait for the message after them. The first then rides along with the
 * second, and an Execute that is followed by Sync can be a transaction by itself, in one round trip.
 *
 * <p>Executes of one statement that follow each other wait in a {@link Batch}, and so do the replies to the messages
 * between them. Those may only make the unnamed statement and portal, as PostgreSQL would skip them after an error.
 */
final class ExtendedQuery {
    private static final int BYTES_PER_VALUE = 48;

    private static final class Portal {
        final @Nullable ClientStatement sql;
        final Request.Binding binding;
        final long bytes;
        boolean started;

        @Nullable
        Outcome outcome;

        Portal(@Nullable ClientStatement sql, Request.Binding binding, long bytes) {
            this.bytes = bytes;
            this.sql = sql;
            this.binding = binding;
        }
    }

    private final Client client;
    private final Dispatcher dispatcher;
    private final Transaction transaction;
    private final PreparedStatements prepared;
    private final Cursors cursors;
    private final NamedObjects<Portal> portals;
    private @Nullable Portal toDescribe;
    private @Nullable Portal toExecute;
    private int maxRows;
    private @Nullable Batch batch;

    ExtendedQuery(
            Client client,
            Dispatcher dispatcher,
            Transaction transaction,
            PreparedStatements prepared,
            Cursors cursors) {
        this.prepared = prepared;
        this.cursors = cursors;
        this.client = client;
        this.dispatcher = dispatcher;
        this.transaction = transaction;
        this.portals = new NamedObjects<>(client.memory, portal -> portal.bytes);
    }

    static boolean handles(char type) {
        return "PBDEC".indexOf(type) >= 0;
    }

    void handle(char type) {
        MessageReader in = client.in;
        try {
            switch (type) {
                case Frontend.PARSE -> parse(in.string(), in.string(), in.int32s());
                case Frontend.BIND -> bind(in.string(), in.string(), in);
                case Frontend.DESCRIBE -> describe(in.int8(), in.string());
                case Frontend.EXECUTE -> execute(in.string(), in.int32());
                default -> close(in.int8(), in.string());
            }
        } catch (RuntimeException e) {
            throw Batch.firstFailure(e, this::runBatch);
        }
    }

    /** Does what has been waiting to see the type of the next message. */
    void settle(char next) {
        boolean moreMayFollow = next == Frontend.BIND || next == Frontend.PARSE;
        if (toExecute == null) {
            if (next != Frontend.EXECUTE) {
                describeNow();
            }
        } else if (batch == null && !moreMayFollow) {
            run(toExecute, next == Frontend.SYNC);
        } else {
            addToBatch(toExecute);
        }
        if (batch != null && !moreMayFollow && next != Frontend.DESCRIBE && next != Frontend.EXECUTE) {
            runBatch();
        }
    }

    private void addToBatch(Portal portal) {
        if (portal.sql == null || !portal.sql.beginsAsQuery() || portal.started || maxRows != 0) {
            run(portal, false);
            return;
        }
        Request request = new Request(portal.sql, portal.binding, 0, false);
        Answer answer = take(portal);
        while (batch == null || !batch.add(request, answer, outcome -> conclude(portal, outcome))) {
            runBatch();
            batch = dispatcher.newBatch(request);
        }
    }

    private void runBatch() {
        Batch waiting = batch;
        if (waiting != null) {
            batch = null;
            dispatcher.run(waiting);
        }
    }

    private void reply(char type) {
        if (batch == null) {
            client.out.message(type);
        } else {
            reply(() -> client.out.message(type));
        }
    }

    private void reply(Runnable message) {
        if (batch == null || !batch.then(message)) {
            runBatch();
            message.run();
        }
    }

    private void parse(String name, String text, int[] types) {
        List<Shape> shapes = Shape.split(text);
        if (batch != null
                && !(name.isEmpty()
                        && shapes.size() == 1
                        && batch.isOf(shapes.get(0).text()))) {
            runBatch();
        }
        if (shapes.size() > 1) {
            throw new ShardwrightException(
                    SqlState.SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
        }
        prepared.add(name, shapes.isEmpty() ? null : new ClientStatement(shapes.get(0)), types);
        reply(Backend.PARSE_COMPLETE);
    }

    private void bind(String name, String statementName, MessageReader in) {
        if (batch != null && !name.isEmpty()) {
            runBatch();
        }
        PreparedStatements.Prepared statement = prepared.current(statementName);
        Description description = statement.description();
        Formats formats = Formats.read(in);
        int count = in.int16();
        int required = description.parameterTypes().length;
        if (count != required || !formats.fits(count)) {
            throw new ShardwrightException(
                    SqlState.PROTOCOL_VIOLATION,
                    "bind message supplies " + count + " parameters, but prepared statement \"" + statementName
                            + "\" requires " + required);
        }
        List<Value> values = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            values.add(Value.of(formats.isBinary(i), in.value()));
        }
        Formats results = Formats.read(in);
        List<Field> columns = description.columns();
        if (columns != null && !results.fits(columns.size())) {
            throw new ShardwrightException(
                    SqlState.PROTOCOL_VIOLATION,
                    "bind message has the wrong number of result formats for " + columns.size() + " columns");
        }
        if (!name.isEmpty() && portals.has(name)) {
            throw new ShardwrightException(SqlState.DUPLICATE_CURSOR, "cursor \"" + name + "\" already exists");
        }
        ClientStatement sql = statement.sql();
        // A named portal may outlive its statement, and then is all that holds it.
        long bytes = in.length() + (long) BYTES_PER_VALUE * count + (name.isEmpty() || sql == null ? 0 : sql.weight());
        discard(portals.put(
                name, new Portal(sql, new Request.Binding(description, values, results, statement.reusable()), bytes)));
        reply(Backend.BIND_COMPLETE);
    }

    private void describe(int kind, String name) {
        if (kind == Frontend.PORTAL && !isCursor(name)) {
            toDescribe = portal(name);
            return;
        }
        runBatch();
        if (kind == Frontend.PORTAL) {
            Field.write(cursors.columns(name), client.out);
            return;
        }
        Description description = prepared.current(name).description();
        client.out
                .begin(Backend.PARAMETER_DESCRIPTION)
                .int32s(description.parameterTypes())
                .end();
        sendColumns(description, Formats.TEXT);
    }

    private void describeNow() {
        Portal portal = toDescribe;
        if (portal != null) {
            toDescribe = null;
            sendColumns(portal.binding.description(), portal.binding.formats());
        }
    }

    private void sendColumns(Description description, Formats formats) {
        List<Field> columns = description.columns();
        if (columns == null) {
            reply(Backend.NO_DATA);
        } else {
            reply(() -> Field.write(formats.applyTo(columns), client.out));
        }
    }

    /** Portals and cursors share their names, so one that no Bind has made may be a cursor's. */
    private boolean isCursor(String name) {
        return !name.isEmpty() && !portals.has(name);
    }

    private void execute(String name, int rows) {
        if (!isCursor(name)) {
            execute(portal(name), rows);
            return;
        }
        describeNow();
        runBatch();
        long count = cursors.execute(name, Math.max(0, rows), client.undescribed);
        if (rows > 0 && count == rows) {
            client.out.message(Backend.PORTAL_SUSPENDED);
        } else {
            client.complete("SELECT " + count);
        }
    }

    private void execute(Portal portal, int rows) {
        boolean returnsRows = portal.binding.description().columns() != null;
        if (toDescribe != portal || !returnsRows || portal.started) {
            describeNow();
        }
        toExecute = portal;
        maxRows = returnsRows ? Math.max(0, rows) : 0;
        if (portal.sql != null && !portal.sql.beginsAsQuery() && portal.sql.statement() instanceof Statement.Copy) {
            // The messages that follow are the COPY's own to read.
            run(portal, false);
        }
    }

    /** Ends a portal's wait to be executed, and gives where its rows go. */
    private Answer take(Portal portal) {
        Answer answer = toDescribe == null ? client.undescribed : client.described;
        toDescribe = null;
        toExecute = null;
        portal.started = true;
        return answer;
    }

    private void run(Portal portal, boolean last) {
        Answer answer = take(portal);
        runBatch();
        if (portal.sql == null) {
            client.out.message(Backend.EMPTY_QUERY);
            return;
        }
        Outcome outcome = portal.outcome;
        if (outcome == null) {
            conclude(portal, dispatcher.run(new Request(portal.sql, portal.binding, maxRows, last), answer));
            return;
        }
        transaction.requireNotFailed();
        if (outcome instanceof Outcome.Suspended rest) {
            outcome = dispatcher.resume(rest, maxRows, answer);
        } else if (portal.binding.description().columns() != null) {
            outcome = ((Outcome.Done) outcome).withCount(0);
        } else {
            throw new ShardwrightException(SqlState.NOT_IN_PREREQUISITE_STATE, "the portal has already been run");
        }
        conclude(portal, outcome);
    }

    private void conclude(Portal portal, Outcome outcome) {
        portal.outcome = outcome;
        if (outcome instanceof Outcome.Done done) {
            client.complete(done.tag());
        } else {
            client.out.message(Backend.PORTAL_SUSPENDED);
        }
    }

    private void close(int kind, String name) {
        if (kind == Frontend.PORTAL && isCursor(name)) {
            cursors.closeIfOpen(name);
        } else if (kind == Frontend.PORTAL) {
            discard(portals.remove(name));
        } else {
            prepared.close(name);
        }
        client.out.message(Backend.CLOSE_COMPLETE);
    }

    private static void discard(@Nullable Portal portal) {
        if (portal != null && portal.outcome instanceof Outcome.Suspended rest) {
            rest.close();
        }
    }

    /** Follows the end of a transaction, which has closed the portals on the nodes. */
    void dropPortals() {
        portals.removeIf(name -> true);
        toDescribe = null;
        toExecute = null;
    }

    private Portal portal(String name) {
        Portal portal = portals.get(name);
        if (portal == null) {
            toDescribe = null;
            throw new ShardwrightException(SqlState.INVALID_CURSOR_NAME, "portal \"" + name + "\" does not exist");
        }
        return portal;
    }
}
