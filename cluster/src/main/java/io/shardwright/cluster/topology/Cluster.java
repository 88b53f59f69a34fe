package io.shardwright.cluster.topology;

import io.shardwright.cluster.catalog.Catalog;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.commit.AccessSet;
import io.shardwright.cluster.commit.Recovery;
import io.shardwright.cluster.commit.TwoPhaseCommit;
import io.shardwright.cluster.commit.TwoPhaseCommit.Branch;
import io.shardwright.cluster.metadata.CatalogCopy;
import io.shardwright.cluster.metadata.NodeMetadata;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeConnector;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.UnaryOperator;

/** A process's handle on a cluster: its catalog, the last state read from there, and the way to its nodes. */
public final class Cluster implements AutoCloseable {
    /**
     * For the router's role on the home node, with a role's name as {@code $1}. There is a row if the role exists: its
     * SCRAM verifier (NULL if it has no password or an MD5 one), whether it may log in, and whether the password is
     * still valid.
     */
    public static final String LOGIN_QUERY = """
            SELECT CASE WHEN pg_catalog.starts_with(rolpassword, 'SCRAM-SHA-256$') THEN rolpassword END,
                   rolcanlogin, coalesce(rolvaliduntil > pg_catalog.now(), true)
            FROM pg_catalog.pg_authid WHERE rolname = $1::pg_catalog.name""";

    private final Catalog catalog;
    private final Passwords passwords;
    private final Primaries primaries;
    private final HomeSearch homeSearch = new HomeSearch(this);
    private final boolean ofAnyFormat;
    private volatile ClusterState state;

    /** @param ofAnyFormat whether it lets in nodes that await an upgrade */
    public Cluster(Catalog catalog, Passwords passwords, ClusterState state, boolean ofAnyFormat) {
        this.ofAnyFormat = ofAnyFormat;
        this.catalog = catalog;
        this.passwords = passwords;
        this.state = state;
        this.primaries = new Primaries(this, state.id(), passwords);
    }

    public static Cluster open(CatalogUrl url, Passwords passwords) {
        return open(url, passwords, false);
    }

    public static Cluster open(CatalogUrl url, Passwords passwords, boolean ofAnyFormat) {
        Catalog catalog = Catalog.connect(url);
        try {
            return new Cluster(catalog, passwords, catalog.read(), ofAnyFormat);
        } catch (RuntimeException e) {
            catalog.close();
            throw e;
        }
    }

    public Catalog catalog() {
        return catalog;
    }

    /** The newest state seen; it costs nothing and needs no catalog. While a router has joined, it is kept current. */
    public ClusterState state() {
        return state;
    }

    /** Asks the catalog for a newer state. */
    public ClusterState refresh() {
        return catalog.revision() > state().revision() ? advance(catalog.read()) : state();
    }

    /** Stores a change of the current state, by compare-and-set, and keeps a copy on the home node. */
    public ClusterState replace(ClusterState changed) {
        ClusterState stored = advance(catalog.replace(changed));
        try (NodeSession home = homeSession()) {
            CatalogCopy.keep(home, stored);
        }
        return stored;
    }

    /** Changes what the catalog says of a node's servers. It needs no node, so the home node's copy follows later. */
    public void updateNode(String name, UnaryOperator<Node> change) {
        while (true) {
            ClusterState before = refresh();
            ClusterState after = before.withNode(change.apply(before.node(name)));
            try {
                advance(after.equals(before) ? before : catalog.replace(after));
                return;
            } catch (ShardwrightException e) {
                if (e.state() != SqlState.SERIALIZATION_FAILURE) {
                    throw e;
                }
            }
        }
    }

    public Primaries primaries() {
        return primaries;
    }

    synchronized ClusterState advance(ClusterState seen) {
        state = homeSearch.correct(seen.revision() > state.revision() ? seen : state);
        return state;
    }

    /** The address of a node's primary, with the credentials of the router's role. */
    public NodeLogin login(String node) {
        return passwords.login(primaries.find(node).address());
    }

    public Passwords passwords() {
        return passwords;
    }

    /** Connects as the router's role, and makes sure that the database is this node of this cluster. */
    public NodeSession session(String name) {
        Node node = primaries.find(name);
        NodeSession session = NodeSession.open(node, passwords);
        primaries.track(name, session.connection());
        try {
            NodeMetadata.Identity identity = NodeMetadata.identity(session)
                    .filter(found -> found.clusterId().equals(state().id())
                            && found.name().equals(name))
                    .orElseThrow(() -> ShardwrightException.notReady(
                            "The database at " + node.address() + " is not " + name + " of this cluster.",
                            "Bring that node's server back at this address."));
            if (identity.isOutdated() && !ofAnyFormat) {
                throw upgradeNeeded(identity);
            }
            return session;
        } catch (RuntimeException e) {
            session.close();
            throw e;
        }
    }

    private ShardwrightException upgradeNeeded(NodeMetadata.Identity node) {
        return ShardwrightException.notReady(
                "%s was set up by an earlier release: its metadata has format %d, and this release needs %d."
                        .formatted(node.name(), node.format(), NodeMetadata.FORMAT),
                "Stop the routers and drivers of that release. Then run: shardwright upgrade --catalog " + catalog.url()
                        + "\nA local cluster is upgraded by starting \"shardwright up\" of this release.");
    }

    /** A session on the node that has the home role now, which {@link #state} then names too. */
    public NodeSession homeSession() {
        return homeSearch.open();
    }

    /** Whether the home node has seen a later state of the catalog than {@link #state}. */
    public boolean isBehindNodes(NodeSession home) {
        return CatalogCopy.find(home)
                .filter(copy -> copy.revision() > state().revision())
                .isPresent();
    }

    /** How recovery and the deadlock detector reach this cluster's nodes. */
    public NodeConnector connector() {
        return new NodeConnector() {
            @Override
            public List<String> nodes() {
                return state().nodeNames();
            }

            @Override
            public boolean knowsEveryNode() {
                try (NodeSession home = homeSession()) {
                    return !isBehindNodes(home);
                } catch (ShardwrightException e) {
                    return false;
                }
            }

            @Override
            public Connection connect(String node) {
                return session(node).connection();
            }
        };
    }

    /** Commits the open transactions of some sessions on all nodes or on none. The first session's node decides. */
    public void commit(Collection<NodeSession> sessions, AccessSet written) {
        List<String> order = state().nodeNames();
        List<Branch> branches = new ArrayList<>();
        sessions.forEach(session -> branches.add(new Branch(session.channel(), written)));
        branches.subList(1, branches.size())
                .sort(Comparator.comparing(
                        branch -> order.indexOf(branch.channel().node())));
        try (Recovery recovery = new Recovery(state().id(), connector())) {
            new TwoPhaseCommit(state().id(), recovery).commit(branches, () -> {});
        }
    }

    /** Finishes the two-phase commits that have been in doubt for this long, for a command when no router may run. */
    public void resolveDoubts(Duration olderThan) {
        try (Recovery recovery = new Recovery(state().id(), connector())) {
            recovery.resolve(olderThan);
        }
    }

    /**
     * Makes the caller one of the cluster's routers. The listener has been called once when this returns.
     *
     * @param address where the router listens, for people to read
     */
    public Membership join(String address, Membership.Listener listener) {
        return Membership.start(this, address, listener, true);
    }

    /** As {@link #join}, for a router that no client can connect to. It is waited for, but never elected. */
    public Membership joinUnlisted(String address, Membership.Listener listener) {
        return Membership.start(this, address, listener, false);
    }

    @Override
    public void close() {
        primaries.close();
        catalog.close();
    }
}
