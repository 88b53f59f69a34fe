package io.shardwright.app.applications;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import io.shardwright.cluster.local.Loopback;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.wire.Frontend;
import io.shardwright.sql.lexer.Shape;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Counts the nodes that each of an application's statements reaches, without taking the router's word for it.
 *
 * <p>It relays the application's connections to the router, and so knows when each statement begins. The nodes log every
 * statement that they get. A node was reached, for whatever purpose, if its log has grown before the application's next
 * statement. So the application must send one statement at a time, and without TLS.
 */
final class ReachMeter implements AutoCloseable {
    private static final int WIDE_SHAPES_SHOWN = 25;

    private record Reach(String statement, long nodes) {}

    /** @param wide the shapes of the statements that reached more than two nodes */
    record Report(int statements, int onOneNode, Multiset<String> wide) {
        double shareWithinTwoNodes() {
            return 1 - (double) wide.size() / statements;
        }

        @Override
        public String toString() {
            String widest = Multisets.copyHighestCountFirst(wide).entrySet().stream()
                    .limit(Integer.getInteger("shapes", WIDE_SHAPES_SHOWN))
                    .map(shape -> "%6d %s".formatted(shape.getCount(), Ascii.truncate(shape.getElement(), 400, "…")))
                    .collect(joining("\n"));
            return "Of %d statements on sharded tables, %.1f%% reach at most two nodes, and %.1f%% one. The commonest others:%n%s"
                    .formatted(statements, 100 * shareWithinTwoNodes(), 100.0 * onOneNode / statements, widest);
        }
    }

    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final int routerPort;
    private final List<Path> logs;
    private final List<Reach> reaches = new ArrayList<>();
    private String running = "";
    private long[] logSizes;

    ReachMeter(int routerPort, List<Path> logs) throws IOException {
        this.routerPort = routerPort;
        this.logs = logs;
        logSizes = logSizes();
        Threads.start("accepting an application", this::accept);
    }

    int port() {
        return listener.getLocalPort();
    }

    /** About the queries and writes so far that name one of these tables. */
    synchronized Report report(Collection<TableName> tables) {
        begin("");
        String names = tables.stream().map(TableName::name).collect(joining("|"));
        Pattern onTables = Pattern.compile(
                "(?is)\\s*(?=SELECT|INSERT|UPDATE|DELETE|WITH|DECLARE).*?\\b(FROM|JOIN|INTO|UPDATE)\\s+\"?(" + names
                        + ")\\b");
        List<Reach> counted = reaches.stream()
                .filter(reach -> onTables.matcher(reach.statement).lookingAt())
                .toList();
        if (counted.stream().anyMatch(reach -> reach.nodes == 0)) {
            throw new IllegalStateException("a statement left no trace in the nodes' logs");
        }
        Multiset<String> wide = HashMultiset.create();
        counted.stream().filter(reach -> reach.nodes > 2).forEach(reach -> wide.add(summary(reach.statement)));
        return new Report(
                counted.size(),
                (int) counted.stream().filter(reach -> reach.nodes == 1).count(),
                wide);
    }

    private static String summary(String statement) {
        return Shape.split(statement)
                .get(0)
                .withoutValues()
                .replace("\"", "")
                .replaceFirst("(?s)^(DECLARE .*? FOR )?SELECT .*? FROM ", "SELECT … FROM ");
    }

    private synchronized void begin(String statement) {
        long[] before = logSizes;
        long[] after = logSizes();
        reaches.add(new Reach(
                running,
                IntStream.range(0, logs.size())
                        .filter(node -> after[node] > before[node])
                        .count()));
        running = statement;
        logSizes = after;
    }

    private long[] logSizes() {
        return logs.stream().mapToLong(log -> log.toFile().length()).toArray();
    }

    private void accept() {
        try {
            while (true) {
                Socket application = listener.accept();
                Socket router = new Socket(Loopback.HOST, routerPort);
                application.setTcpNoDelay(true);
                router.setTcpNoDelay(true);
                Threads.start("relaying requests", () -> relayRequests(application, router));
                Threads.start("relaying replies", () -> relayReplies(router, application));
            }
        } catch (IOException e) {
            // The meter has been closed.
        }
    }

    private void relayRequests(Socket application, Socket router) {
        try (application;
                router) {
            DataInputStream in = new DataInputStream(new BufferedInputStream(application.getInputStream()));
            DataOutputStream out = new DataOutputStream(new BufferedOutputStream(router.getOutputStream()));
            Map<String, String> prepared = new HashMap<>();
            // The startup message has no type.
            copyBody(in, out);
            while (true) {
                if (in.available() == 0) {
                    out.flush();
                }
                char type = (char) in.readByte();
                out.writeByte(type);
                Iterator<String> texts =
                        Splitter.on('\0').split(copyBody(in, out)).iterator();
                if (type == Frontend.QUERY) {
                    begin(texts.next());
                } else if (type == Frontend.PARSE) {
                    prepared.put(texts.next(), texts.next());
                } else if (type == Frontend.BIND) {
                    String unusedPortal = texts.next();
                    begin(prepared.get(texts.next()));
                } else if (type == Frontend.TERMINATE) {
                    begin("");
                }
            }
        } catch (IOException e) {
            // One side has hung up, and now the other learns of it.
        }
    }

    private static String copyBody(DataInputStream in, DataOutputStream out) throws IOException {
        int length = in.readInt();
        byte[] body = in.readNBytes(length - Integer.BYTES);
        out.writeInt(length);
        out.write(body);
        return new String(body, UTF_8);
    }

    private static void relayReplies(Socket router, Socket application) {
        try (router;
                application) {
            router.getInputStream().transferTo(application.getOutputStream());
        } catch (IOException e) {
            // One side has hung up, and now the other learns of it.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
