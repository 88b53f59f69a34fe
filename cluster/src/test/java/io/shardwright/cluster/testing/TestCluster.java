package io.shardwright.cluster.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import io.shardwright.cluster.apply.Apply;
import io.shardwright.cluster.inspect.Verification;
import io.shardwright.cluster.local.DataDirectories;
import io.shardwright.cluster.local.FileTrees;
import io.shardwright.cluster.local.LocalCluster;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.LocalNodeAdder;
import io.shardwright.cluster.local.LocalRoles;
import io.shardwright.cluster.local.PostgresBinaries;
import io.shardwright.cluster.local.PostgresServer;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.rebalance.RebalancePlanner;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.layout.Group;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;

/** A local cluster in a temporary folder. Its nodes give user types different OIDs, as real ones do. */
public final class TestCluster implements AutoCloseable {
    private final Path directory;
    private final LocalCluster local;
    private PostgresServer plain;

    private TestCluster(Path directory) {
        this.directory = directory;
        this.local = new LocalCluster(new LocalFolder(directory.resolve("cluster")), message -> {});
    }

    public static TestCluster start(int nodes) throws IOException, SQLException {
        return start(nodes, 0);
    }

    public static TestCluster start(int nodes, int replicas) throws IOException, SQLException {
        TestCluster started = new TestCluster(Files.createTempDirectory("shardwright-test"));
        Threads.atExit("stopping a cluster", started::close);
        started.local.start(nodes, replicas);
        for (int number = 1; number < nodes; number++) {
            Jdbc.execute(
                    started.node(number),
                    "SELECT lo_unlink(lo_create(0)) FROM generate_series(1, " + 1000 * number + ")");
        }
        return started;
    }

    public Cluster cluster() {
        return local.cluster();
    }

    /** What {@code --dir} takes. */
    public Path folder() {
        return local.folder().root();
    }

    /** The users' role, at a router's or a node's port. */
    public NodeLogin user(int port) {
        return roles().user(port);
    }

    /** The users' role directly on a node; 0 is the home node. */
    public NodeLogin node(int number) {
        return user(port(number));
    }

    public NodeLogin superuser(int number) {
        return roles().administrator(port(number));
    }

    /** The users' role on a server that is made like the nodes but is none of them; started at the first call. */
    public synchronized NodeLogin plain() throws IOException {
        if (plain == null) {
            PostgresBinaries binaries = PostgresBinaries.bundled(directory);
            Path data = directory.resolve("plain");
            new DataDirectories(binaries).create(List.of(data), roles());
            plain = PostgresServer.start(binaries, data, directory.resolve("plain.log"), 0);
        }
        return user(plain.port());
    }

    public NodeLogin plainSuperuser() throws IOException {
        return roles().administrator(plain().address().port());
    }

    /** Applies a design, given as the text of its file. */
    public Apply.Outcome apply(String design) {
        return Apply.run(cluster(), DesignFile.parse(design), Progress.NONE);
    }

    public void addNode() throws IOException {
        LocalNodeAdder.add(local.folder(), cluster(), Progress.NONE);
    }

    public void drain(String node) {
        runPlan(planner -> planner.drain(node));
    }

    /** Spreads a key over all nodes. */
    public void salt(String groupName, String... key) {
        Group group = cluster().refresh().groups().get(groupName);
        runPlan(planner -> planner.keys(group).salt(group.parseKey(List.of(key)), OptionalInt.empty()));
    }

    private void runPlan(Function<RebalancePlanner, ProposedPlan> planning) {
        cluster().refresh();
        try (Plans plans = Plans.open(cluster())) {
            ProposedPlan proposed = planning.apply(plans.planner(Progress.NONE));
            if (!proposed.isEmpty()) {
                long id = plans.propose(proposed, 0).id();
                plans.approve(id, OptionalLong.empty());
                Plan plan = plans.follow(id, Progress.NONE);
                assertThat(plan.state()).as("%s", plan.note()).isEqualTo(Plan.State.DONE);
            }
        }
        cluster().refresh();
    }

    /** What {@code verify} finds wrong. */
    public List<String> problems() {
        return Verification.run(cluster(), Progress.NONE).problems();
    }

    /**
     * Waits until something that revokes the ownership leases is held up by an open transaction. A node shows that when
     * no idle client has a lease there, and yet it is asked again and again who has one.
     */
    public void awaitWaitForLeases() {
        String polls = """
                SELECT query_start FROM pg_stat_activity WHERE starts_with(query, 'SELECT l.pid') AND NOT EXISTS (
                    SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
                    WHERE locktype = 'advisory' AND (classid, objid) = (1398231636, 100) AND state = 'idle')""";
        int nodes = cluster().state().nodes().size();
        SetMultimap<Integer, String> seen = HashMultimap.create();
        Waiting.await("a wait for a lease", () -> {
            for (int number = 0; number < nodes; number++) {
                seen.putAll(number, Jdbc.rows(superuser(number), polls));
            }
            return seen.asMap().values().stream().anyMatch(times -> times.size() >= 3);
        });
    }

    /** Runs a script directly on every node, as a router would run DDL. */
    public void onEveryNode(String sql) throws SQLException {
        for (int number = 0; number < cluster().refresh().nodes().size(); number++) {
            Jdbc.execute(node(number), sql);
        }
    }

    private LocalRoles roles() {
        return local.description().roles();
    }

    private int port(int number) {
        return cluster().refresh().nodes().get(number).address().port();
    }

    @Override
    public synchronized void close() {
        try {
            local.close();
            if (plain != null) {
                plain.close();
            }
            FileTrees.delete(directory);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
