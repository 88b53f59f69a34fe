package io.shardwright.router.server;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Stopwatch;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.session.Session;
import io.shardwright.router.session.SessionFactory;
import io.shardwright.router.wire.ClientGone;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Link;
import io.shardwright.router.wire.MessageReader;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntFunction;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client's socket, and the thread that drives its {@link Conversation}. Another thread dismisses it by changing its
 * stage and ending its input; its own thread then says why.
 */
final class ClientConnection implements Transport {
    private static final Logger LOG = LoggerFactory.getLogger(ClientConnection.class);
    private static final Duration LOGIN = Duration.ofSeconds(15);
    private static final Duration LINGER = Duration.ofSeconds(2);
    private static final int NOTIFICATION_POLL_MILLISECONDS = 20;
    private static final int LONGEST_LOGGED = 300;

    private enum Stage {
        LOGGING_IN,
        WORKING,
        AT_REST,
        TOO_SLOW,
        SHUT_DOWN
    }

    private final Socket socket;
    private final Link link;
    private final Conversation conversation;
    private final ConnectionLimit limit;
    private final Optional<ClientTls> tls;
    private final IntFunction<@Nullable Conversation> others;
    private final long connectedAt = System.nanoTime();
    private final AtomicReference<Stage> stage = new AtomicReference<>(Stage.LOGGING_IN);
    private boolean loggedIn;

    /** It takes over a login that has begun under the limit. */
    ClientConnection(
            Socket socket,
            int id,
            ConnectionLimit limit,
            Optional<ClientTls> tls,
            IntFunction<@Nullable Conversation> others)
            throws IOException {
        this.socket = socket;
        this.limit = limit;
        this.tls = tls;
        this.others = others;
        socket.setTcpNoDelay(true);
        socket.setKeepAlive(true);
        link = new Link(socket);
        conversation = new Conversation(id, link.input(), link.output());
    }

    Conversation conversation() {
        return conversation;
    }

    void serve(Authentication authentication, SessionFactory sessions) {
        try {
            try {
                if (conversation.open(authentication, sessions, this)) {
                    converse(conversation.session(), conversation.in());
                }
            } finally {
                conversation.end();
            }
        } catch (RuntimeException e) {
            sayGoodbye(e);
        } catch (OutOfMemoryError e) {
            LOG.error("A client's statement took more memory than there is", e);
            sayGoodbye(new ShardwrightException(
                    SqlState.OUT_OF_MEMORY, "the router is out of memory", "Give it more heap."));
        } finally {
            if (loggedIn) {
                limit.endSession();
            } else {
                limit.endLogin();
            }
            close();
        }
    }

    private void converse(Session session, MessageReader in) {
        while (true) {
            boolean resting = session.isAtRest();
            if (resting) {
                stage.set(Stage.AT_REST);
                if (limit.isClosing()) {
                    throw shutDown();
                }
            }
            while (session.isListening() && !in.await(socket, NOTIFICATION_POLL_MILLISECONDS)) {
                session.connections().poll();
            }
            char type = in.next();
            if (type == Frontend.TERMINATE) {
                return;
            } else if (resting && !stage.compareAndSet(Stage.AT_REST, Stage.WORKING)) {
                throw shutDown();
            }
            session.handle(type);
        }
    }

    private void sayGoodbye(RuntimeException failure) {
        RuntimeException reason = switch (stage.getAndSet(Stage.WORKING)) {
            case TOO_SLOW -> tooSlow();
            case SHUT_DOWN -> shutDown();
            default -> failure;
        };
        if (!loggedIn && !(reason.getCause() instanceof EOFException)) {
            String text = CharMatcher.javaIsoControl().replaceFrom(String.valueOf(reason.getMessage()), ' ');
            LOG.info(
                    "A client at {} was refused: {}",
                    socket.getInetAddress().getHostAddress(),
                    Ascii.truncate(text, LONGEST_LOGGED, "…"));
        }
        conversation.sayGoodbye(reason);
        linger();
    }

    /** Closing a socket with unread input would reset it, and the client that is still writing would never read why. */
    private void linger() {
        try {
            socket.shutdownOutput();
            if (socket.isInputShutdown()) {
                // Nothing can be read any more, so this is all the time that the last replies get.
                Poll.every(LINGER.dividedBy(4)).pause();
                return;
            }
            socket.setSoTimeout((int) LINGER.toMillis());
            byte[] unread = new byte[16 * 1024];
            Stopwatch waited = Stopwatch.createStarted();
            boolean open = true;
            while (open && waited.elapsed().compareTo(LINGER) < 0) {
                open = socket.getInputStream().read(unread) >= 0;
            }
        } catch (IOException e) {
            LOG.debug("The client has gone", e);
        }
    }

    @Override
    public @Nullable Conversation find(int id) {
        return others.apply(id);
    }

    @Override
    public boolean offersTls() {
        return tls.isPresent();
    }

    @Override
    public X509Certificate startTls() {
        try {
            SSLSocket layer = tls.orElseThrow().over(socket);
            link.encrypt(layer);
            layer.startHandshake();
            return (X509Certificate) layer.getSession().getLocalCertificates()[0];
        } catch (IOException e) {
            throw new ClientGone(e);
        }
    }

    @Override
    public void beforeLogin(boolean encrypted) {
        if (limit.isClosing()) {
            throw new ShardwrightException(
                    SqlState.CANNOT_CONNECT_NOW, "the router is shutting down", "Connect to another one.");
        }
        if (!encrypted && tls.filter(ClientTls::required).isPresent()) {
            throw new ShardwrightException(
                    SqlState.INVALID_AUTHORIZATION,
                    "this router takes only encrypted connections",
                    "Connect with sslmode=verify-full.");
        }
    }

    @Override
    public void afterLogin() {
        if (!stage.compareAndSet(Stage.LOGGING_IN, Stage.WORKING)) {
            throw tooSlow();
        }
        limit.beginSession();
        loggedIn = true;
        limit.endLogin();
    }

    private static ShardwrightException tooSlow() {
        return new ShardwrightException(
                SqlState.PROTOCOL_VIOLATION, "the login took more than " + LOGIN.toSeconds() + " seconds");
    }

    private static ShardwrightException shutDown() {
        return new ShardwrightException(
                SqlState.ADMIN_SHUTDOWN,
                "terminating connection because the router is shutting down",
                "Connect to another one.");
    }

    /** Any thread may call this. */
    void dismissIfStalled() {
        if (conversation.in().isOverdue()) {
            endInput();
        }
        if (System.nanoTime() - connectedAt > LOGIN.toNanos()) {
            dismiss(Stage.LOGGING_IN, Stage.TOO_SLOW);
        }
    }

    /** Any thread may call this, once the router is draining. A client that is at work leaves by itself afterwards. */
    void dismissIfAtRest() {
        dismiss(Stage.AT_REST, Stage.SHUT_DOWN);
    }

    private void dismiss(Stage from, Stage why) {
        if (stage.compareAndSet(from, why)) {
            endInput();
        }
    }

    @Override
    public void endInput() {
        try {
            socket.shutdownInput();
        } catch (IOException e) {
            LOG.debug("The client has gone", e);
        }
    }

    /** Ends the connection. Any thread may call this. */
    void close() {
        try {
            socket.close();
        } catch (IOException e) {
            LOG.debug("The client has gone", e);
        }
        conversation.sever();
    }
}
