package io.shardwright.cluster.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.cluster.tls.Credentials;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.api.ACLProvider;
import org.apache.curator.framework.recipes.nodes.PersistentNode;
import org.apache.curator.framework.recipes.watch.PersistentWatcher;
import org.apache.curator.retry.RetryNTimes;
import org.apache.zookeeper.ClientCnxnSocketNetty;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Watcher.Event.EventType;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.client.ZKClientConfig;
import org.apache.zookeeper.data.ACL;
import org.apache.zookeeper.data.Stat;

/** The catalog in ZooKeeper. Curator renews sessions, watches and ephemeral entries. */
final class ZooKeeperCatalog extends Catalog {
    private final CuratorFramework client;

    ZooKeeperCatalog(CatalogUrl url) {
        super(url);
        CuratorFrameworkFactory.Builder builder = CuratorFrameworkFactory.builder();
        url.user()
                .ifPresent(user -> builder.authorization("digest", (user + ":" + url.password()).getBytes(UTF_8))
                        .aclProvider(new OnlyTheCreator()));
        if (url.tls()) {
            builder.zkClientConfig(encrypted(url.credentials()));
        }
        client = builder.connectString(url.servers())
                .sessionTimeoutMs((int) SESSION.toMillis())
                .connectionTimeoutMs((int) REQUEST.toMillis())
                .retryPolicy(new RetryNTimes(1, 200))
                .ensembleTracker(false)
                .defaultData(new byte[0])
                .build();
        client.start();
    }

    private static ZKClientConfig encrypted(Credentials credentials) {
        // ZooKeeper would only log what is wrong with a file.
        credentials.context();
        ZKClientConfig config = new ZKClientConfig();
        config.setProperty(ZKClientConfig.SECURE_CLIENT, "true");
        config.setProperty(ZKClientConfig.ZOOKEEPER_CLIENT_CNXN_SOCKET, ClientCnxnSocketNetty.class.getName());
        BiConsumer<String, Path> store = (kind, file) -> {
            config.setProperty("zookeeper.ssl." + kind + ".location", file.toString());
            config.setProperty("zookeeper.ssl." + kind + ".type", "PEM");
        };
        credentials.authority().ifPresent(file -> store.accept("trustStore", file));
        credentials.certificate().ifPresent(file -> store.accept("keyStore", file));
        return config;
    }

    /** Closes every new entry to all other logins. */
    private static final class OnlyTheCreator implements ACLProvider {
        @Override
        public List<ACL> getDefaultAcl() {
            return ZooDefs.Ids.CREATOR_ALL_ACL;
        }

        @Override
        public List<ACL> getAclForPath(String path) {
            return getDefaultAcl();
        }
    }

    @Override
    boolean awaitConnection(Duration patience) throws InterruptedException {
        return client.blockUntilConnected((int) patience.toMillis(), TimeUnit.MILLISECONDS);
    }

    @Override
    public boolean isConnected() {
        return client.getZookeeperClient().isConnected();
    }

    @Override
    Optional<Entry> get(String key) throws Exception {
        try {
            Stat stat = new Stat();
            byte[] content = client.getData().storingStatIn(stat).forPath(path(key));
            return Optional.of(new Entry(content, stat.getVersion()));
        } catch (KeeperException.NoNodeException e) {
            return Optional.empty();
        }
    }

    @Override
    void put(String key, byte[] content) throws Exception {
        client.create().orSetData().creatingParentsIfNeeded().forPath(path(key), content);
    }

    @Override
    boolean putIf(String key, Optional<Entry> expected, byte[] content) throws Exception {
        try {
            if (expected.isEmpty()) {
                client.create().idempotent().forPath(path(key), content);
            } else {
                client.setData()
                        .idempotent()
                        .withVersion((int) expected.get().version())
                        .forPath(path(key), content);
            }
            return true;
        } catch (KeeperException.BadVersionException | KeeperException.NodeExistsException e) {
            return false;
        }
    }

    @Override
    List<String> children(String key) throws Exception {
        try {
            return client.getChildren().forPath(path(key));
        } catch (KeeperException.NoNodeException e) {
            return List.of();
        }
    }

    @Override
    void delete(String key) throws Exception {
        client.delete().quietly().forPath(path(key));
    }

    @Override
    public AutoCloseable watch(Runnable changed) {
        PersistentWatcher watcher = new PersistentWatcher(client, url().path(), true);
        watcher.getListenable().addListener(event -> {
            if (event.getType() != EventType.None) {
                changed.run();
            }
        });
        watcher.getResetListenable().addListener(changed);
        watcher.start();
        return watcher;
    }

    @Override
    public AutoCloseable register(String id, String address) {
        PersistentNode entry = new PersistentNode(
                client, CreateMode.EPHEMERAL, false, path(ROUTERS + "/" + id), address.getBytes(UTF_8));
        entry.start();
        call(() -> entry.waitForInitialCreate(REQUEST.toMillis(), TimeUnit.MILLISECONDS));
        return () -> {
            // Removing the entry would wait for a catalog that is away; it ends with the session anyway.
            if (isConnected()) {
                entry.close();
            }
        };
    }

    private String path(String key) {
        return url().path() + key;
    }

    @Override
    public void close() {
        client.close();
    }
}
