package io.shardwright.router.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Signals;
import io.shardwright.cluster.testing.TestCluster;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.router.Router;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A router in a process of its own, which a test can kill or freeze. */
public final class RouterProcess implements AutoCloseable {
    private static final String READY = "ready: ";

    private final TestCluster nodes;
    private final Map<String, String> environment;
    private volatile Process process;
    private volatile NodeLogin login;

    public RouterProcess(TestCluster nodes) throws IOException {
        this(nodes, Map.of());
    }

    public RouterProcess(TestCluster nodes, Map<String, String> environment) throws IOException {
        this.environment = environment;
        this.nodes = nodes;
        start();
        Threads.atExit("killing a router", this::kill);
    }

    /** The process itself, which serves the local cluster in a folder until its parent has gone. */
    public static void main(String[] arguments) throws IOException {
        Router router = Router.start(new LocalFolder(Path.of(arguments[0])).openCluster(), Loopback.address(0));
        System.out.println(READY + router.port());
        System.in.readAllBytes();
        System.exit(0);
    }

    /** Starts it unless it runs. It gets a new port each time. */
    public void start() throws IOException {
        if (process != null && process.isAlive()) {
            return;
        }
        ProcessBuilder builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx256m",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        System.getProperty("java.class.path"),
                        RouterProcess.class.getName(),
                        nodes.folder().toString())
                .redirectError(
                        Redirect.appendTo(Path.of("target", "routers.log").toFile()));
        builder.environment().putAll(environment);
        process = builder.start();
        String line = process.inputReader().readLine();
        assertThat(line).as("see target/routers.log").startsWith(READY);
        login = nodes.user(Integer.parseInt(line.substring(READY.length())));
    }

    public NodeLogin login() {
        return login;
    }

    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    public void freeze() throws IOException {
        Signals.send("STOP", List.of(process.toHandle()));
    }

    public void thaw() throws IOException {
        Signals.send("CONT", List.of(process.toHandle()));
    }

    @Override
    public void close() {
        kill();
    }
}
