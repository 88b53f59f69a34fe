package io.shardwright.router.server;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.deadlock.Waiter;
import io.shardwright.router.execute.Services;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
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
    private final Services services;
    private final ConnectionLimit seats;
    private final Optional<ClientTls> tls;
    private final Map<Integer, ClientConnection> clients = new ConcurrentHashMap<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(new ThreadFactoryBuilder()
            .setDaemon(true)
            .setNameFormat("login deadlines")
            .build());

    public Proxy(ServerSocket listener, Services services, int mostClients, Optional<ClientTls> tls) {
        this.seats = new ConnectionLimit(mostClients);
        this.listener = listener;
        this.services = services;
        this.tls = tls;
    }

    public void start() {
        Thread acceptor = new Thread(this::accept, "acceptor");
        acceptor.setDaemon(true);
        acceptor.start();
        Future<?> unused = timer.scheduleWithFixedDelay(
                () -> clients.values().forEach(ClientConnection::dismissIfStalled), 1, 1, TimeUnit.SECONDS);
    }

    private void accept() {
        int id = 0;
        while (!listener.isClosed()) {
            do {
                id = id == Integer.MAX_VALUE ? 1 : id + 1;
            } while (clients.containsKey(id));
            seats.beginLogin();
            try {
                admit(listener.accept(), id);
            } catch (IOException | OutOfMemoryError e) {
                seats.endLogin();
                if (!listener.isClosed()) {
                    LOG.warn("A connection could not be accepted: {}", e.getMessage());
                    Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(100));
                }
            }
        }
    }

    /** @throws OutOfMemoryError also if the system allows no more threads */
    private void admit(Socket socket, int id) throws IOException {
        try {
            ClientConnection client = new ClientConnection(socket, id, seats, tls, this::find);
            clients.put(id, client);
            Runnable serve = () -> {
                try {
                    client.serve(services);
                } finally {
                    clients.remove(id);
                }
            };
            Thread thread = new Thread(null, serve, "client-" + id, STACK_BYTES);
            thread.setDaemon(true);
            thread.start();
        } catch (IOException | OutOfMemoryError e) {
            clients.remove(id);
            socket.close();
            throw e;
        }
    }

    /** Takes no more clients, ends each session once it is between transactions, and waits for that. Cancels still work. */
    public void drain(Duration patience) {
        seats.close();
        clients.values().forEach(ClientConnection::dismissIfAtRest);
        Stopwatch waited = Stopwatch.createStarted();
        while (seats.sessions() > 0 && waited.elapsed().compareTo(patience) < 0) {
            Uninterruptibles.sleepUninterruptibly(DRAIN_POLL);
        }
        if (seats.sessions() > 0) {
            LOG.warn(
                    "{} clients have not ended their transactions within {} seconds, and are cut off",
                    seats.sessions(),
                    patience.toSeconds());
        }
    }

    public boolean isDraining() {
        return seats.isClosing();
    }

    private @Nullable Conversation find(int id) {
        ClientConnection client = clients.get(id);
        return client == null ? null : client.conversation();
    }

    public int clientCount() {
        return seats.sessions();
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
