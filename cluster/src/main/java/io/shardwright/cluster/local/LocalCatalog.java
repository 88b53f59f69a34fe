package io.shardwright.cluster.local;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.zookeeper.server.PurgeTxnLog;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;
import org.apache.zookeeper.server.persistence.FileTxnLog;

/** A one-server ZooKeeper inside this process. */
public record LocalCatalog(ZooKeeperServer server, ServerCnxnFactory listener) implements AutoCloseable {
    private static final int TICK_MILLIS = 1_000;
    private static final int SNAPSHOTS_KEPT = 3;
    private static final int LOG_GROWTH_BYTES = 1 << 20;
    private static final int UNLIMITED_CLIENTS = 0;

    /** @param wantedPort used if it is free; 0 for any */
    public static LocalCatalog start(Path directory, int wantedPort) throws IOException {
        System.setProperty("zookeeper.maxCnxns", String.valueOf(UNLIMITED_CLIENTS));
        FileTxnLog.setPreallocSize(LOG_GROWTH_BYTES);
        Files.createDirectories(directory);
        PurgeTxnLog.purge(directory.toFile(), directory.toFile(), SNAPSHOTS_KEPT);
        ZooKeeperServer server = new ZooKeeperServer(directory.toFile(), directory.toFile(), TICK_MILLIS);
        ServerCnxnFactory listener =
                ServerCnxnFactory.createFactory(Loopback.address(Loopback.freePort(wantedPort)), UNLIMITED_CLIENTS);
        try {
            listener.startup(server);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while ZooKeeper started");
        }
        return new LocalCatalog(server, listener);
    }

    public int port() {
        return listener.getLocalPort();
    }

    @Override
    public void close() throws IOException {
        listener.shutdown();
        server.getZKDatabase().close();
    }
}
