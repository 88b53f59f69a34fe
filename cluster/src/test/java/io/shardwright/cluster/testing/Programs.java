package io.shardwright.cluster.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.core.text.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs psql and other programs as a user would, and stops at the end what still runs. */
public class Programs implements AutoCloseable {
    private static final long PATIENCE_SECONDS = 300;

    private final Path directory;
    private final Map<String, String> environment = new HashMap<>();
    private final List<Process> started = new ArrayList<>();

    /** A program that was started. Its output can be read while it runs. */
    public record Run(Process process, Path outFile, Path errFile) {
        public String out() throws IOException {
            return Files.readString(outFile);
        }

        public String err() throws IOException {
            return Files.readString(errFile);
        }

        public int status() throws InterruptedException {
            assertThat(process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS)).isTrue();
            return process.exitValue();
        }

        /** Its standard output, once it has ended with status 0. */
        public String succeeds() throws IOException, InterruptedException {
            int status = status();
            assertThat(status).as(out() + err()).isZero();
            return out();
        }

        /** Its standard error, once it has ended with status 1. */
        public String fails() throws IOException, InterruptedException {
            int status = status();
            assertThat(status).as(out() + err()).isOne();
            return err();
        }

        public JsonNode json() throws IOException, InterruptedException {
            return Json.tree(succeeds());
        }

        /** Waits for the line that says "ready", and gives its URL. */
        public String url() {
            return await(outFile, "ready: (\\S+)\n").group(1);
        }

        public Matcher await(Path file, String pattern) {
            Matcher found = Pattern.compile(pattern).matcher("");
            Waiting.await(pattern, Duration.ofSeconds(PATIENCE_SECONDS), () -> {
                boolean mayStillPrint = process.isAlive();
                boolean printed = found.reset(Files.readString(file)).find();
                assertThat(printed || mayStillPrint).as(out() + err()).isTrue();
                return printed;
            });
            return found;
        }
    }

    /** @param directory the working directory, which also takes the programs' output */
    public Programs(Path directory) {
        this.directory = directory;
    }

    /** A client that is as new as the nodes, from the folder that the variable {@code POSTGRES_17_BIN} names. */
    public static String postgres17(String name) {
        return Path.of(System.getenv().getOrDefault("POSTGRES_17_BIN", ""), name)
                .toString();
    }

    public Map<String, String> environment() {
        return environment;
    }

    public Run program(String name, Object... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(name));
        Arrays.stream(arguments).map(String::valueOf).forEach(command::add);
        Path out = Files.createTempFile(directory, "out", ".txt");
        Path err = Files.createTempFile(directory, "err", ".txt");
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        builder.environment().keySet().removeIf(variable -> variable.startsWith("PG"));
        builder.environment().putAll(environment);
        Process process = builder.start();
        started.add(process);
        return new Run(process, out, err);
    }

    /** What psql prints for a command that succeeds: bare rows, one a line. */
    public String psql(String url, String command) throws IOException, InterruptedException {
        return program("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-c", command, url)
                .succeeds()
                .strip();
    }

    public Path file(String name, String content) throws IOException {
        return Files.writeString(directory.resolve(name), content);
    }

    @Override
    public void close() {
        started.forEach(Process::destroy);
        started.forEach(process -> process.onExit().join());
    }
}
