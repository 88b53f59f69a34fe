package io.shardwright.cluster.local;

import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;

/** The one address that a local cluster listens on. */
public final class Loopback {
    public static final String HOST = "127.0.0.1";

    private Loopback() {}

    public static InetSocketAddress address(int port) {
        return new InetSocketAddress(HOST, port);
    }

    /** The wanted port if it is free, else any free one; 0 wants none. */
    public static int freePort(int wanted) throws IOException {
        try (ServerSocket probe = new ServerSocket()) {
            probe.bind(address(wanted));
            return probe.getLocalPort();
        } catch (BindException e) {
            if (wanted == 0) {
                throw e;
            }
            return freePort(0);
        }
    }
}
