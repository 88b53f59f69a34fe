package io.shardwright.router.session;

import com.google.common.base.Ascii;
import com.google.common.util.concurrent.AtomicLongMap;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.command.LargeObjects;
import io.shardwright.router.execute.Client;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.index.KeyErrors;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Timeouts;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.ClientGone;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.lexer.Shape;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client, from login to goodbye. It is plain blocking code, driven by one thread that hands it the client's messages.
 *
 * <p>A statement goes from here, or from {@link ExtendedQuery}, to the {@link Dispatcher}. If it is a query or a write,
 * the {@link Executor} routes it. For one node it then takes a connection from the {@link Transaction}, and has
 * {@link io.shardwright.router.forward.Forward} send the statement and relay the reply.
 */
public final class Session implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Session.class);

    private final Client client;
    private final Settings settings;
    private final Connections connections;
    private final Transaction transaction;
    private final Timeouts timeouts;
    private final Dispatcher dispatcher;
    private final ExtendedQuery extended;
    private final LargeObjects largeObjects;
    private final KeyErrors keyErrors;
    private final AtomicLongMap<String> errors;
    private final Runnable onClose;
    private boolean skippingToSync;
    private boolean atRest;

    Session(
            Client client,
            Settings settings,
            Connections connections,
            Transaction transaction,
            Timeouts timeouts,
            Dispatcher dispatcher,
            ExtendedQuery extended,
            LargeObjects largeObjects,
            KeyErrors keyErrors,
            AtomicLongMap<String> errors,
            Runnable onClose) {
        this.client = client;
        this.settings = settings;
        this.connections = connections;
        this.transaction = transaction;
        this.timeouts = timeouts;
        this.dispatcher = dispatcher;
        this.extended = extended;
        this.largeObjects = largeObjects;
        this.keyErrors = keyErrors;
        this.errors = errors;
        this.onClose = onClose;
    }

    /** Checks the login's parameters with the home node, and throws what that says of them. */
    public void start() {
        connections.logIn();
        client.in.limit(Frontend.LARGEST_MESSAGE, client.memory::receive);
        client.report(settings.reported());
    }

    /** Through which other threads stop this session's statements. */
    public Connections connections() {
        return connections;
    }

    /** Whether notifications may arrive while the client is silent. */
    public boolean isListening() {
        return connections.isListening() && transaction.isAbsent();
    }

    /** Tells the client that it may send a query. */
    public void ready() {
        client.report(settings.reported());
        char status = switch (transaction.status()) {
            case IDLE -> 'I';
            case OPEN -> 'T';
            case FAILED -> 'E';
        };
        client.memory.endRequest();
        client.out.begin(Backend.READY).int8(status).end();
        client.out.flush();
        atRest = status == 'I';
        timeouts.idle();
    }

    /** The timeout that has ended the session, if one has. */
    public Optional<SqlError> expiry() {
        return Optional.ofNullable(timeouts.expiry());
    }

    /** Whether the client is between transactions, so that ending the session would undo nothing. */
    public boolean isAtRest() {
        return atRest;
    }

    /**
     * Acts on the message that the client's reader has just read.
     *
     * @throws SqlError if the session cannot go on
     */
    public void handle(char type) {
        connections.cancellation().clearInterruption();
        if (atRest && (type == Frontend.FLUSH || Frontend.isOfCopy(type))) {
            // The rest of a COPY that has failed begins no request.
            client.memory.endRequest();
            client.out.flush();
            return;
        }
        atRest = false;
        timeouts.active();
        if (!skippingToSync && !attempt(() -> extended.settle(type))) {
            skippingToSync = true;
        }
        if (type == Frontend.SYNC) {
            skippingToSync = false;
            attempt(dispatcher::endImplicit);
            ready();
        } else if (type == Frontend.FLUSH) {
            client.out.flush();
        } else if (skippingToSync || Frontend.isOfCopy(type)) {
            // The rest of a pipeline, or of a COPY, that has failed.
            return;
        } else if (type == Frontend.QUERY || type == Frontend.FUNCTION_CALL) {
            attempt(type == Frontend.QUERY ? this::query : this::callFunction);
            ready();
        } else if (ExtendedQuery.handles(type)) {
            skippingToSync = !attempt(() -> extended.handle(type));
        } else {
            throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "invalid frontend message type " + (int) type);
        }
    }

    private void callFunction() {
        largeObjects.call();
        dispatcher.endImplicit();
    }

    private void query() {
        List<Shape> shapes = Shape.split(client.in.string());
        if (shapes.isEmpty()) {
            client.out.message(Backend.EMPTY_QUERY);
            dispatcher.endImplicit();
        }
        for (int i = 0; i < shapes.size(); i++) {
            Shape shape = shapes.get(i);
            client.memory.analyze(shape);
            try {
                Outcome outcome = dispatcher.run(
                        Request.simple(new ClientStatement(shape), i == shapes.size() - 1), client.described);
                client.complete(((Outcome.Done) outcome).tag());
            } catch (SqlError e) {
                throw e.shifted(shape.span().start());
            }
        }
    }

    /** Does some work, and says whether it succeeded. If not, the transaction fails and the client is told. */
    private boolean attempt(Runnable work) {
        SqlError error;
        try {
            work.run();
            return true;
        } catch (ClientGone e) {
            throw e;
        } catch (SqlError e) {
            error = keyErrors.explain(connections.explain(e));
        } catch (ShardwrightException e) {
            error = SqlError.of(e);
        } catch (RuntimeException e) {
            LOG.error("A statement failed inside the router", e);
            error = SqlError.of(SqlState.INTERNAL_ERROR, "the router failed: " + e);
        }
        errors.incrementAndGet(Ascii.truncate(error.state(), 2, ""));
        timeouts.failed(error);
        transaction.fail();
        if (connections.lostState()) {
            throw !connections.keepsHome()
                    ? error
                    : error.with(
                            SqlError.HINT,
                            "The session's temporary tables, advisory locks and LISTENs are lost. Connect again.");
        }
        error.write(client.out, Backend.ERROR);
        client.out.flush();
        return false;
    }

    @Override
    public void close() {
        timeouts.close();
        client.memory.close();
        connections.close();
        onClose.run();
    }
}
