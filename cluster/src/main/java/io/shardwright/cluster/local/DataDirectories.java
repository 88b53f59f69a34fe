package io.shardwright.cluster.local;

import static java.nio.file.StandardOpenOption.APPEND;

import io.shardwright.cluster.node.TextStatements;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;

/** Makes the data directories of local nodes. Each appears under its name only when it is whole and on disk. */
public record DataDirectories(PostgresBinaries binaries) {
    private static final String SETTINGS = """

            # Set by Shardwright
            max_connections = 300
            max_prepared_transactions = 300
            shared_preload_libraries = 'pg_stat_statements'
            pg_stat_statements.track_utility = off
            createrole_self_grant = 'set, inherit'  # so that the router's role reaches the roles that users make
            timezone = 'UTC'
            log_timezone = 'UTC'
            log_checkpoints = off
            log_min_error_statement = panic         # statements may hold passwords
            include_if_exists = 'replication.conf'
            """;
    private static final Set<String> NOT_IN_A_BACKUP =
            Set.of("postmaster.pid", "postmaster.opts", "pg_internal.init", LocalNode.REPLICATION_SETTINGS);
    private static final Set<String> EMPTY_IN_A_BACKUP =
            Set.of("pg_wal", "pg_replslot", "pg_dynshmem", "pg_stat_tmp", "pgsql_tmp");

    /** Makes empty databases as copies of one, so that every role has the same SCRAM verifier in all of them. */
    public void create(List<Path> targets, LocalRoles roles) throws IOException {
        if (targets.isEmpty()) {
            return;
        }
        Path template = freshDraft(targets.get(0));
        Files.createDirectories(template);
        binaries.runAs().claim(template);
        boolean linux = System.getProperty("os.name").equals("Linux");
        binaries.run(
                "initdb",
                List.of(
                        "--pgdata=" + template,
                        "--username=" + LocalRoles.ADMINISTRATOR,
                        "--encoding=UTF8",
                        "--locale=" + (linux ? "C.UTF-8" : "C"),
                        "--locale-provider=builtin",
                        "--builtin-locale=C.UTF-8",
                        "--no-sync"),
                "");
        // Made before the first real start, the extension counts as built in, and so stays out of dumps.
        binaries.run(
                "postgres",
                List.of(
                        "--single",
                        "-O",
                        "-F",
                        "-D",
                        template.toString(),
                        "--exit_on_error=on",
                        "--log_min_error_statement=panic",
                        LocalRoles.DATABASE),
                "CREATE EXTENSION pg_stat_statements SCHEMA pg_catalog\n" + roles.script());
        Files.writeString(template.resolve("postgresql.conf"), SETTINGS, APPEND);
        Files.writeString(
                template.resolve("pg_hba.conf"),
                "host all all %1$s/32 scram-sha-256\nhost replication %2$s %1$s/32 scram-sha-256\n"
                        .formatted(Loopback.HOST, LocalRoles.ADMINISTRATOR));
        for (Path target : targets.subList(1, targets.size())) {
            Path draft = freshDraft(target);
            FileTrees.copy(template, draft, path -> true);
            finish(draft, target);
        }
        finish(template, targets.get(0));
    }

    /**
     * Copies a running server by PostgreSQL's low-level backup interface. This is how a new local node gets the schema
     * and the roles, since the bundled programs include no pg_dump.
     *
     * @param administrator a superuser's connection to the source, to be closed afterwards
     * @return the copy, still under its draft name
     */
    Path draftFromBackup(Path source, Connection administrator, Path target) throws IOException, SQLException {
        Path draft = freshDraft(target);
        TextStatements.execute(
                administrator, "SELECT pg_create_physical_replication_slot('copy_' || pg_backend_pid(), true, true)");
        TextStatements.execute(administrator, "SELECT pg_backup_start('shardwright', true)");
        FileTrees.copy(source, draft, DataDirectories::belongsInBackup);
        List<String> end = TextStatements.rows(administrator, "SELECT labelfile FROM pg_backup_stop(false)")
                .get(0);
        Files.writeString(draft.resolve("backup_label"), end.get(0));
        FileTrees.copy(source.resolve("pg_wal"), draft.resolve("pg_wal"), path -> true);
        return draft;
    }

    private static boolean belongsInBackup(Path path) {
        return !NOT_IN_A_BACKUP.contains(path.getFileName().toString())
                && !EMPTY_IN_A_BACKUP.contains(
                        path.getName(path.getNameCount() - 2).toString());
    }

    void finish(Path draft, Path target) throws IOException {
        binaries.runAs().claim(draft);
        binaries.run("initdb", List.of("--sync-only", "--pgdata=" + draft), "");
        Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    }

    private Path freshDraft(Path target) throws IOException {
        Path draft = target.resolveSibling(target.getFileName() + ".draft");
        PostgresServer.stopOrphan(binaries, draft);
        FileTrees.delete(draft);
        return draft;
    }
}
