package io.shardwright.cluster.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Gives an empty database the home node's schema, whole or not at all, with the pg_dump and psql on the PATH. */
record SchemaTransfer(NodeAddress home, NodeAddress target, Passwords passwords) {
    private static final List<String> DUMP = List.of(
            "pg_dump", "--schema-only", "--exclude-schema=shardwright", "--no-publications", "--no-subscriptions");
    private static final List<String> RESTORE = List.of("psql", "-Xq", "--single-transaction", "-v", "ON_ERROR_STOP=1");

    void run() {
        try {
            Path script = Files.createTempFile("shardwright-schema", ".sql");
            try {
                run(DUMP, script, home);
                run(RESTORE, script, target);
            } finally {
                Files.delete(script);
            }
        } catch (IOException e) {
            throw new ShardwrightException(
                    SqlState.NOT_IN_PREREQUISITE_STATE,
                    "The new node needs the home node's schema, and copying it failed: " + e.getMessage(),
                    "Copy it as a superuser, then run this command again:\n  " + String.join(" ", DUMP) + " "
                            + Commands.asSuperuser(home) + " | " + String.join(" ", RESTORE) + " "
                            + Commands.asSuperuser(target),
                    e);
        }
    }

    private void run(List<String> program, Path script, NodeAddress database) throws IOException {
        List<String> command = new ArrayList<>(program);
        command.addAll(List.of("--no-password", "--file=" + script, "--dbname=" + database.url()));
        ProcessBuilder builder = new ProcessBuilder(command).redirectOutput(ProcessBuilder.Redirect.DISCARD);
        builder.environment().put("PGPASSWORD", passwords.login(database).password());
        Process process = builder.start();
        String errors = new String(process.getErrorStream().readAllBytes(), UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException(errors.strip().replace("psql:" + script + ":", "line "));
        }
    }
}
