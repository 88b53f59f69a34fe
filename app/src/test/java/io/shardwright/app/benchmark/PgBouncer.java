package io.shardwright.app.benchmark;

import io.shardwright.app.Launcher;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.testing.Programs;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** PgBouncer in front of one server. It pools by session, the only way in which Debian's keeps prepared statements. */
record PgBouncer(int port, ProcessHandle process) {
    static PgBouncer start(Launcher launcher, Path directory, NodeLogin server)
            throws IOException, InterruptedException {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        NodeAddress address = server.address();
        Path users = launcher.file("users.txt", "\"%s\" \"%s\"\n".formatted(address.user(), server.password()));
        Path settings = launcher.file(
                "pgbouncer.ini", """
                [databases]
                * = host=127.0.0.1 port=%d
                [pgbouncer]
                listen_addr = 127.0.0.1
                listen_port = %d
                unix_socket_dir =
                auth_type = scram-sha-256
                auth_file = %s
                pool_mode = session
                default_pool_size = 64
                log_connections = 0
                log_disconnections = 0
                %s
                """.formatted(address.port(), port, users, isRoot() ? "user = nobody" : ""));
        if (isRoot()) {
            Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx--x--x"));
        }
        Programs.Run run = launcher.program("pgbouncer", settings);
        run.await(run.errFile(), "process up");
        return new PgBouncer(port, run.process().toHandle());
    }

    private static boolean isRoot() {
        return System.getProperty("user.name").equals("root");
    }
}
