package io.shardwright.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.app.command.Shardwright;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;

/** The program's entry point. */
public final class Main {
    /** etcd's client logs through this one, and a logger that nobody holds forgets its level. */
    private static final Logger GRPC = Logger.getLogger("io.grpc");

    private static final Map<String, String> SERVER_LOG = Map.of(
            "org.slf4j.simpleLogger.showDateTime", "true",
            "org.slf4j.simpleLogger.dateTimeFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
            "org.slf4j.simpleLogger.log.io.shardwright", "info");

    private Main() {}

    public static void main(String[] arguments) {
        GRPC.setLevel(Level.OFF);
        if (arguments.length > 0 && List.of("up", "router").contains(arguments[0])) {
            SERVER_LOG.forEach(System.getProperties()::putIfAbsent);
        }
        PrintWriter results = new PrintWriter(new OutputStreamWriter(System.out, UTF_8), true);
        // What a library prints, as ZooKeeper does when it purges its logs, is no result.
        System.setOut(System.err);
        System.exit(
                Shardwright.run(results, new PrintWriter(new OutputStreamWriter(System.err, UTF_8), true), arguments));
    }
}
