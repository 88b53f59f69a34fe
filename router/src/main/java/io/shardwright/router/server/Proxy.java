package io.shardwright.router.server;

import io.shardwright.cluster.deadlock.Waiter;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.router.session.SessionFactory;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts PostgreSQL clients, and gives each a thread. */
public final class Proxy implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Proxy.class);

    private static final long STACK_BYTES = 2 << 20;
    private static final Duration DRAIN_POLL = Duration.ofMillis(20);

    private final ServerSocket listener;
    private final Authentication authentication;
    private final SessionFactory sessions;
    private final ConnectionLimit limit;
    private final Optional<ClientTls> tls;
    private final Map<Integer, ClientConnection> clients = new ConcurrentHashMap<>();
    private final ScheduledExecutorService timer = Threads.scheduler("login deadlines");

    public Proxy(
            ServerSocket listener,
            Authentication authentication,
            SessionFactory sessions,
            int mostClients,
            Optional<ClientTls> tls) {
        this.limit = new ConnectionLimit(mostClients);
        this.listener = listener;
        this.authentication = authentication;
        this.sessions = sessions;
        this.tls = tls;
    }

    public void start() {
        Threads.start("acceptor", this::accept);
        Future<?> unused = timer.scheduleWithFixedDelay(
                () -> clients.values().forEach(ClientConnection::dismissIfStalled), 1, 1, TimeUnit.SECONDS);
    }

    private void accept() {
        int id = 0;
        while (!listener.isClosed()) {
            do {
                id = id == Integer.MAX_VALUE ? 1 : id + 1;
            } while (clients.containsKey(id));
            limit.beginLogin();
            try {
                admit(listener.accept(), id);
            } catch (IOException | OutOfMemoryError e) {
                limit.endLogin();
                if (!listener.isClosed()) {
                    LOG.warn("A connection could not be accepted: {}", e.getMessage());
                    Poll.every(Duration.ofMillis(100)).pause();
                }
            }
        }
    }

    /** @throws OutOfMemoryError also if the system allows no more threads */
    private void admit(Socket socket, int id) throws IOException {
        try {
            ClientConnection client = new ClientConnection(socket, id, limit, tls, this::find);
            clients.put(id, client);
            Threads.start("client-" + id, STACK_BYTES, () -> {
                try {
                    client.serve(authentication, sessions);
                } finally {
                    clients.remove(id);
                }
            });
        } catch (IOException | OutOfMemoryError e) {
            clients.remove(id);
            socket.close();
            throw e;
        }
    }

    /** Takes no more clients, ends each session once it is between transactions, and waits for that. Cancels still work. */
    public void drain(Duration patience) {
        limit.close();
        clients.values().forEach(ClientConnection::dismissIfAtRest);
        if (!Poll.every(DRAIN_POLL).until(patience, () -> limit.sessions() == 0)) {
            LOG.warn(
                    "{} clients have not ended their transactions within {} seconds, and are cut off",
                    limit.sessions(),
                    patience.toSeconds());
        }
    }

    public boolean isDraining() {
        return limit.isClosing();
    }

    private @Nullable Conversation find(int id) {
        ClientConnection client = clients.get(id);
        return client == null ? null : client.conversation();
    }

    public int clientCount() {
        return limit.sessions();
    }

    /** The transactions that may be in a deadlock across nodes. */
    public List<Waiter> waiters() {
        return clients.values().stream()
                .flatMap(client -> client.conversation().waiter().stream())
                .toList();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        timer.shutdownNow();
        clients.values().forEach(ClientConnection::close);
    }
}
