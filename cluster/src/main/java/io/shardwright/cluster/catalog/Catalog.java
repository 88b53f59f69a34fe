package io.shardwright.cluster.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;

/**
 * A cluster's entries in ZooKeeper or etcd, below the URL's path. While the servers are away, a request fails within some
 * seconds with a {@link ShardwrightException}. Watches and registrations come back by themselves, even on servers that
 * lost their data.
 *
 * <pre>
 * /state      the {@link ClusterState}, as a {@link Document}
 * /signal     written to wake the routers
 * /routers/*  one entry for each router, which holds its address and goes with its session
 * </pre>
 */
public abstract class Catalog implements AutoCloseable {
    static final String ROUTERS = "/routers";
    static final Duration SESSION = Duration.ofSeconds(10);
    static final Duration REQUEST = Duration.ofSeconds(3);
    private static final Duration CONNECT = Duration.ofSeconds(10);
    private static final Pattern REFUSED_LOGIN =
            Pattern.compile("NoAuth|etcdserver: (authentication failed|permission denied|user name is empty)");

    /** @param version changes with each write */
    record Entry(byte[] content, long version) {}

    private final CatalogUrl url;
    private final Document document = new Document(this);

    Catalog(CatalogUrl url) {
        this.url = url;
    }

    /** Whether a request made now is likely to be answered without waiting for a connection. */
    public abstract boolean isConnected();

    /**
     * Calls back once the watch is in place, and then when the state changes, on a {@link #signal}, and when either may
     * have been missed. The callback must not block.
     */
    public abstract AutoCloseable watch(Runnable changed);

    /** Lists a router until the result is closed or its process ends. */
    public abstract AutoCloseable register(String id, String address);

    @Override
    public abstract void close();

    abstract boolean awaitConnection(Duration patience) throws Exception;

    abstract Optional<Entry> get(String key) throws Exception;

    abstract void put(String key, byte[] content) throws Exception;

    /** Writes an entry only if it is still as it was read, or still absent. */
    abstract boolean putIf(String key, Optional<Entry> expected, byte[] content) throws Exception;

    /** The names of the entries directly below a key. */
    abstract List<String> children(String key) throws Exception;

    abstract void delete(String key) throws Exception;

    public static Catalog connect(CatalogUrl url) {
        Catalog catalog = switch (url.kind()) {
            case ZOOKEEPER -> new ZooKeeperCatalog(url);
            case ETCD -> new EtcdCatalog(url);
        };
        try {
            if (!catalog.call(() -> catalog.awaitConnection(CONNECT))) {
                throw new ShardwrightException(
                        SqlState.CONNECTION_FAILURE,
                        "The catalog at " + url + " did not answer within " + CONNECT.toSeconds() + " seconds.",
                        "Check the URL, and that " + url.kind().product() + " runs" + catalog.tlsAdvice());
            }
            return catalog;
        } catch (ShardwrightException e) {
            catalog.close();
            throw e;
        }
    }

    private String tlsAdvice() {
        return url.tls()
                ? " with a certificate for that host from the authority in " + CatalogUrl.VARIABLES + "_CA."
                : ".";
    }

    public final CatalogUrl url() {
        return url;
    }

    /** The stored state; empty if no cluster was made here. */
    public final Optional<ClusterState> find() {
        return call(document::read).map(stored -> StateFormat.read(stored.content(), stored.revision()));
    }

    public final ClusterState read() {
        return find().orElseThrow(() -> ShardwrightException.notReady(
                "There is no cluster in the catalog at " + url + ".", """
                Check the URL's path, or make one with: shardwright init --catalog %1$s --node URL
                If the catalog has lost its data: shardwright catalog rebuild --catalog %1$s --node URL""".formatted(url)));
    }

    /** The revision of the stored state, without reading it; 0 if there is none. */
    public final long revision() {
        return call(document::revision);
    }

    /**
     * Stores a state that was derived from the stored one, or the first state, of revision 0.
     *
     * @return the state under its new revision
     * @throws ShardwrightException if another state was stored meanwhile
     */
    public final ClusterState replace(ClusterState changed) {
        return store(changed, changed.revision(), changed.revision() + 1);
    }

    /** Stores a state under a revision, in place of the lower one that is expected to be there. */
    public final ClusterState store(ClusterState state, long expectedRevision, long revision) {
        Document.Stored next = new Document.Stored(revision, StateFormat.write(state));
        if (!call(() -> document.compareAndSet(expectedRevision, next))) {
            if (revision() < expectedRevision) {
                throw ShardwrightException.notReady(
                        "The catalog at " + url + " has lost data.",
                        "Run: shardwright catalog rebuild --catalog " + url + " --node URL");
            }
            throw new ShardwrightException(
                    SqlState.SERIALIZATION_FAILURE,
                    "Another command changed the cluster at the same time.",
                    "Run this command again.");
        }
        return state.withRevision(revision);
    }

    /** Sets off every {@link #watch}. */
    public final void signal() {
        call(() -> {
            put("/signal", new byte[0]);
            return true;
        });
    }

    /** The addresses of the registered routers, in order. One that was killed stays listed for some seconds. */
    public final List<String> routers() {
        return call(() -> children(ROUTERS)).stream()
                .flatMap(id -> call(() -> get(ROUTERS + "/" + id)).stream())
                .map(entry -> new String(entry.content(), UTF_8))
                .distinct()
                .sorted()
                .toList();
    }

    final <T> T call(Callable<T> request) {
        try {
            return request.call();
        } catch (ShardwrightException e) {
            throw e;
        } catch (Exception e) {
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            String cause = e instanceof TimeoutException
                    ? "it did not answer in time"
                    : Throwables.getRootCause(e).getMessage();
            if (REFUSED_LOGIN.matcher(String.valueOf(cause)).find()) {
                throw new ShardwrightException(
                        SqlState.INVALID_AUTHORIZATION,
                        "The catalog at " + url + " does not let this login in: " + cause,
                        "Name its user in the URL, as USER@HOST, and set " + CatalogUrl.VARIABLES + "_PASSWORD.",
                        e);
            }
            throw new ShardwrightException(
                    SqlState.CONNECTION_FAILURE,
                    "The catalog at " + url + " failed: " + cause,
                    "Check that " + url.kind().product() + " runs" + tlsAdvice() + " Then try again.",
                    e);
        }
    }
}
