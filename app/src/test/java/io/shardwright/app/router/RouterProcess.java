package io.shardwright.app.router;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.Main;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Signals;
import io.shardwright.cluster.testing.TestCluster;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** {@code shardwright router} in a process of its own, which a test can kill or freeze. */
public final class RouterProcess implements AutoCloseable {
    private static final String READY = "ready: ";

    private final TestCluster nodes;
    private final Map<String, String> environment;
    private volatile Process process;
    private volatile NodeLogin login;

    RouterProcess(TestCluster nodes) throws IOException {
        this(nodes, Map.of());
    }

    public RouterProcess(TestCluster nodes, Map<String, String> environment) throws IOException {
        this.environment = environment;
        this.nodes = nodes;
        start();
        Runtime.getRuntime().addShutdownHook(new Thread(this::kill));
    }

    /** Starts it unless it runs. It gets a new port each time. */
    void start() throws IOException {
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
                        Main.class.getName(),
                        "router",
                        "--dir",
                        nodes.folder().toString(),
                        "--no-dashboard",
                        "--port",
                        "0")
                .redirectError(
                        Redirect.appendTo(Path.of("target", "routers.log").toFile()));
        builder.environment().putAll(environment);
        process = builder.start();
        String line = process.inputReader().readLine();
        assertThat(line).as("see target/routers.log").startsWith(READY);
        login = nodes.user(URI.create(line.substring(READY.length())).getPort());
    }

    public NodeLogin login() {
        return login;
    }

    void kill() {
        process.destroyForcibly().onExit().join();
    }

    void freeze() throws IOException {
        Signals.send("STOP", List.of(process.toHandle()));
    }

    void thaw() throws IOException {
        Signals.send("CONT", List.of(process.toHandle()));
    }

    @Override
    public void close() {
        kill();
    }
}
