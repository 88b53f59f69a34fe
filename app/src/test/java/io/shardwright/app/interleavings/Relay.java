package io.shardwright.app.interleavings;

import io.shardwright.cluster.node.NodeAddress;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** Stands on loopback in front of a node, and passes on every byte unchanged and in order, but some of them late. */
final class Relay implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
    private final int node;
    private final NodeAddress target;
    private final Supplier<Delays> delays;
    private final Executor threads;

    Relay(int node, NodeAddress target, Supplier<Delays> delays, Executor threads) throws IOException {
        this.node = node;
        this.target = target;
        this.delays = delays;
        this.threads = threads;
        threads.execute(this::accept);
    }

    NodeAddress address() {
        return new NodeAddress(target.host(), listener.getLocalPort(), target.database(), target.user());
    }

    private void accept() {
        try {
            while (true) {
                Socket router = listener.accept();
                Socket server = new Socket(target.host(), target.port());
                threads.execute(() -> pass(router, server, false));
                threads.execute(() -> pass(server, router, true));
            }
        } catch (IOException e) {
            // The relay or its node has been closed.
        }
    }

    private void pass(Socket from, Socket to, boolean reply) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] bytes = new byte[16_384];
            for (int length; (length = from.getInputStream().read(bytes)) > 0; ) {
                LockSupport.parkNanos(
                        delays.get().of(node, reply, bytes, length).toNanos());
                to.getOutputStream().write(bytes, 0, length);
            }
        } catch (IOException e) {
            // One side has hung up, and now the other learns of it.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
