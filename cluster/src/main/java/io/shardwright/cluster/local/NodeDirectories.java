package io.shardwright.cluster.local;

import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The data directories of one local node. The files alone tell which is the primary's, so that a crash at any step of a
 * promotion leaves exactly one: the old primary is marked as fenced before a standby loses its standby.signal.
 */
public record NodeDirectories(LocalFolder folder, int number) {
    public static final int MOST_REPLICAS = 3;
    static final String STANDBY_SIGNAL = "standby.signal";
    private static final String FENCE = "shardwright.fenced";

    /** The directories of a node that has this many standbys. */
    List<Path> all(int replicas) {
        return IntStream.rangeClosed(0, replicas)
                .mapToObj(i -> i == 0 ? folder.data(number) : folder.root().resolve(Node.nameOf(number) + "-" + i))
                .toList();
    }

    List<Path> existing() {
        return all(MOST_REPLICAS).stream().filter(Files::isDirectory).toList();
    }

    /** A fenced directory still counts as long as no other has taken over. */
    public Path primary() {
        List<Path> primaries = existing().stream()
                .filter(data -> !Files.exists(data.resolve(STANDBY_SIGNAL)))
                .toList();
        List<Path> unfenced = primaries.stream().filter(data -> !isFenced(data)).toList();
        List<Path> candidates = unfenced.isEmpty() ? primaries : unfenced;
        if (candidates.isEmpty()) {
            Path missing = all(MOST_REPLICAS).stream()
                    .filter(data -> !Files.isDirectory(data))
                    .findFirst()
                    .orElse(folder.data(number));
            throw new ShardwrightException(
                    SqlState.IO_ERROR,
                    "The data directory " + missing + " is missing.",
                    existing().isEmpty()
                            ? "Put it back; its rows are nowhere else."
                            : "Put it back, or remove the file " + STANDBY_SIGNAL + " from its standby's directory.");
        }
        if (candidates.size() > 1) {
            throw ShardwrightException.notReady(
                    Node.nameOf(number) + " has more than one primary: " + candidates + ".",
                    "Stop \"shardwright up\", and move the directory of the older one out of the folder.");
        }
        return candidates.get(0);
    }

    /** Stops the server at an address, and keeps "up" from starting it once another has been promoted. */
    public void fence(NodeAddress server) throws IOException {
        for (Path data : existing()) {
            if (PostgresServer.lastPort(data) == server.port() && !Files.exists(data.resolve(STANDBY_SIGNAL))) {
                Files.writeString(data.resolve(FENCE), "", StandardOpenOption.CREATE, StandardOpenOption.SYNC);
                PostgresServer.halt(folder.binaries(), data);
            }
        }
    }

    static boolean isFenced(Path data) {
        return Files.exists(data.resolve(FENCE));
    }

    static void unfence(Path data) throws IOException {
        Files.deleteIfExists(data.resolve(FENCE));
    }
}
