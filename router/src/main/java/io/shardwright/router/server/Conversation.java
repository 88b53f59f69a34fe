package io.shardwright.router.server;

import io.shardwright.cluster.deadlock.Waiter;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.Login;
import io.shardwright.router.session.Session;
import io.shardwright.router.session.SessionFactory;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.ClientGone;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import io.shardwright.router.wire.SqlError;
import java.io.InputStream;
import java.io.OutputStream;
import java.security.SecureRandom;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client's messages, whatever carries them: the login, and then each message handed to its session. One thread at a
 * time drives it; any thread may cancel or sever.
 */
public final class Conversation {
    private static final Logger LOG = LoggerFactory.getLogger(Conversation.class);
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final int LARGEST_LOGIN_MESSAGE = 10_000;

    private final int id;
    private final int cancelKey = RANDOM.nextInt();
    private final MessageReader in;
    private final MessageWriter out;
    private volatile Optional<Session> session = Optional.empty();

    /** @param id differs from that of every other client of the router */
    public Conversation(int id, InputStream input, OutputStream output) {
        this.id = id;
        in = new MessageReader(input, LARGEST_LOGIN_MESSAGE, ClientGone::new);
        out = new MessageWriter(output, ClientGone::new);
    }

    public MessageReader in() {
        return in;
    }

    /** Logs the client in, and says whether it stays. One that came to cancel another's statement does not. */
    public boolean open(Authentication authentication, SessionFactory sessions, Transport transport) {
        Startup startup = Startup.read(in, out, transport);
        if (startup instanceof Startup.Cancel request) {
            Conversation other = transport.find(request.processId());
            if (other != null && other.cancelKey == request.key()) {
                other.interrupt(SqlError.of(SqlState.QUERY_CANCELED, "canceling statement due to user request"));
            }
            return false;
        }
        Startup.Connect connect = (Startup.Connect) startup;
        transport.beforeLogin(connect.certificate().isPresent());
        Login login = authentication.perform(connect, in, out);
        transport.afterLogin();
        Session opened = sessions.open(login, in, out, transport::endInput);
        session = Optional.of(opened);
        opened.start();
        out.begin(Backend.BACKEND_KEY).int32(id).int32(cancelKey).end();
        opened.ready();
        return true;
    }

    /** The session of a client that has logged in. */
    public Session session() {
        return session.orElseThrow();
    }

    /** Tells the client why the conversation ends, if this is a failure that clients are told of; else throws it. */
    public void sayGoodbye(Exception failure) {
        SqlError error;
        Optional<SqlError> expiry = session.flatMap(Session::expiry);
        if (expiry.isPresent()) {
            error = expiry.get();
        } else if (failure instanceof SqlError own) {
            error = own;
        } else if (failure instanceof ShardwrightException own) {
            error = SqlError.of(own);
        } else if (failure instanceof RuntimeException bug && !(failure instanceof ClientGone)) {
            throw bug;
        } else {
            error = SqlError.of(SqlState.PROTOCOL_VIOLATION, String.valueOf(failure.getMessage()));
        }
        try {
            error.severity("FATAL").write(out, Backend.ERROR);
            out.flush();
        } catch (ClientGone e) {
            LOG.debug("Client {} has gone", id, e);
        }
    }

    /** Stops the statement that is running, if there is one, with this error. */
    public void interrupt(SqlError reason) {
        session.ifPresent(open -> open.connections().cancellation().interrupt(reason));
    }

    public Optional<Waiter> waiter() {
        return session.flatMap(open -> open.connections().waiter(id));
    }

    /** Breaks the client's connections to the nodes, so that the driving thread stops waiting for them. */
    public void sever() {
        session.ifPresent(open -> open.connections().cancellation().sever());
    }

    /** Ends the session, which rolls back what it has left open. It is for the driving thread. */
    public void end() {
        session.ifPresent(Session::close);
    }
}
