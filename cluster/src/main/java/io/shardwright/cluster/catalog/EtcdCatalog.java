package io.shardwright.cluster.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.base.Throwables;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.ClientBuilder;
import io.etcd.jetcd.Watch;
import io.etcd.jetcd.op.Cmp;
import io.etcd.jetcd.op.CmpTarget;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.GetOption;
import io.etcd.jetcd.options.PutOption;
import io.etcd.jetcd.options.WatchOption;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import java.net.ConnectException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The catalog in etcd, where a session is a lease. Each second one thread renews the lease. When that fails, it starts
 * over with a new client, lease and watch, since the servers may come back without the old ones.
 */
final class EtcdCatalog extends Catalog {
    private static final Logger LOG = LoggerFactory.getLogger(EtcdCatalog.class);

    private final ScheduledExecutorService keeper = Threads.scheduler("etcd");
    private final CountDownLatch firstContact = new CountDownLatch(1);
    private final List<Runnable> watchers = new CopyOnWriteArrayList<>();
    private final Map<String, String> registered = new ConcurrentHashMap<>();
    private final List<String> endpoints = new ArrayList<>();
    private volatile Client client;
    private volatile long lease;
    private volatile boolean connected;
    private volatile boolean watchFailed;
    private volatile @Nullable Exception lastFailure;
    private Watch.@Nullable Watcher watch;

    EtcdCatalog(CatalogUrl url) {
        super(url);
        Splitter.on(',')
                .split(url.servers())
                .forEach(server -> endpoints.add((url.tls() ? "https://" : "http://") + server));
        client = newClient();
    }

    private Client newClient() {
        ClientBuilder builder =
                Client.builder().connectTimeout(REQUEST).waitForReady(false).retryMaxAttempts(1);
        url().user()
                .ifPresent(user -> builder.user(ByteSequence.from(user, UTF_8))
                        .password(ByteSequence.from(url().password(), UTF_8)));
        if (url().tls()) {
            // A client checks certificates against one name, so it gets one server.
            builder.endpoints(endpoints.get(0))
                    .authority(URI.create(endpoints.get(0)).getRawAuthority());
            call(() -> builder.sslContext(url().credentials()::configure));
        } else {
            builder.endpoints(endpoints.toArray(String[]::new));
        }
        Client made = builder.build();
        // A client keeps to the first server that accepts it, even a frozen one, so the next begins elsewhere.
        Collections.rotate(endpoints, 1);
        return made;
    }

    @Override
    boolean awaitConnection(Duration patience) throws Exception {
        Future<?> unused = keeper.scheduleWithFixedDelay(this::keep, 0, 1, TimeUnit.SECONDS);
        boolean reached = firstContact.await(patience.toMillis(), TimeUnit.MILLISECONDS);
        Exception failure = lastFailure;
        if (!reached && failure != null && !(Throwables.getRootCause(failure) instanceof ConnectException)) {
            throw failure;
        }
        return reached;
    }

    private void keep() {
        try {
            if (!connected
                    || watchFailed
                    || await(client.getLeaseClient().keepAliveOnce(lease)).getTTL() <= 0) {
                beginSession();
            }
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        } catch (Exception e) {
            LOG.debug("etcd is away", e);
            lastFailure = e;
            connected = false;
            renewClient();
        }
    }

    private synchronized void renewClient() {
        if (!keeper.isShutdown()) {
            try {
                Client old = client;
                client = newClient();
                old.close();
            } catch (ShardwrightException e) {
                LOG.debug("A certificate's file may be on its way; the next round tries again", e);
            }
        }
    }

    private void beginSession() throws Exception {
        lease = await(client.getLeaseClient().grant(SESSION.toSeconds())).getID();
        for (String id : registered.keySet()) {
            list(id);
        }
        if (watch != null) {
            watch.close();
        }
        watchFailed = false;
        watch = client.getWatchClient()
                .watch(
                        key("/"),
                        WatchOption.builder()
                                .isPrefix(true)
                                .withCreateNotify(true)
                                .build(),
                        response -> watchers.forEach(Runnable::run),
                        failure -> watchFailed = true);
        connected = true;
        firstContact.countDown();
        watchers.forEach(Runnable::run);
    }

    @Override
    public boolean isConnected() {
        return connected;
    }

    @Override
    Optional<Entry> get(String key) throws Exception {
        return await(client.getKVClient().get(key(key))).getKvs().stream()
                .findFirst()
                .map(found -> new Entry(found.getValue().getBytes(), found.getModRevision()));
    }

    @Override
    void put(String key, byte[] content) throws Exception {
        await(client.getKVClient().put(key(key), ByteSequence.from(content)));
    }

    @Override
    boolean putIf(String key, Optional<Entry> expected, byte[] content) throws Exception {
        long revision = expected.map(Entry::version).orElse(0L);
        return await(client.getKVClient()
                        .txn()
                        .If(new Cmp(key(key), Cmp.Op.EQUAL, CmpTarget.modRevision(revision)))
                        .Then(Op.put(key(key), ByteSequence.from(content), PutOption.DEFAULT))
                        .commit())
                .isSucceeded();
    }

    @Override
    List<String> children(String key) throws Exception {
        ByteSequence prefix = key(key + "/");
        GetOption names = GetOption.builder().isPrefix(true).withKeysOnly(true).build();
        return await(client.getKVClient().get(prefix, names)).getKvs().stream()
                .map(found -> found.getKey().substring(prefix.size()).toString(UTF_8))
                .toList();
    }

    @Override
    void delete(String key) throws Exception {
        await(client.getKVClient().delete(key(key)));
    }

    @Override
    public AutoCloseable watch(Runnable changed) {
        watchers.add(changed);
        changed.run();
        return () -> watchers.remove(changed);
    }

    @Override
    public AutoCloseable register(String id, String address) {
        registered.put(id, address);
        call(() -> list(id));
        return () -> {
            registered.remove(id);
            if (connected) {
                delete(ROUTERS + "/" + id);
            }
        };
    }

    private boolean list(String id) throws Exception {
        String address = registered.get(id);
        if (address != null) {
            PutOption leased = PutOption.builder().withLeaseId(lease).build();
            await(client.getKVClient().put(key(ROUTERS + "/" + id), ByteSequence.from(address, UTF_8), leased));
        }
        return address != null;
    }

    private ByteSequence key(String key) {
        return ByteSequence.from(url().path() + key, UTF_8);
    }

    private static <T> T await(Future<T> answer) throws ExecutionException, InterruptedException, TimeoutException {
        return answer.get(REQUEST.multipliedBy(2).toMillis(), TimeUnit.MILLISECONDS);
    }

    @Override
    public synchronized void close() {
        keeper.shutdownNow();
        try {
            if (connected) {
                connected = false;
                call(() -> await(client.getLeaseClient().revoke(lease)));
            }
        } catch (RuntimeException e) {
            LOG.debug("The lease runs out by itself", e);
        }
        client.close();
    }
}
