package io.shardwright.cluster.local;

import io.shardwright.cluster.catalog.Catalog;
import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.local.LocalFolder.Description;
import io.shardwright.cluster.metadata.CatalogCopy;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.setup.CatalogRebuild;
import io.shardwright.cluster.setup.Init;
import io.shardwright.cluster.setup.Join;
import io.shardwright.cluster.setup.Upgrade;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The catalog and the nodes of a cluster on this machine. Every step of starting can be repeated, so the same call makes
 * a new cluster, completes one whose making was cut short, and brings back one that was stopped or killed.
 */
public final class LocalCluster implements AutoCloseable {
    private static final Duration SUPERVISION = Duration.ofMillis(200);

    private static final int MOST_FORMER_NODES = 1_000;

    private final LocalFolder folder;
    private final Consumer<String> progress;
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final Map<Integer, LocalNode> servers = new TreeMap<>();
    private final Map<Integer, String> reported = new TreeMap<>();
    private volatile @Nullable Description description;
    private volatile @Nullable Cluster cluster;
    private volatile boolean closed;

    public LocalCluster(LocalFolder folder, Consumer<String> progress) {
        this.folder = folder;
        this.progress = progress;
    }

    /** As {@link #start(int, int)}, with no more standbys than the folder has. */
    public void start(int nodes) throws IOException {
        start(nodes, 0);
    }

    /**
     * Starts everything but a router. Whether or not it succeeds, {@link #close} stops what was started.
     *
     * @param nodes how many to make if the folder holds no cluster yet
     * @param replicas how many standbys each node has at least
     */
    public synchronized void start(int nodes, int replicas) throws IOException {
        parts.push(folder.lock());
        Description known = folder.read().orElseGet(() -> Description.fresh(nodes));
        LocalCatalog zooKeeper = startCatalog(known.withReplicas(Math.max(replicas, known.replicas())));
        Description current = description();
        Optional<ClusterState> stored;
        try (Catalog catalog = Catalog.connect(current.catalog())) {
            stored = catalog.find();
        }
        PostgresBinaries binaries = folder.binaries();
        makeFirstDirectories(binaries, stored.isPresent());
        Optional<ClusterState> before = stored.isPresent() ? stored : copyOnHome(binaries);
        startOtherNodes(binaries, before);
        if (before.isEmpty()) {
            Init.run(current.catalog(), node(0).address(), current.passwords());
        } else if (stored.isEmpty()) {
            List<Node> members =
                    before.get().nodes().stream().map(this::asRunning).toList();
            CatalogRebuild.run(current.catalog(), before.get().withNodes(members), current.passwords());
            progress.accept("The catalog was lost, and has been rebuilt from the nodes.");
        }
        Cluster opened = Cluster.open(current.catalog(), current.passwords());
        parts.push(opened);
        cluster = opened;
        opened.state().nodeNames().forEach(name -> opened.updateNode(name, this::asRunning));
        List<String> upgraded = Upgrade.run(current.catalog(), current.passwords(), Progress.NONE);
        if (!upgraded.isEmpty()) {
            progress.accept("Upgraded " + String.join(", ", upgraded) + " to this release.");
        }
        for (int number = opened.state().nextNodeNumber(); number < current.firstNodes(); number++) {
            Join.run(opened, node(number).address(), Progress.NONE);
        }
        for (Node member : opened.state().nodes()) {
            keepStandbys(member);
        }
        int count = servers.size() * (1 + current.replicas());
        progress.accept("Started " + count + " PostgreSQL " + (count == 1 ? "server" : "servers")
                + " and ZooKeeper (port " + zooKeeper.port() + ") in " + folder.root());
        Threads.start("local-nodes", this::supervise);
    }

    private LocalCatalog startCatalog(Description known) throws IOException {
        describe(known);
        LocalCatalog zooKeeper = LocalCatalog.start(folder.catalog(), known.catalogPort());
        parts.push(zooKeeper);
        describe(known.withPorts(zooKeeper.port(), known.routerPort()));
        return zooKeeper;
    }

    /** The first directory is finished last. Without it, none was ever used, and the others lack its verifiers. */
    private void makeFirstDirectories(PostgresBinaries binaries, boolean inCatalog) throws IOException {
        List<Path> wanted = IntStream.range(0, description().firstNodes())
                .mapToObj(folder::data)
                .toList();
        if (!inCatalog
                && new NodeDirectories(folder, 0).existing().isEmpty()
                && wanted.stream().noneMatch(PostgresServer::wasEverStarted)) {
            for (Path unused : wanted) {
                FileTrees.delete(unused);
            }
            new DataDirectories(binaries).create(wanted, description().roles());
        }
    }

