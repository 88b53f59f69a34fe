package io.shardwright.router.proxy;

import io.shardwright.router.session.Services;
import io.shardwright.router.session.Session;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import java.io.IOException;
import java.net.Socket;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client's socket, and the thread that drives its {@link Conversation}. */
final class ClientConnection {
    private static final Logger LOG = LoggerFactory.getLogger(ClientConnection.class);
    private static final int LOGIN_MILLISECONDS = 20_000;
    private static final int NOTIFICATION_POLL_MILLISECONDS = 20;

    private final Socket socket;
    private final Conversation conversation;

    ClientConnection(Socket socket, int id) throws IOException {
        this.socket = socket;
        socket.setTcpNoDelay(true);
        socket.setKeepAlive(true);
        socket.setSoTimeout(LOGIN_MILLISECONDS);
        conversation = new Conversation(id, socket.getInputStream(), socket.getOutputStream());
    }

    Conversation conversation() {
        return conversation;
    }

    /** The parameters are those of {@link Conversation#open}. */
    void serve(Services services, boolean admitted, IntFunction<@Nullable Conversation> others) {
        try {
            try {
                if (conversation.open(services, admitted, others)) {
                    converse(conversation.session(), conversation.in());
                }
            } finally {
                conversation.end();
            }
        } catch (IOException | RuntimeException e) {
            conversation.sayGoodbye(e);
        } finally {
            close();
        }
    }

    private void converse(Session session, MessageReader in) throws IOException {
        socket.setSoTimeout(0);
        while (true) {
            while (session.isListening() && !in.await(socket, NOTIFICATION_POLL_MILLISECONDS)) {
                session.connections().poll();
            }
            char type = in.next();
            if (type == Frontend.TERMINATE) {
                return;
            }
            session.handle(type);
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
