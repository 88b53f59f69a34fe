package io.shardwright.cluster.catalog;

import io.shardwright.core.error.ShardwrightException;
import java.util.List;
import java.util.Optional;

/**
 * A cluster's entries in ZooKeeper or etcd. While the servers are away, a request fails within some seconds with a
 * {@link ShardwrightException}. Watches and registrations come back by themselves, even on servers that lost their data.
 */
public interface Catalog extends AutoCloseable {
    static Catalog connect(CatalogUrl url) {
        EntryCatalog catalog = switch (url.kind()) {
            case ZOOKEEPER -> new ZooKeeperCatalog(url);
            case ETCD -> new EtcdCatalog(url);
        };
        catalog.requireConnection();
        return catalog;
    }

    CatalogUrl url();

    /** Whether a request made now is likely to be answered without waiting for a connection. */
    boolean isConnected();

    /** The stored state; empty if no cluster was made here. */
    Optional<ClusterState> find();

    default ClusterState read() {
        return find().orElseThrow(() -> ShardwrightException.notReady(
                "There is no cluster in the catalog at " + url() + ".", """
                Check the URL's path, or make one with: shardwright init --catalog %1$s --node URL
                If the catalog has lost its data: shardwright catalog rebuild --catalog %1$s --node URL""".formatted(url())));
    }

    /** The revision of the stored state, without reading it; 0 if there is none. */
    long revision();

    /**
     * Stores a state that was derived from the stored one, or the first state, of revision 0.
     *
     * @return the state under its new revision
     * @throws ShardwrightException if another state was stored meanwhile
     */
    default ClusterState replace(ClusterState changed) {
        return store(changed, changed.revision(), changed.revision() + 1);
    }

    /** Stores a state under a revision, in place of the lower one that is expected to be there. */
    ClusterState store(ClusterState state, long expectedRevision, long revision);

    /**
     * Calls back once the watch is in place, and then when the state changes, on a {@link #signal}, and when either may
     * have been missed. The callback must not block.
     */
    AutoCloseable watch(Runnable changed);

    /** Sets off every {@link #watch}. */
    void signal();

    /** Lists a router until the result is closed or its process ends. */
    AutoCloseable register(String id, String address);

    /** The addresses of the registered routers, in order. One that was killed stays listed for some seconds. */
    List<String> routers();

    @Override
    void close();
}