    /** The home role only ever passes to a later node, and the directory of a node that has left may be gone. */
    private Optional<ClusterState> copyOnHome(PostgresBinaries binaries) throws IOException {
        int number = IntStream.range(0, MOST_FORMER_NODES)
                .filter(any -> !new NodeDirectories(folder, any).existing().isEmpty())
                .findFirst()
                .orElse(0);
        while (true) {
            startNode(binaries, number);
            Optional<ClusterState> copy;
            try (NodeSession node = NodeSession.open(
                    Node.numbered(number, node(number).address()), description().passwords())) {
                copy = CatalogCopy.find(node);
            }
            if (copy.isEmpty() && number > 0) {
                // This says that the first node's directory is missing.
                startNode(binaries, 0);
            }
            if (copy.isEmpty() || copy.get().home().number() == number) {
                return copy;
            }
            number = copy.get().home().number();
        }
    }

    private void startOtherNodes(PostgresBinaries binaries, Optional<ClusterState> state) throws IOException {
        for (Node member : state.map(ClusterState::nodes).orElse(List.of())) {
            if (!servers.containsKey(member.number())) {
                startNode(binaries, member.number());
            }
            // A primary that has had standbys commits nothing without them.
            node(member.number()).keepStandbys(description().replicas());
        }
        int next = state.map(ClusterState::nextNodeNumber).orElse(1);
        while (next < description().firstNodes()) {
            startNode(binaries, next++);
        }
        // A killed run may have left the servers of a node that had been drained, or had not joined yet.
        for (int number = 0; number <= next; number++) {
            if (!servers.containsKey(number)) {
                for (Path data : new NodeDirectories(folder, number).existing()) {
                    PostgresServer.stopOrphan(binaries, data);
                }
            }
        }
        Files.deleteIfExists(folder.startRequest());
    }

    private void startNode(PostgresBinaries binaries, int number) throws IOException {
        LocalNode node = new LocalNode(
                new NodeDirectories(folder, number), binaries, description().roles());
        parts.push(node);
        node.start();
        servers.put(number, node);
    }

    private LocalNode node(int number) {
        return Objects.requireNonNull(servers.get(number));
    }

    private Node asRunning(Node member) {
        LocalNode node = node(member.number());
        return member.at(node.address(), node.standbys());
    }

    private void keepStandbys(Node member) throws IOException {
        if (node(member.number()).keepStandbys(description().replicas())
                && (!asRunning(member).servers().equals(member.servers())
                        || !member.replication().synchronous())) {
            cluster().updateNode(member.name(), this::asRunning);
            Node found = cluster().primaries().find(member.name());
            cluster().updateNode(member.name(), unused -> found);
        }
    }

    /**
     * Brings standbys back, and starts the data directory that "node add" puts in the folder, so that every server is
     * this process's child.
     */
    private void supervise() {
        Poll poll = Poll.every(SUPERVISION);
        while (!closed) {
            poll.pause();
            synchronized (this) {
                if (closed) {
                    return;
                }
                servers.forEach(this::supervise);
                try {
                    if (Files.deleteIfExists(folder.startRequest())) {
                        startNode(folder.binaries(), cluster().refresh().nextNodeNumber());
                    }
                } catch (IOException | ShardwrightException e) {
                    progress.accept("The new node did not start: " + e.getMessage());
                }
            }
        }
    }

    private void supervise(int number, LocalNode node) {
        String name = Node.nameOf(number);
        boolean replicated = description().replicas() > 0;
        String trouble = "";
        try {
            if (replicated && cluster().refresh().nodeNames().contains(name)) {
                keepStandbys(cluster().state().node(name));
            }
            if (!node.isRunning()) {
                trouble = name + " has stopped; see " + node.log() + ". Restart \"shardwright up\" to bring it back"
                        + (replicated ? ", or run \"shardwright node promote " + name + "\"." : ".");
            }
        } catch (IOException | ShardwrightException e) {
            trouble = "The standbys of " + name + " are not in order: " + e.getMessage();
        }
        if (!trouble.equals(reported.put(number, trouble)) && !trouble.isEmpty()) {
            progress.accept(trouble);
        }
    }

    public LocalFolder folder() {
        return folder;
    }

    public Description description() {
        return Objects.requireNonNull(description, "not started");
    }

    public Cluster cluster() {
        return Objects.requireNonNull(cluster, "not started");
    }

    /** Makes a router part of this cluster: it stops first, and its port is preferred next time. */
    public synchronized void adoptRouter(AutoCloseable router, int port) throws IOException {
        parts.push(router);
        describe(description().withPorts(description().catalogPort(), port));
    }

    private void describe(Description changed) throws IOException {
        folder.write(changed);
        description = changed;
    }

    @Override
    public synchronized void close() {
        closed = true;
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                progress.accept("While stopping: " + e.getMessage());
            }
        }
    }
}
