package io.shardwright.router.interleavings;

import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.router.interleavings.Delays.Message;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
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
                int sent = 0;
                pause(delays.get().of(node, reply ? Message.REPLY : Message.REQUEST, bytes, length));
                for (int bind : reply ? List.<Integer>of() : laterBinds(bytes, length)) {
                    Duration delay = delays.get().of(node, Message.NEXT_BIND, bytes, length);
                    if (!delay.isZero()) {
                        to.getOutputStream().write(bytes, sent, bind - sent);
                        sent = bind;
                        pause(delay);
                    }
                }
                to.getOutputStream().write(bytes, sent, length - sent);
            }
        } catch (IOException e) {
            // One side has hung up, and now the other learns of it.
        }
    }

    private static void pause(Duration delay) {
        LockSupport.parkNanos(delay.toNanos());
    }

    /** Where each Bind but the first begins, if the bytes begin with a message. A wrong guess only delays other bytes. */
    private static List<Integer> laterBinds(byte[] bytes, int length) {
        List<Integer> binds = new ArrayList<>();
        ByteBuffer messages = ByteBuffer.wrap(bytes);
        for (long at = 0; at + 5 <= length; at += 1 + Integer.toUnsignedLong(messages.getInt((int) at + 1))) {
            if (bytes[(int) at] == 'B') {
                binds.add((int) at);
            }
        }
        return binds.isEmpty() ? binds : binds.subList(1, binds.size());
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
