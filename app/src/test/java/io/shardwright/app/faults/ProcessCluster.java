package io.shardwright.app.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Console;
import io.shardwright.app.Launcher;
import io.shardwright.app.Main;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.NodeDirectories;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.testing.Programs.Run;
import io.shardwright.cluster.testing.Signals;
import io.shardwright.cluster.testing.Waiting;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A local cluster whose every part is a process that a test can kill or freeze. There are two routers, of which the
 * first wins the election, and {@code up}, which holds the catalog and a third router that comes last.
 */
final class ProcessCluster implements AutoCloseable {
    /** The number of {@code up} among the programs; those before it are the routers. */
    static final int CATALOG = 2;

    private final Launcher launcher;
    private final LocalFolder folder;
    private final MoveTrap trap;
    private final int nodes;
    private final int replicas;
    private final List<Integer> ports = freePorts();
    private final Run[] programs = new Run[CATALOG + 1];
    private Cluster view;
    private List<NodeLogin> logins;

    ProcessCluster(Path directory, int nodes, int replicas) throws IOException {
        this.launcher = new Launcher(directory);
        this.folder = new LocalFolder(directory.resolve("cluster"));
        this.trap = MoveTrap.in(directory.resolve("trap"));
        this.nodes = nodes;
        this.replicas = replicas;
    }

    void start() throws Exception {
        start(CATALOG);
        start(0);
        start(1);
        logins = ports.stream().map(folder.running().roles()::user).toList();
    }

    /** Starts a program on its own port. A router needs the home node for that, which may be recovering. */
    void start(int program) throws Exception {
        List<Object> words = new ArrayList<>(List.of("-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
        words.addAll(List.of("-cp", System.getProperty("java.class.path") + File.pathSeparator + trap.folder()));
        words.add(Main.class.getName());
        words.addAll(program == CATALOG ? List.of("up", "--nodes", nodes, "--replicas", replicas) : List.of("router"));
        words.addAll(List.of("--dir", folder.root(), "--port", ports.get(program), "--no-dashboard"));
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        for (int attempt = 1;
                programs[program] == null || !programs[program].process().isAlive();
                attempt++) {
            Run run = launcher.program(java, words.toArray());
            programs[program] = run;
            Waiting.await(
                    "a program's start",
                    () -> !run.process().isAlive() || run.out().endsWith("\n"));
            assertThat(run.process().isAlive() || (program != CATALOG && attempt < 20))
                    .as(run.err())
                    .isTrue();
        }
        if (program == CATALOG) {
            closeView();
            view = folder.openCluster();
        }
    }

    /** The servers outlive {@code up}, until its next start restarts them all. */
    void kill(int program) {
        programs[program].process().destroyForcibly().onExit().join();
    }

    ProcessHandle process(int program) {
        return programs[program].process().toHandle();
    }

    int programOf(MoveTrap.Catch caught) {
        return IntStream.rangeClosed(0, CATALOG)
                .filter(program -> process(program).pid() == caught.process())
                .findFirst()
                .orElseThrow();
    }

    Node nodeOf(MoveTrap.Catch caught) {
        return view.refresh().nodes().stream()
                .filter(node -> node.servers().stream().anyMatch(server -> server.port() == caught.port()))
                .findFirst()
                .orElseThrow();
    }

    ProcessHandle postmaster(Node node) throws IOException {
        Path file = new NodeDirectories(folder, node.number()).primary().resolve("postmaster.pid");
        long id = Long.parseLong(Files.readAllLines(file).get(0).strip());
        return process(CATALOG)
                .descendants()
                .filter(process -> process.pid() == id)
                .findFirst()
                .orElseThrow();
    }

    /** All processes of a node's primary. The postmaster is left frozen, so that it starts none that would be missed. */
    List<ProcessHandle> halt(Node node) throws IOException {
        ProcessHandle postmaster = postmaster(node);
        Signals.send("STOP", List.of(postmaster));
        return Stream.concat(postmaster.children(), Stream.of(postmaster)).toList();
    }

    /** The users' role at a router. */
    NodeLogin login(int router) {
        return logins.get(router);
    }

    MoveTrap trap() {
        return trap;
    }

    /** The test's own handle on the cluster, which is another after each start of the catalog. */
    Cluster view() {
        return view;
    }

    Path folder() {
        return folder.root();
    }

    /** Runs a command, split at spaces, in this process. */
    String succeeds(String command) {
        return new Console(folder.root()).succeeds(command);
    }

    /** No fault may leave a plan paused or stale. */
    boolean isPlanUnfinished() {
        try (Plans plans = Plans.open(view)) {
            Plan plan = plans.current();
            assertThat(plan.state()).as("%s", plan.note()).isIn(Plan.State.APPROVED, Plan.State.DONE);
            return plan.needsRunner();
        } catch (ShardwrightException homeIsNotBack) {
            return true;
        }
    }

    void apply(String design) throws IOException {
        succeeds("apply " + launcher.file("design.yaml", design));
    }

    /** In the order of the election, and below those that the system hands out, so that a restart finds them free. */
    private static List<Integer> freePorts() {
        return new Random()
                .ints(20_000, 30_000)
                .distinct()
                .filter(ProcessCluster::isFree)
                .limit(CATALOG + 1)
                .boxed()
                .sorted()
                .toList();
    }

    private static boolean isFree(int port) {
        try {
            new ServerSocket(port, 1, InetAddress.getLoopbackAddress()).close();
            return true;
        } catch (IOException taken) {
            return false;
        }
    }

    private void closeView() {
        if (view != null) {
            view.close();
        }
    }

    @Override
    public void close() {
        closeView();
        launcher.close();
    }
}
