package io.shardwright.app.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import io.shardwright.app.Launcher;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes pgbench's tables, and runs it. */
record Pgbench(Launcher launcher, Path directory) {
    /** Each table has a key of its own, so that the default transaction mostly spans nodes. */
    static final String DESIGN = """
            groups:
              account: {tables: {pgbench_accounts: {aid: hashed}, pgbench_history: {aid: hashed}}}
              teller: {tables: {pgbench_tellers: {tid: hashed}}}
              branch: {tables: {pgbench_branches: {bid: hashed}}}
            """;

    static final int ACCOUNTS_PER_BRANCH = 100_000;

    /** A URL without the password, which the launcher's programs get from their environment. */
    String url(NodeLogin login) {
        launcher.environment().put("PGPASSWORD", login.password());
        NodeAddress address = login.address();
        return "postgresql://%s@%s:%d/%s".formatted(address.user(), address.host(), address.port(), address.database());
    }

    void createTables(String url) throws IOException, InterruptedException {
        launcher.program("pgbench", "-i", "-I", "dtp", url).succeeds();
    }

    void fill(String url, int branches) throws IOException, InterruptedException {
        launcher.program("pgbench", "-i", "-I", "gv", "-s", branches, url).succeeds();
    }

    /** Fails if any transaction does. */
    Measurement run(String url, int clients, int seconds, Object... options) throws IOException, InterruptedException {
        List<Object> arguments = new ArrayList<>(List.of(options));
        arguments.addAll(List.of("-n", "-c", clients, "-j", Math.min(clients, 2), "-T", seconds, "--log", url));
        String report = launcher.program("pgbench", arguments.toArray()).succeeds();
        assertThat(number(report, "failed transactions: ")).isZero();
        double transactions = number(report, "actually processed: ");
        return Measurement.of(transactions, transactions / number(report, "tps = "), takeLatencies());
    }

    private static double number(String report, String label) {
        Matcher found = Pattern.compile(label + "([0-9.]+)").matcher(report);
        assertThat(found.find()).as(report).isTrue();
        return Double.parseDouble(found.group(1));
    }

    /** A line of a log has a transaction's microseconds in its third field. */
    private List<Long> takeLatencies() throws IOException {
        List<Long> micros = new ArrayList<>();
        try (DirectoryStream<Path> logs = Files.newDirectoryStream(directory, "pgbench_log*")) {
            for (Path log : logs) {
                for (String line : Files.readAllLines(log)) {
                    micros.add(Long.valueOf(Splitter.on(' ').splitToList(line).get(2)));
                }
                Files.delete(log);
            }
        }
        return micros;
    }
}
