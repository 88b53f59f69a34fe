package io.shardwright.app.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A program that selects pgbench's accounts by key through whatever JDBC driver is on its class path. It reads a URL, and
 * then lines of clients and seconds. For each it prints the transactions, and the microseconds of a sample of them.
 */
final class PointSelects {
    private static final int SAMPLED_ONE_IN = 16;

    private record Tally(long count, List<Long> micros) {}

    private PointSelects() {}

    public static void main(String[] arguments) throws Exception {
        int accounts = Integer.parseInt(arguments[0]);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        String url = in.readLine();
        List<Connection> connections = new ArrayList<>();
        ExecutorService threads = Executors.newCachedThreadPool();
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            int clients = Integer.parseInt(line.split(" ")[0]);
            while (connections.size() < clients) {
                connections.add(DriverManager.getConnection(url));
            }
            long end = System.nanoTime() + Long.parseLong(line.split(" ")[1]) * 1_000_000_000;
            List<Callable<Tally>> work = connections.stream()
                    .limit(clients)
                    .<Callable<Tally>>map(connection -> () -> select(connection, accounts, end))
                    .toList();
            long count = 0;
            StringBuilder micros = new StringBuilder();
            for (Future<Tally> tally : threads.invokeAll(work)) {
                count += tally.get().count;
                tally.get().micros.forEach(time -> micros.append(' ').append(time));
            }
            System.out.println(count + micros.toString());
        }
        System.exit(0);
    }

    /** As an application does, it prepares the statement anew each time and leaves caching to the driver. */
    private static Tally select(Connection connection, int accounts, long end) throws SQLException {
        List<Long> micros = new ArrayList<>();
        long count = 0;
        for (long start = System.nanoTime(); start < end; start = System.nanoTime()) {
            int account = ThreadLocalRandom.current().nextInt(accounts) + 1;
            try (PreparedStatement statement =
                    connection.prepareStatement("SELECT aid, abalance FROM pgbench_accounts WHERE aid = ?")) {
                statement.setInt(1, account);
                try (ResultSet row = statement.executeQuery()) {
                    if (!row.next() || row.getInt(1) != account) {
                        throw new IllegalStateException("account " + account + " was not found");
                    }
                }
            }
            if (count++ % SAMPLED_ONE_IN == 0) {
                micros.add((System.nanoTime() - start) / 1000);
            }
        }
        return new Tally(count, micros);
    }
}
