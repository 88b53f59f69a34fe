package io.shardwright.router.proxy;

import com.google.common.util.concurrent.Uninterruptibles;
import io.shardwright.cluster.commit.Waiter;
import io.shardwright.router.session.Services;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts PostgreSQL clients, and gives each a thread. */
public final class Proxy implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Proxy.class);

    /** Connections beyond the limit that are still told why they are refused, or may be cancel requests. */
    private static final int SPARE_CONNECTIONS = 100;

    private static final long STACK_BYTES = 2 << 20;

    private final ServerSocket listener;
    private final Services services;
    private final int mostClients;
    private final Map<Integer, ClientConnection> clients = new ConcurrentHashMap<>();

    public Proxy(ServerSocket listener, Services services, int mostClients) {
        this.mostClients = mostClients;
        this.listener = listener;
        this.services = services;
    }

    public void start() {
        Thread acceptor = new Thread(this::accept, "acceptor");
        acceptor.setDaemon(true);
        acceptor.start();
    }

    private void accept() {
        int id = 0;
        while (!listener.isClosed()) {
            try {
                Socket socket = listener.accept();
                do {
                    id = id == Integer.MAX_VALUE ? 1 : id + 1;
                } while (clients.containsKey(id));
                admit(socket, id);
            } catch (IOException e) {
                if (!listener.isClosed()) {
                    LOG.warn("A connection could not be accepted: {}", e.getMessage());
                    Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(100));
                }
            }
        }
    }

    private void admit(Socket socket, int id) throws IOException {
        if (clients.size() >= mostClients + SPARE_CONNECTIONS) {
            socket.close();
            return;
        }
        boolean admitted = clients.size() < mostClients;
        ClientConnection client = new ClientConnection(socket, id);
        clients.put(id, client);
        Runnable serve = () -> {
            try {
                client.serve(services, admitted, this::find);
            } finally {
                clients.remove(id);
            }
        };
        Thread thread = new Thread(null, serve, "client-" + id, STACK_BYTES);
        thread.setDaemon(true);
        thread.start();
    }

    private @Nullable Conversation find(int id) {
        ClientConnection client = clients.get(id);
        return client == null ? null : client.conversation();
    }

    public int clientCount() {
        return clients.size();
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
        clients.values().forEach(ClientConnection::close);
    }
}
