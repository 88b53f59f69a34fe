package io.shardwright.router;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import com.google.common.io.Closer;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.commit.Recovery;
import io.shardwright.cluster.commit.TwoPhaseCommit;
import io.shardwright.cluster.coordinator.Coordinator;
import io.shardwright.cluster.deadlock.DeadlockDetector;
import io.shardwright.cluster.deadlock.Waiter;
import io.shardwright.cluster.index.IndexWork;
import io.shardwright.cluster.index.IndexWorker;
import io.shardwright.cluster.load.LoadMeter;
import io.shardwright.cluster.load.Reach;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.PinnedSettings;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.Membership;
import io.shardwright.router.backend.Endpoint;
import io.shardwright.router.backend.Login;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.backend.Tracer;
import io.shardwright.router.cache.SharedCache;
import io.shardwright.router.locate.RowDirectory;
import io.shardwright.router.scatter.GatherBudget;
import io.shardwright.router.schema.SharedSchema;
import io.shardwright.router.server.Authentication;
import io.shardwright.router.session.SessionFactory;
import io.shardwright.router.standby.Standbys;
import io.shardwright.router.tenant.TenantQueues;
import io.shardwright.router.transaction.Commit;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** All of a router but its clients: what their sessions share, and the work in the background that they rely on. */
public final class RouterCore implements AutoCloseable {
    private static final Map<String, String> OWN_SETTINGS = ImmutableMap.<String, String>builder()
            .putAll(PinnedSettings.AT_LOGIN)
            .put("application_name", "shardwright")
            .put("client_encoding", "UTF8")
            .buildOrThrow();

    /** Where a core runs. */
    public enum Place {
        /** In a router, which the catalog lists and which may be elected to run plans. */
        SERVER,
        /** In an application, where it serves that application's connections and nothing else. */
        APPLICATION
    }

    /** The parts of a router that follow what is published. */
    private record Follower(SharedSchema schema, SharedCache cache, TenantQueues tenants)
            implements Membership.Listener {
        @Override
        public void changed(ClusterState state, ClusterSchema tables) {
            schema.changed(state, tables);
            cache.published(tables.version());
            tenants.load(state);
        }

        @Override
        public void polled() {
            schema.polled();
        }
    }

    private final Closer resources;
    private final Cluster cluster;
    private final NodePools pools;
    private final LoadMeter meter;
    private final SessionFactory sessions;

    private RouterCore(Closer resources, Cluster cluster, String address, Router.Limits limits, Place place) {
        this.resources = resources;
        this.cluster = cluster;
        pools = new NodePools(node -> access(node, cluster.login(node), place), limits.nodeConnections());
        resources.register(pools::close);
        resources.register(cluster.primaries().watch(pools::cut)::run);
        Standbys standbys = new Standbys(
                cluster,
                pools,
                (node, server) -> access(node, cluster.passwords().login(server), place),
                limits.nodeConnections());
        resources.register(standbys::close);
        SharedSchema schema = new SharedSchema(cluster, pools);
        SharedCache cache = new SharedCache(cluster, pools);
        resources.register(cache::close);
        TenantQueues tenants = new TenantQueues(pools);
        Membership.Listener listener = new Follower(schema, cache, tenants);
        Membership membership =
                place == Place.SERVER ? cluster.join(address, listener) : cluster.joinUnlisted(address, listener);
        resources.register(membership::close);
        Recovery recovery = Recovery.start(cluster.state().id(), cluster.connector());
        resources.register(recovery::close);
        Coordinator coordinator = place == Place.SERVER
                ? Coordinator.start(cluster, address, Coordinator.Timing.DEFAULT)
                : Coordinator.reportOnly(cluster, address, Coordinator.Timing.DEFAULT);
        resources.register(coordinator::close);
        resources.register(IndexWorker.start(
                cluster,
                () -> schema.lastLayout().indexes(),
                () -> pools.asRouter(schema.lastLayout().home(), home -> home.test(IndexWork.IS_ABANDONED)))::close);
        meter = coordinator.meter();
        RowDirectory directory =
                new RowDirectory(pools, () -> schema.lastLayout().nodes());
        resources.register(directory::close);
        sessions = new SessionFactory(
                cluster,
                membership,
                pools,
                standbys,
                schema,
                cache,
                tenants,
                meter,
                new Commit(new TwoPhaseCommit(cluster.state().id(), recovery)),
                new GatherBudget(limits.gatherMegabytes()),
                directory);
    }

    /** @param address where it runs, for people to read */
    public static RouterCore start(Cluster cluster, String address, Router.Limits limits, Place place) {
        return opening(resources -> new RouterCore(resources, cluster, address, limits, place));
    }

    /** Opens something of many parts. If that fails, the parts that it has registered so far are closed. */
    static <T> T opening(Function<Closer, T> open) {
        Closer resources = Closer.create();
        try {
            return open.apply(resources);
        } catch (RuntimeException e) {
            close(resources);
            throw e;
        }
    }

    public Authentication authentication() {
        return new Authentication(cluster, pools);
    }

    public SessionFactory sessions() {
        return sessions;
    }

    public String database() {
        return cluster.state().home().address().database();
    }

    Router.Figures figures(int clients) {
        return new Router.Figures(
                clients, pools.lentToClients(), Maps.toMap(List.of(Reach.values()), meter::total), sessions.errors());
    }

    void trace(Tracer tracer) {
        pools.trace(tracer);
    }

    /** Ends the deadlocks across nodes that these clients get into, until the core is closed. */
    public void detectDeadlocks(Supplier<List<Waiter>> waiters) {
        resources.register(DeadlockDetector.start(cluster.connector(), waiters)::close);
    }

    private static NodePools.Access access(String node, NodeLogin login, Place place) {
        NodeAddress address = login.address();
        return new NodePools.Access(
                new Endpoint(
                        node, address.host(), address.port(), address.database(), address.tls(), place == Place.SERVER),
                new Login(address.user(), new Login.Password(login.password()), OWN_SETTINGS, ""));
    }

    @Override
    public void close() {
        close(resources);
    }

    static void close(Closer resources) {
        try {
            resources.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
