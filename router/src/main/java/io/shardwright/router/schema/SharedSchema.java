package io.shardwright.router.schema;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.metadata.ClusterSchema;
import io.shardwright.cluster.ownership.OwnershipCheckSql;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.cluster.topology.Membership;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.map.Claims;
import io.shardwright.core.map.Shard;
import io.shardwright.router.backend.HomeFallback;
import io.shardwright.router.backend.NodePools;
import io.shardwright.router.wire.SqlError;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The committed schema and layout, as all of a router's clients see them. */
public final class SharedSchema implements Membership.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(SharedSchema.class);

    private final Cluster cluster;
    private final NodePools pools;
    private final PlanInvalidator invalidator;
    private final AtomicReference<@Nullable SchemaSnapshot> latest = new AtomicReference<>();
    private final AtomicLong expected = new AtomicLong();
    private final Object catchingUp = new Object();
    private volatile long checked;

    public SharedSchema(Cluster cluster, NodePools pools) {
        this.cluster = cluster;
        this.pools = pools;
        this.invalidator = new PlanInvalidator(cluster, pools, this::reload);
    }

    public PlanInvalidator invalidator() {
        return invalidator;
    }

    @Override
    public void polled() {
        invalidator.heed();
        // A command may have been killed before it announced the end of ownership leases.
        followLeases();
    }

    @Override
    public void changed(ClusterState state, ClusterSchema tables) {
        update(state, tables);
        followLeases();
        // Every other node's answers are given in the home node's OIDs, so these must be at hand once it is down.
        SchemaSnapshot snapshot = requireNonNull(latest.get());
        if (snapshot.layout.nodes().size() > 1 && !snapshot.catalogs.containsKey(snapshot.layout.home())) {
            snapshot.catalogs.put(snapshot.layout.home(), pools.asRouter(snapshot.layout.home(), NodeCatalog::new));
        }
    }

    private void followLeases() {
        pools.allowLeases(
                pools.select(home(), OwnershipCheckSql.ALLOWS_LEASES).get(0).isTrue(0));
    }

    /** Takes a reading, unless a later one has come first. */
    private void update(ClusterState state, ClusterSchema tables) {
        latest.updateAndGet(known -> known == null
                        || tables.version() > known.version
                        || (tables.version() == known.version && state.revision() > known.state.revision())
                ? new SchemaSnapshot(state, tables)
                : known);
    }

    /** Whether a node, with at least this version of its ownership list, has owned all that a layout gives it. */
    public boolean confirm(SchemaSnapshot snapshot, String node, long ownership) {
        if (snapshot.layout.groups().isEmpty() || snapshot.confirmed.getOrDefault(node, -1L) >= ownership) {
            return true;
        }
        NodeClaims claims = pools.asRouter(node, NodeClaims::read);
        boolean owned = snapshot.layout.groups().values().stream()
                .allMatch(group -> group.isPlaceholder()
                        || !snapshot.hasTables(group)
                        // An index that is not in the catalog yet cannot have moved.
                        || !snapshot.state.groups().containsKey(group.name())
                        || Claims.confirm(group.map(), node, claims.byGroup().get(group.name())));
        if (owned) {
            snapshot.confirmed.merge(node, claims.state().ownership(), Math::max);
        }
        return owned;
    }

    /** Replaces maps that a node has refused with what the nodes own now, unless another client has done so. */
    public void catchUp(SchemaSnapshot refused) {
        synchronized (catchingUp) {
            if (latest.get() != refused) {
                return;
            }
            ListMultimap<String, Shard> claimed = ArrayListMultimap.create();
            for (String node : refused.layout.nodes()) {
                try {
                    NodeClaims claims = pools.asRouter(node, NodeClaims::read);
                    claimed.putAll(claims.byGroup());
                    if (claims.state().requiredVersion() > refused.version) {
                        expectChange();
                    }
                } catch (SqlError | ShardwrightException e) {
                    // A node that is down keeps what the map gives it. One that has left shows in a newer layout.
                    LOG.debug("Node {} cannot say what it owns", node, e);
                }
            }
            ClusterState state = refused.state;
            for (Group group : refused.state.groups().values()) {
                state = state.withGroup(group.withMap(Claims.overlay(group.map(), claimed.get(group.name()))));
            }
            latest.compareAndSet(refused, refused.withMaps(state));
        }
    }

    /** Makes the next statement ask the home node whether the schema has changed. */
    public void expectChange() {
        expected.incrementAndGet();
    }

    /** The layout as last read, without waiting for a newer one. */
    public Layout lastLayout() {
        return requireNonNull(latest.get()).layout;
    }

    public SchemaSnapshot current() {
        if (checked < expected.get()) {
            check();
        }
        return requireNonNull(latest.get());
    }

    private synchronized void check() {
        long wanted = expected.get();
        if (checked < wanted) {
            try {
                reload();
            } catch (SqlError | ShardwrightException e) {
                if (!HomeFallback.isDown(e)) {
                    throw e;
                }
                LOG.debug("Statements for other nodes go on, and the membership tells of what was missed", e);
            }
            checked = wanted;
        }
    }

    /** Asks the home node now whether the schema has changed. A failure concerns the caller alone. */
    public void reload() {
        try {
            reloadFromHome();
        } catch (SqlError e) {
            if (!e.is(SqlState.SERIALIZATION_FAILURE)) {
                throw e;
            }
            // That node has handed the home role over, and this finds out to which.
            cluster.homeSession().close();
            reloadFromHome();
        }
    }

    private void reloadFromHome() {
        long known = requireNonNull(latest.get()).version;
        if (Long.parseLong(pools.selectValue(home(), ClusterSchema.VERSION)) > known) {
            ClusterSchema tables = pools.asRouter(home(), SchemaSnapshot::read);
            update(tables.catalogRevision() > cluster.state().revision() ? cluster.refresh() : cluster.state(), tables);
        }
    }

    NodeCatalog readCatalog(String node) {
        // The home node commits a schema change first, so this node may still have it only prepared.
        return pools.asRouter(node, connection -> {
            pools.lease(node).awaitCommits(connection, () -> AccessSet.NOTHING);
            return new NodeCatalog(connection);
        });
    }

    private String home() {
        return cluster.state().home().name();
    }
}
