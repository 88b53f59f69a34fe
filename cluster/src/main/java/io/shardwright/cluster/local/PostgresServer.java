package io.shardwright.cluster.local;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.primitives.Longs;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A PostgreSQL server that is a child of this process and listens on the loopback address only. */
public record PostgresServer(PostgresBinaries binaries, Path data, Process process, int port) implements AutoCloseable {
    private static final String LOCK_FILE = "postmaster.pid";
    private static final int PORT_LINE = 3;
    private static final int STATUS_LINE = 7;
    private static final int ATTEMPTS = 8;
    private static final Duration POLL = Duration.ofMillis(20);

    /**
     * Starts a server and waits until it has recovered. One that an earlier process left running there is stopped first.
     *
     * @param wantedPort used if it is free; 0 for any
     */
    public static PostgresServer start(PostgresBinaries binaries, Path data, Path log, int wantedPort)
            throws IOException {
        binaries.runAs().claim(data);
        stopOrphan(binaries, data);
        // A start fails while the backends of a killed server still hold its shared memory, or if the port was taken
        // in the last instant. Both pass.
        for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
            // The process id in a stale lock file may by now be a zombie's or a stranger's, which PostgreSQL would
            // heed.
            Files.deleteIfExists(data.resolve(LOCK_FILE));
            int port = Loopback.freePort(wantedPort);
            Process process = binaries.command(
                            "postgres",
                            List.of("-D", data.toString(), "-h", Loopback.HOST, "-p", String.valueOf(port), "-k", ""))
                    .redirectOutput(Redirect.appendTo(log.toFile()))
                    .start();
            Poll poll = Poll.every(POLL);
            while (process.isAlive()) {
                if (readyPort(data).isPresent()) {
                    return new PostgresServer(binaries, data, process, port);
                }
                poll.pause();
            }
            Poll.every(Duration.ofMillis(150L * attempt)).pause();
        }
        List<String> lines = Files.readAllLines(log, ISO_8859_1);
        throw new ShardwrightException(
                SqlState.IO_ERROR,
                "PostgreSQL did not start in " + data + ":\n"
                        + String.join("\n", lines.subList(Math.max(0, lines.size() - 4), lines.size())),
                "Its whole log is " + log + ".");
    }

    static boolean wasEverStarted(Path data) {
        return Files.exists(data.resolve("postmaster.opts"));
    }

    static void stopOrphan(PostgresBinaries binaries, Path data) throws IOException {
        if (postmaster(data).isPresent()) {
            stop(binaries, data);
        }
    }

    /** Stops whatever server runs in a directory, and kills one that is frozen. */
    public static void halt(PostgresBinaries binaries, Path data) throws IOException {
        try {
            if (postmaster(data).isPresent()) {
                binaries.run("pg_ctl", List.of("stop", "-D", data.toString(), "-m", "fast", "-t", "5"), "");
            }
        } catch (ShardwrightException e) {
            postmaster(data).ifPresent(process -> {
                process.descendants().forEach(ProcessHandle::destroyForcibly);
                process.destroyForcibly();
            });
        }
    }

    /** The port of a directory's last start; 0 before the first. */
    public static int lastPort(Path data) throws IOException {
        Matcher port = Pattern.compile("\"-p\" \"(\\d+)\"")
                .matcher(wasEverStarted(data) ? Files.readString(data.resolve("postmaster.opts"), ISO_8859_1) : "");
        return port.find() ? Integer.parseInt(port.group(1)) : 0;
    }

    /** The port of the server in a data directory, once it takes connections. */
    static Optional<Integer> readyPort(Path data) throws IOException {
        List<String> lines = lockFile(data);
        return lines.size() > STATUS_LINE && lines.get(STATUS_LINE).strip().equals("ready")
                ? Optional.of(Integer.parseInt(lines.get(PORT_LINE).strip()))
                : Optional.empty();
    }

    /** The live server of this very directory: a copied folder has the lock file of another's. */
    private static Optional<ProcessHandle> postmaster(Path data) throws IOException {
        return lockFile(data).stream()
                .findFirst()
                .map(line -> Longs.tryParse(line.strip()))
                .flatMap(ProcessHandle::of)
                .filter(process -> servesFrom(process, data));
    }

    private static boolean servesFrom(ProcessHandle process, Path data) {
        // The working directory follows a folder that was renamed under its server; only Linux shows it.
        Path workingDirectory = Path.of("/proc", String.valueOf(process.pid()), "cwd");
        String command = process.info().commandLine().orElse("");
        try {
            return command.contains("postgres -D " + data + " ")
                    || (command.contains("postgres -D ") && Files.isSameFile(workingDirectory, data));
        } catch (IOException e) {
            return false;
        }
    }

    private static List<String> lockFile(Path data) throws IOException {
        try {
            return Files.readAllLines(data.resolve(LOCK_FILE), ISO_8859_1);
        } catch (NoSuchFileException e) {
            return List.of();
        }
    }

    private static void stop(PostgresBinaries binaries, Path data) throws IOException {
        try {
            binaries.run("pg_ctl", List.of("stop", "-D", data.toString(), "-m", "fast", "-t", "60"), "");
        } catch (ShardwrightException e) {
            // Ctrl-C reaches the servers too, so one may have stopped by itself meanwhile.
            if (postmaster(data).isPresent()) {
                throw e;
            }
        }
    }

    boolean isRunning() {
        return process.isAlive();
    }

    @Override
    public void close() throws IOException {
        if (process.isAlive()) {
            stop(binaries, data);
            try {
                if (!process.waitFor(5, TimeUnit.SECONDS)) {
                    process.destroy();
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
