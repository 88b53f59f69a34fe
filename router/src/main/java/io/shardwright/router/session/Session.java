package io.shardwright.router.session;

import com.google.common.base.Ascii;
import com.google.common.util.concurrent.AtomicLongMap;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.Login;
import io.shardwright.router.cache.CacheWrites;
import io.shardwright.router.effects.SideEffects;
import io.shardwright.router.execute.CachedReads;
import io.shardwright.router.execute.Client;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.execute.Services;
import io.shardwright.router.execute.SessionParts;
import io.shardwright.router.ownership.OwnershipCheck;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.standby.StandbyReads;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.statement.Sql;
import io.shardwright.router.tenant.TenantTurn;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Timeouts;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import io.shardwright.router.wire.SqlError;
import io.shardwright.sql.lexer.Shape;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client, from login to goodbye. It is plain blocking code, driven by one thread that hands it the client's messages.
 *
 * <p>A statement goes from here, or from {@link ExtendedQuery}, to the {@link Dispatcher}, and if it is a query or a
 * write on to the {@link Executor}, which gets its nodes from the {@link Transaction}.
 */
public final class Session implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Session.class);

    /** The client can be told nothing more. It is thrown by the reader and writer that a session is given. */
    public static final class ClientGone extends RuntimeException {
        public ClientGone(Exception cause) {
            super(cause.getMessage(), cause, false, false);
        }
    }

    private final Client client;
    private final AtomicLongMap<String> errors;
    private final Settings settings = new Settings();
    private final Connections connections;
    private final Transaction transaction;
    private final SchemaView schema;
    private final OwnershipCheck admission;
    private final CacheWrites cacheWrites;
    private final SideEffects sideEffects;
    private final TenantTurn turn;
    private final Dispatcher dispatcher;
    private final ExtendedQuery extended;
    private final Timeouts timeouts;
    private boolean skippingToSync;
    private boolean atRest;

    /** @param endInput makes a wait for the client's next message fail; any thread may call it */
    public Session(Services services, Login login, MessageReader in, MessageWriter out, Runnable endInput) {
        client = new Client(in, out, services.statements().open());
        errors = services.errors();
        connections = new Connections(
                services.pools(), () -> services.schema().lastLayout().nodes(), login, settings, client::tell);
        transaction = new Transaction(
                connections,
                settings,
                services.commit(),
                () -> services.schema().lastLayout().nodes(),
                this::ended);
        timeouts = new Timeouts(settings, connections, transaction, endInput);
        schema = new SchemaView(services.schema(), transaction, settings);
        admission = new OwnershipCheck(transaction, connections, schema, services.schema());
        cacheWrites = new CacheWrites(services.cache(), schema);
        sideEffects =
                new SideEffects(transaction, connections, settings, schema, services.feed(), admission, cacheWrites);
        turn = new TenantTurn(services.tenants(), login.user(), settings, connections);
        Executor executor = new Executor(
                transaction,
                settings,
                schema,
                services.budget(),
                sideEffects,
                admission,
                new StandbyReads(services.standbys(), services.schema(), transaction, connections, settings, schema),
                turn);
        dispatcher = new Dispatcher(
                new SessionParts(
                        services, client, settings, connections, transaction, schema, executor, sideEffects, admission),
                new CachedReads(services.cache(), login, executor, transaction, connections, settings, schema),
                turn,
                timeouts);
        extended = new ExtendedQuery(client, dispatcher, transaction);
    }

    /** Checks the login's parameters with the home node, and throws what that says of them. */
    public void start() {
        connections.logIn();
        client.in.limit(Frontend.LARGEST_MESSAGE, client.memory::receive);
        client.report(settings.reported());
    }

    private void ended(Transaction.Ending ending) {
        admission.forget();
        schema.ended(ending != Transaction.Ending.SAVEPOINT);
        if (ending != Transaction.Ending.SAVEPOINT) {
            timeouts.transactionEnded();
            turn.release();
            cacheWrites.ended();
            sideEffects.transactionEnded();
            extended.dropPortals();
            dispatcher.ended(ending == Transaction.Ending.COMMIT);
        }
    }

    /** Through which other threads stop this session's statements. */
    public Connections connections() {
        return connections;
    }

    /** Whether notifications may arrive while the client is silent. */
    public boolean isListening() {
        return dispatcher.isListening() && transaction.isAbsent();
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
        connections.clearInterruption();
        if (atRest && (type == Frontend.FLUSH || Frontend.isOfCopy(type))) {
            // The rest of a COPY that has failed begins no request.
            client.memory.endRequest();
            client.out.flush();
            return;
        }
        atRest = false;
        timeouts.active();
        boolean whole = type == Frontend.QUERY || type == Frontend.FUNCTION_CALL;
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
        } else if (whole) {
            attempt(type == Frontend.QUERY ? this::query : dispatcher::callFunction);
            ready();
        } else if (ExtendedQuery.handles(type)) {
            skippingToSync = !attempt(() -> extended.handle(type));
        } else {
            throw SqlError.of(SqlState.PROTOCOL_VIOLATION, "invalid frontend message type " + (int) type);
        }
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
                Outcome outcome =
                        dispatcher.run(Request.simple(new Sql(shape), i == shapes.size() - 1), client.described);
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
            error = sideEffects.keyErrors().explain(connections.explain(e));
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
        turn.release();
        cacheWrites.ended();
    }
}
