package io.shardwright.cluster.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.common.io.ByteSource;
import com.google.common.io.Resources;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.tukaani.xz.XZInputStream;

/** The PostgreSQL programs that the build put on the class path, unpacked once into the user's cache. */
public record PostgresBinaries(Path directory, RunAs runAs) {
    private static final List<String> PLATFORMS =
            List.of("linux-x86_64", "linux-arm_64", "darwin-x86_64", "darwin-arm_64");

    /** An installation of the machine's own, by the folder that holds {@code initdb}. */
    public static PostgresBinaries installedIn(Path directory) {
        return new PostgresBinaries(directory, RunAs.choose());
    }

    /** @param spare where to unpack for a user who has no cache folder that can be written */
    public static PostgresBinaries bundled(Path spare) throws IOException {
        ByteSource archive = Resources.asByteSource(archive());
        Path home = cache(spare).resolve("postgres-" + archive.hash(Hashing.crc32c()));
        if (!Files.isDirectory(home)) {
            Path draft = Files.createTempDirectory(home.getParent(), "unpacking-");
            try {
                unpack(archive, draft);
                Files.move(draft, home, StandardCopyOption.ATOMIC_MOVE);
            } catch (IOException e) {
                FileTrees.delete(draft);
                boolean anotherProcessWasFirst = Files.isDirectory(home);
                if (!anotherProcessWasFirst) {
                    throw e;
                }
            }
        }
        return installedIn(home.resolve("bin"));
    }

    private static URL archive() {
        return PLATFORMS.stream()
                .map(platform -> PostgresBinaries.class.getResource("/postgres-" + platform + ".txz"))
                .filter(Objects::nonNull)
                .findFirst()
                .orElseThrow(() -> ShardwrightException.refusal(
                        "This build has no PostgreSQL programs for a local cluster.",
                        "Build on Linux or macOS, or use your own servers with: shardwright init"));
    }

    private static Path cache(Path spare) throws IOException {
        Path base = Stream.ofNullable(System.getenv("XDG_CACHE_HOME"))
                .map(Path::of)
                .filter(Path::isAbsolute)
                .findFirst()
                .orElse(Path.of(
                        Objects.requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home")), ".cache"));
        Path cache = base.resolve("shardwright");
        boolean usable = cache.isAbsolute() && (cache.toFile().mkdirs() || Files.isWritable(cache));
        return usable ? cache : Files.createDirectories(spare);
    }

    private static void unpack(ByteSource archive, Path target) throws IOException {
        try (TarArchiveInputStream tar = new TarArchiveInputStream(new XZInputStream(archive.openBufferedStream()))) {
            for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
                Path file = target.resolve(entry.getName());
                Files.createDirectories(entry.isDirectory() ? file : file.getParent());
                if (entry.isSymbolicLink()) {
                    Files.createSymbolicLink(file, Path.of(entry.getLinkName()));
                } else if (entry.isLink()) {
                    Files.createLink(file, target.resolve(entry.getLinkName()));
                } else if (!entry.isDirectory()) {
                    Files.copy(tar, file);
                    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
                }
            }
        }
    }

    /** A command that ignores the caller's PostgreSQL and locale variables. */
    ProcessBuilder command(String program, List<String> arguments) {
        List<String> words = new ArrayList<>(runAs.prefix());
        words.add(directory.resolve(program).toString());
        words.addAll(arguments);
        ProcessBuilder builder = new ProcessBuilder(words).directory(directory.toFile());
        builder.environment().keySet().removeIf(name -> name.startsWith("PG") || name.startsWith("LC_"));
        builder.environment().put("LC_ALL", "C");
        return builder.redirectErrorStream(true);
    }

    /** Runs a program to its end, and fails with its output if it fails. */
    public void run(String program, List<String> arguments, String input) throws IOException {
        Process process = command(program, arguments).start();
        try (OutputStream in = process.getOutputStream()) {
            in.write(input.getBytes(UTF_8));
        }
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new ShardwrightException(SqlState.IO_ERROR, program + " failed:\n" + output.strip());
        }
    }
}
