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
 * What both catalogs have in common: small entries below the URL's path.
 *
 * <pre>
 * /state      the {@link ClusterState}, as a {@link Document}
 * /signal     written to wake the routers
 * /routers/*  one entry for each router, which holds its address and goes with its session
 * </pre>
 */
abstract class EntryCatalog implements Catalog {
    static final String ROUTERS = "/routers";
    static final Duration SESSION = Duration.ofSeconds(10);
    static final Duration REQUEST = Duration.ofSeconds(3);
    private static final Duration CONNECT = Duration.ofSeconds(10);
    private static final Pattern REFUSED_LOGIN =
            Pattern.compile("NoAuth|etcdserver: (authentication failed|permission denied|user name is empty)");

    /** @param version changes with each write */
    record Entry(byte[] content, long version) {}

    private final CatalogUrl url;

    EntryCatalog(CatalogUrl url) {
        this.url = url;
    }

    abstract boolean awaitConnection(Duration patience) throws Exception;

    abstract Optional<Entry> get(String key) throws Exception;

    abstract void put(String key, byte[] content) throws Exception;

    /** Writes an entry only if it is still as it was read, or still absent. */
    abstract boolean putIf(String key, Optional<Entry> expected, byte[] content) throws Exception;

    /** The names of the entries directly below a key. */
    abstract List<String> children(String key) throws Exception;

    abstract void delete(String key) throws Exception;

    final void requireConnection() {
        try {
            if (!call(() -> awaitConnection(CONNECT))) {
                throw new ShardwrightException(
                        SqlState.CONNECTION_FAILURE,
                        "The catalog at " + url + " did not answer within " + CONNECT.toSeconds() + " seconds.",
                        "Check the URL, and that " + url.kind().product() + " runs" + tlsAdvice());
            }
        } catch (ShardwrightException e) {
            close();
            throw e;
        }
    }

    private String tlsAdvice() {
        return url.tls()
                ? " with a certificate for that host from the authority in " + CatalogUrl.VARIABLES + "_CA."
                : ".";
    }

    @Override
    public final CatalogUrl url() {
        return url;
    }

    @Override
    public final Optional<ClusterState> find() {
        return call(document()::read).map(stored -> StateFormat.read(stored.content(), stored.revision()));
    }

    @Override
    public final long revision() {
        return call(document()::revision);
    }

    @Override
    public final ClusterState store(ClusterState state, long expectedRevision, long revision) {
        Document.Stored next = new Document.Stored(revision, StateFormat.write(state));
        if (!call(() -> document().compareAndSet(expectedRevision, next))) {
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

    private Document document() {
        return new Document(this, "/state");
    }

    @Override
    public final void signal() {
        call(() -> {
            put("/signal", new byte[0]);
            return true;
        });
    }

    @Override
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
