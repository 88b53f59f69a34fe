package io.shardwright.cluster.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Gives an empty database the home node's schema, whole or not at all, with the pg_dump and pg_restore on the PATH.
 *
 * <p>Even to define an empty table, PostgreSQL may call the functions in its keys, generated columns and domains. So if
 * the schema has any such code, each object is made as its owner.
 */
record SchemaTransfer(NodeSession home, NodeSession target, Passwords passwords) {
    private static final List<String> DUMP = List.of(
            "pg_dump", "--schema-only", "--exclude-schema=shardwright", "--no-publications", "--no-subscriptions");
    private static final String RESTORE_BY_HAND = "psql -Xq --single-transaction -v ON_ERROR_STOP=1";

    /** The longest name first, as it may end in another. There are none if the schema has no code. */
    private static final String OWNERS = """
            SELECT rolname FROM pg_roles WHERE pg_has_role(oid, 'USAGE') AND (
                EXISTS (SELECT FROM shardwright.user_relation WHERE kind <> 'S' AND shardwright.has_code(relation))
                OR EXISTS (SELECT FROM pg_constraint WHERE contypid >= 16384 AND NOT shardwright.is_inert(conbin::text)))
            ORDER BY length(rolname) DESC""";

    /** Entries of a dump's list that run no code, and that their owners may lack the right to make. */
    private static final Pattern OF_A_SCHEMA = Pattern.compile("\\d+; \\d+ \\d+ ((ACL|COMMENT) - )?SCHEMA .*");

    /** Newer programs put a command for psql at each end of a script. */
    private static final Pattern RESTRICTION = Pattern.compile("(?m)^\\\\restrict (\\w+)$");

    /** Neighbours in a dump's list that one role makes. */
    private record Part(String role, List<String> entries) {}

    void run() {
        try {
            Path dump = Files.createTempFile("shardwright-schema", ".dump");
            Path list = Files.createTempFile("shardwright-schema", ".list");
            try {
                NodeAddress source = home.node().address();
                List<String> command = new ArrayList<>(DUMP);
                command.addAll(List.of(
                        "--format=custom",
                        "--encoding=UTF8",
                        "--no-password",
                        "--file=" + dump,
                        "--dbname=" + source.url()));
                output(command, Map.of("PGPASSWORD", passwords.login(source).password()));
                restore(dump, list);
            } finally {
                Files.delete(dump);
                Files.delete(list);
            }
        } catch (IOException | ShardwrightException e) {
            throw new ShardwrightException(
                    SqlState.NOT_IN_PREREQUISITE_STATE,
                    "The new node needs the home node's schema, and copying it failed: "
                            + String.valueOf(e.getMessage()).lines().findFirst().orElse(""),
                    "Copy it as a superuser, then run this command again:\n  " + String.join(" ", DUMP) + " "
                            + ShellWords.asSuperuser(home.node().address()) + " | " + RESTORE_BY_HAND + " "
                            + ShellWords.asSuperuser(target.node().address()),
                    e);
        }
    }

    private void restore(Path dump, Path list) throws IOException {
        List<Part> parts = parts(output(List.of("pg_restore", "--list", dump.toString()), Map.of()));
        // The scripts' own settings must not outlast them.
        try (NodeSession session = NodeSession.open(target.node(), passwords)) {
            session.begin();
            for (Part part : parts) {
                Files.write(list, part.entries());
                String script =
                        output(List.of("pg_restore", "--use-list=" + list, "--file=-", dump.toString()), Map.of());
                session.execute(
                        "SELECT shardwright.alter_as(quote_ident(?)::regrole, ?)", part.role(), forServer(script));
            }
            session.run(Connection::commit);
        }
    }

    /** Each entry of the list is a line that ends in its owner's name. */
    private List<Part> parts(String list) {
        List<String> owners = home.texts(OWNERS);
        String router = target.text("SELECT current_user");
        List<Part> parts = new ArrayList<>();
        for (String entry : list.lines().filter(line -> !line.startsWith(";")).toList()) {
            String role = owners.stream()
                    .filter(owner -> entry.endsWith(" " + owner.replaceAll("[\\r\\n]", " "))
                            && !OF_A_SCHEMA.matcher(entry).matches())
                    .findFirst()
                    .orElse(router);
            if (parts.isEmpty() || !parts.get(parts.size() - 1).role().equals(role)) {
                parts.add(new Part(role, new ArrayList<>()));
            }
            parts.get(parts.size() - 1).entries().add(entry);
        }
        return parts;
    }

    private static String forServer(String script) {
        Matcher restriction = RESTRICTION.matcher(script);
        return restriction.find()
                ? script.replaceAll("(?m)^\\\\(un)?restrict " + restriction.group(1) + "$", "")
                : script;
    }

    private static String output(List<String> command, Map<String, String> environment) throws IOException {
        Path printed = Files.createTempFile("shardwright-schema", ".sql");
        try {
            ProcessBuilder builder = new ProcessBuilder(command).redirectOutput(printed.toFile());
            builder.environment().putAll(environment);
            Process process = builder.start();
            String errors = new String(process.getErrorStream().readAllBytes(), UTF_8);
            if (process.onExit().join().exitValue() != 0) {
                throw new IOException(errors.strip().replace('\n', ' '));
            }
            return Files.readString(printed);
        } finally {
            Files.delete(printed);
        }
    }
}
