package io.shardwright.app.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.List;

/** {@link PointSelects} in a JVM of its own, so that no driver shares its libraries or compiled code with another. */
record JdbcClient(Process process) implements AutoCloseable {
    static JdbcClient start(String classPath, String url, int accounts) throws IOException {
        JdbcClient client = new JdbcClient(new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                        "-cp",
                        classPath,
                        PointSelects.class.getName(),
                        String.valueOf(accounts))
                .redirectError(Redirect.INHERIT)
                .start());
        client.say(url);
        return client;
    }

    Measurement run(int clients, int seconds) throws IOException {
        say(clients + " " + seconds);
        String line = process.inputReader().readLine();
        assertThat(line).as("the client's result").isNotNull();
        List<Long> numbers =
                Splitter.on(' ').splitToStream(line).map(Long::valueOf).toList();
        return Measurement.of(numbers.get(0).doubleValue(), seconds, numbers.subList(1, numbers.size()));
    }

    private void say(String line) throws IOException {
        process.outputWriter().append(line).append('\n').flush();
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
    }
}
