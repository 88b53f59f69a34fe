package io.shardwright.router.testing;

import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.local.PostgresBinaries;
import io.shardwright.cluster.local.PostgresServer;
import io.shardwright.cluster.testing.Signals;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The server of one of a bank's nodes, for a test to kill and bring back. */
public final class NodeProcess implements AutoCloseable {
    private final Path data;
    private final int port;
    private PostgresServer restarted;

    public NodeProcess(Bank bank, int node) {
        data = new LocalFolder(bank.nodes().folder()).data(node);
        port = bank.direct(node).address().port();
    }

    public ProcessHandle postmaster() throws IOException {
        long id = Long.parseLong(
                Files.readAllLines(data.resolve("postmaster.pid")).get(0).strip());
        return ProcessHandle.current()
                .children()
                .filter(child -> child.pid() == id)
                .findFirst()
                .orElseThrow();
    }

    /** The postmaster is stopped first, so that it starts no process that would be missed. */
    private List<ProcessHandle> halt() throws IOException {
        ProcessHandle postmaster = postmaster();
        Signals.send("STOP", List.of(postmaster));
        return Stream.concat(postmaster.children(), Stream.of(postmaster)).toList();
    }

    public void kill() throws IOException {
        ProcessHandle postmaster = postmaster();
        halt().forEach(ProcessHandle::destroyForcibly);
        postmaster.onExit().join();
    }

    public void restart() throws IOException {
        restarted = PostgresServer.start(
                PostgresBinaries.bundled(data.resolveSibling("programs")),
                data,
                data.resolveSibling(data.getFileName() + ".log"),
                port);
    }

    @Override
    public void close() throws IOException {
        if (restarted != null) {
            restarted.close();
        }
    }
}
