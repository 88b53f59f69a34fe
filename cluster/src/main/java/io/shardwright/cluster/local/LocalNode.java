package io.shardwright.cluster.local;

import com.google.common.io.Closer;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The running servers of one local node: its primary, and the synchronous standbys that it keeps for it. */
final class LocalNode implements AutoCloseable {
    static final String REPLICATION_SETTINGS = "replication.conf";
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    /** Standbys have it too, so that a promoted one acknowledges nothing before it has a standby of its own. */
    private static final String SYNCHRONOUS = "synchronous_standby_names = 'ANY 1 (shardwright_standby)'\n";

    private final NodeDirectories directories;
    private final PostgresBinaries binaries;
    private final LocalRoles roles;
    private final Map<Path, PostgresServer> servers = new TreeMap<>();
    private Path primary;

    LocalNode(NodeDirectories directories, PostgresBinaries binaries, LocalRoles roles) {
        this.directories = directories;
        this.binaries = binaries;
        this.roles = roles;
        this.primary = directories.primary();
    }

    /** Starts the primary. */
    void start() throws IOException {
        // A standby that was left running may be half-way through a promotion.
        for (Path data : directories.existing()) {
            binaries.runAs().claim(data);
            PostgresServer.stopOrphan(binaries, data);
        }
        primary = directories.primary();
        NodeDirectories.unfence(primary);
        start(primary, PostgresServer.lastPort(primary));
    }

    private void start(Path data, int port) throws IOException {
        servers.put(data, PostgresServer.start(binaries, data, log(data), port));
    }

    /**
     * Makes the standbys that are missing, starts those that have stopped, and points all at the present primary.
     *
     * @return whether the node now has standbys, and a running primary
     */
    boolean keepStandbys(int replicas) throws IOException {
        if (replicas == 0) {
            return false;
        }
        primary = directories.primary();
        if (!isRunning() || NodeDirectories.isFenced(primary)) {
            return false;
        }
        boolean changed = false;
        for (Path data : directories.all(replicas)) {
            if (!data.equals(primary)) {
                changed |= keepStandby(data);
            }
        }
        if (configure(primary, SYNCHRONOUS) || changed) {
            awaitStreaming(replicas);
        }
        return true;
    }

    private boolean keepStandby(Path data) throws IOException {
        String slot = data.getFileName().toString().replace('-', '_');
        String settings = SYNCHRONOUS
                + """
                primary_conninfo = 'host=%s port=%d user=%s password=%s application_name=shardwright_standby'
                primary_slot_name = '%s'
                wal_retrieve_retry_interval = 500ms
                """.formatted(
                        Loopback.HOST, address().port(), LocalRoles.ADMINISTRATOR, roles.administratorPassword(), slot);
        boolean running = isRunning(data) && !NodeDirectories.isFenced(data);
        if (running && settings.equals(settings(data))) {
            return false;
        }
        try (NodeSession session = administrator()) {
            session.execute(
                    "SELECT pg_create_physical_replication_slot(?::name, true)"
                            + " WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = ?::name)",
                    slot,
                    slot);
            session.execute("SET synchronous_commit = local");
            session.execute("GRANT EXECUTE ON FUNCTION pg_promote TO " + LocalRoles.ROUTER);
        }
        int port = PostgresServer.lastPort(data);
        if (NodeDirectories.isFenced(data)) {
            setAside(data);
        }
        if (!Files.isDirectory(data)) {
            copyPrimary(data);
        }
        configure(data, settings);
        if (!isRunning(data)) {
            start(data, port);
        }
        return true;
    }

    /** An old primary may hold commits that were never acknowledged, so it cannot follow the new one as it is. */
    private void setAside(Path data) throws IOException {
        PostgresServer.halt(binaries, data);
        servers.remove(data);
        Path old = data.resolveSibling(data.getFileName() + ".old");
        FileTrees.delete(old);
        Files.move(data, old);
    }

    private void copyPrimary(Path data) throws IOException {
        DataDirectories maker = new DataDirectories(binaries);
        try (Connection source = roles.administrator(address().port()).connect()) {
            Path draft = maker.draftFromBackup(primary, source, data);
            Files.writeString(draft.resolve(NodeDirectories.STANDBY_SIGNAL), "");
            maker.finish(draft, data);
        } catch (SQLException e) {
            throw new ShardwrightException(
                    SqlState.IO_ERROR, "Copying " + primary + " failed: " + e.getMessage(), null, e);
        }
    }

    private static String settings(Path data) throws IOException {
        Path file = data.resolve(REPLICATION_SETTINGS);
        return Files.exists(file) ? Files.readString(file) : "";
    }

    /** Says whether anything changed. */
    private boolean configure(Path data, String settings) throws IOException {
        if (settings(data).startsWith(settings)) {
            return false;
        }
        Path draft = data.resolve(REPLICATION_SETTINGS + ".draft");
        Files.deleteIfExists(draft);
        Files.writeString(draft, settings, StandardOpenOption.CREATE_NEW, StandardOpenOption.SYNC);
        Files.move(draft, data.resolve(REPLICATION_SETTINGS), StandardCopyOption.ATOMIC_MOVE);
        if (isRunning(data)) {
            binaries.run("pg_ctl", List.of("reload", "-D", data.toString()), "");
        }
        return true;
    }

    private void awaitStreaming(int replicas) {
        String count = "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming' AND sync_state = 'quorum'";
        try (NodeSession session = administrator()) {
            Poll poll = Poll.every(Duration.ofMillis(20));
            if (!poll.until(PATIENCE, () -> session.number(count) >= replicas || !standbysAreRunning())) {
                throw new ShardwrightException(
                        SqlState.IO_ERROR,
                        "A standby of " + primary + " has not caught up in a minute.",
                        "See its log. If you remove its directory, a new one is made.");
            }
        }
    }

    private boolean standbysAreRunning() {
        return servers.values().stream().allMatch(PostgresServer::isRunning);
    }

    private NodeSession administrator() {
        return NodeSession.open(
                new Node(
                        primary.getFileName().toString(),
                        0,
                        roles.administrator(address().port()).address()),
                Passwords.always(roles.administratorPassword()));
    }

    /** The primary's. */
    NodeAddress address() {
        return address(primary);
    }

    List<NodeAddress> standbys() {
        return servers.keySet().stream()
                .filter(data -> !data.equals(primary))
                .map(this::address)
                .toList();
    }

    private NodeAddress address(Path data) {
        return roles.router(Objects.requireNonNull(servers.get(data)).port()).address();
    }

    boolean isRunning() {
        return isRunning(primary);
    }

    private boolean isRunning(Path data) {
        PostgresServer server = servers.get(data);
        return server != null && server.isRunning();
    }

    Path log() {
        return log(primary);
    }

    private static Path log(Path data) {
        return data.resolveSibling(data.getFileName() + ".log");
    }

    @Override
    public void close() throws IOException {
        try (Closer closer = Closer.create()) {
            servers.values().forEach(server -> closer.register(server::close));
        }
    }
}
