package io.shardwright.router.backend;

import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.Link;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import io.shardwright.router.wire.Value;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One connection to a node, at the level of protocol messages, so that a caller can have requests in flight on several
 * nodes and relay replies without decoding them. One thread uses it at a time; any thread may {@link #cancel}.
 *
 * <p>A request is a {@link #query}, or extended messages that end in {@link #sync}. One is in flight at a time, and its
 * reply is read with {@link #next} up to {@link Backend#READY}. When {@code next} throws, the reply is over.
 */
public final class NodeConnection implements NodeChannel {
    /** The SQLSTATE of the notice by which a running statement asks the router for something, and waits. */
    public static final String WAITING_NOTICE = "01SW5";

    private static final long SLOW_NANOS = 400_000_000;
    private static final int PROMPT_SECONDS = 5;
    private static final int POLL_AFTER_BYTES = 32 * 1024;
    private static final int[] NO_TYPES = {};
    private static final String OWN_PORTAL = "shardwright";
    private static final int LARGEST_ROW =
            (int) Math.min(1 << 30, Runtime.getRuntime().maxMemory() / 4);

    private final Endpoint endpoint;
    private final Login login;
    private final Socket socket;
    private final MessageReader in;
    private final MessageWriter out;
    private final KeepAlive keepAlive;
    private final Map<String, String> reported = new HashMap<>();
    private final BackendState state = new BackendState();
    private final PreparedNames preparedNames = new PreparedNames();

    /** For each prefix that has not been answered yet, what takes its rows. */
    private final Deque<Consumer<Row>> prefixes = new ArrayDeque<>();

    private int processId;
    private int cancelKey;

    private @Nullable Consumer<MessageReader> listener;
    private volatile boolean busy = true;
    private volatile long sentAt;
    private volatile boolean broken;
    private int copiedSincePoll;
    private boolean inTransaction;
    private boolean simple;
    private boolean copying;
    private boolean unsent;
    private boolean abandoning;

    private @Nullable List<Object> queuedOnce;
    private long portals;

    NodeConnection(Endpoint endpoint, Login login, Link link) {
        this.endpoint = endpoint;
        this.login = login;
        this.socket = link.socket();
        this.in = new MessageReader(link.input(), LARGEST_ROW, this::lost);
        this.keepAlive = new KeepAlive(link.output());
        this.out = new MessageWriter(keepAlive, this::lost);
    }

    @Override
    public String node() {
        return endpoint.node();
    }

    public int processId() {
        return processId;
    }

    public Login login() {
        return login;
    }

    public BackendState state() {
        return state;
    }

    /** The settings that the server reports by itself, such as TimeZone. */
    public Map<String, String> reported() {
        return reported;
    }

    /** Sets who gets notices and notifications. */
    public void listen(@Nullable Consumer<MessageReader> newListener) {
        listener = newListener;
    }

    public boolean isBusy() {
        return busy && !broken;
    }

    /** Whether a request has been in flight for so long that it may be waiting for a lock. Any thread may ask. */
    public boolean isSlow() {
        return isBusy() && System.nanoTime() - sentAt > SLOW_NANOS;
    }

    @Override
    public boolean isBroken() {
        return broken;
    }

    @Override
    public boolean inTransaction() {
        return inTransaction;
    }

    /** Whether nothing is queued, in flight or open, so that whatever is sent next stands alone. */
    public boolean isAtRest() {
        return !busy && !unsent && !inTransaction;
    }

    /** The message that {@link #next} has just read. */
    public MessageReader in() {
        return in;
    }

    MessageWriter out() {
        return out;
    }

    /**
     * Queues a statement to go ahead of the next request, in the same round trip. Its reply is skipped. If it fails, so
     * does the request, without having run.
     */
    public void prefix(String sql, Value... values) {
        prefix(sql, NO_TYPES, Arrays.asList(values));
    }

    /** The same, for parameters whose types are given. */
    public void prefix(String sql, int[] types, List<Value> values) {
        parse("", sql, types);
        bind("", "", values, Formats.TEXT);
        execute("", 0);
        prefixes.add(row -> {});
    }

    /** As {@link #prefix}, unless the next request has just the same already, as a batch's may. */
    public void prefixOnce(String sql, String... values) {
        List<Object> call = List.of(sql, List.of(values));
        if (!call.equals(queuedOnce)) {
            queuedOnce = call;
            queuePrepared(sql, Arrays.stream(values).map(Value::text).toArray(Value[]::new));
            prefixes.add(row -> {});
        }
    }

    /** As {@link #prefix}, for a frequent statement whose rows are wanted. It leaves the unnamed statement and portal alone. */
    void prefixPrepared(String sql, Consumer<Row> reply, Value... values) {
        queuePrepared(sql, values);
        prefixes.add(reply);
    }

    /** Adds a frequent statement of the router's to the next request. */
    public void queuePrepared(String sql, Value... values) {
        bind(OWN_PORTAL, prepare(sql, sql, NO_TYPES), Arrays.asList(values), Formats.TEXT);
        execute(OWN_PORTAL, 0);
        close(Frontend.PORTAL, OWN_PORTAL);
    }

    @Override
    public void query(String sql) {
        keepAlive.beforeQuery(sql);
        out.begin(Frontend.QUERY).string(sql).end();
        send(true);
    }

    @Override
    public void query(String frequent, String parameter, String sql) {
        prefixPrepared(frequent, row -> {}, Value.text(parameter));
        query(sql);
    }

    /** Sends the reader's current message, a request that is whole in itself, as it came. */
    public void relayRequest(MessageReader request) {
        out.relay(request);
        send(true);
    }

    public void parse(String name, String sql, int[] types) {
        unsent = true;
        out.begin(Frontend.PARSE).string(name).string(sql).int32s(types).end();
    }

    /**
     * Gives the name under which a statement is prepared here, and first queues its Parse if it is not.
     *
     * @param key equal for statements that mean the same
     */
    public String prepare(Object key, String sql, int[] types) {
        String name = preparedNames.find(key);
        if (name == null) {
            name = preparedNames.add(key, stale -> close(Frontend.STATEMENT, stale));
            parse(name, sql, types);
        }
        return name;
    }

    public void bind(String portal, String statement, List<Value> values, Formats results) {
        unsent = true;
        Frontend.writeBind(out, portal, statement, values, results);
    }

    public String newPortalName() {
        return "shardwright_" + ++portals;
    }

    public void describe(char kind, String name) {
        out.begin(Frontend.DESCRIBE).int8(kind).string(name).end();
    }

    /** @param rows 0 for all */
    public void execute(String portal, int rows) {
        out.begin(Frontend.EXECUTE).string(portal).int32(rows).end();
    }

    /** Queues a Close, whose reply is skipped. */
    public void close(char kind, String name) {
        out.begin(Frontend.CLOSE).int8(kind).string(name).end();
    }

    /** Makes the node send what it has answered so far before it goes on with the request. */
    public void requestFlush() {
        out.message(Frontend.FLUSH);
    }

    public void sync() {
        out.message(Frontend.SYNC);
        send(false);
    }

    /** Sends data of a COPY. Now and then it listens too, or a node that has much to say would stop reading. */
    public void copyData(byte[] bytes, int offset, int length) {
        out.message(Frontend.COPY_DATA, bytes, offset, length);
        copiedSincePoll += length;
        if (copiedSincePoll >= POLL_AFTER_BYTES) {
            copiedSincePoll = 0;
            poll();
        }
    }

    public void copyDone() {
        copying = false;
        out.message(Frontend.COPY_DONE);
        out.flush();
        keepAlive.copySent();
    }

    private void send(boolean simpleRequest) {
        simple = simpleRequest;
        queuedOnce = null;
        unsent = false;
        sentAt = System.nanoTime();
        busy = true;
        out.flush();
        keepAlive.requestSent();
    }

    /** Restarts the node's idle timeouts. Any thread may call this. */
    public void keepAlive() {
        try {
            keepAlive.send();
        } catch (IOException e) {
            close();
        }
    }

    /**
     * Waits for the next message of the reply, and gives its type.
     *
     * @throws SqlError if the node failed the request
     */
    public char next() {
        SqlError error = null;
        while (true) {
            char type = in.next();
            if (type == Backend.ERROR) {
                error = failed();
            } else if (type == Backend.READY && !keepAlive.isEchoDue()) {
                keepAlive.requestAnswered();
                inTransaction = in.int8() != 'I';
                busy = false;
                preparedNames.settle(error == null);
                if (error != null) {
                    throw error;
                }
                return type;
            } else if (!absorb(type) && error == null) {
                copying |= type == Backend.COPY_IN;
                return type;
            }
        }
    }

    private SqlError failed() {
        SqlError error = SqlError.read(in);
        if (error.isFatal()) {
            close();
            throw error.severity("ERROR").with(SqlError.HINT, "Node " + node() + " ended the connection.");
        }
        if (!prefixes.isEmpty() && simple) {
            // The node now skips everything, the query included, up to a Sync.
            keepAlive.requestAnswered();
            sync();
        }
        prefixes.clear();
        copying = false;
        return error;
    }

    /** Deals with a message that is no part of the reply, and says whether this was one. */
    private boolean absorb(char type) {
        switch (type) {
            case Backend.NOTICE, Backend.NOTIFICATION -> {
                if (listener != null && !(abandoning && type == Backend.NOTICE)) {
                    listener.accept(in);
                } else if (type == Backend.NOTICE && SqlError.read(in).state().equals(WAITING_NOTICE)) {
                    cancel();
                }
            }
            case Backend.PARAMETER_STATUS -> reported.put(in.string(), in.string());
            case Backend.BACKEND_KEY -> {
                processId = in.int32();
                cancelKey = in.int32();
            }
            case Backend.READY -> keepAlive.echoed();
            case Backend.CLOSE_COMPLETE, Backend.PARSE_COMPLETE -> {}
            default -> {
                if (prefixes.isEmpty()) {
                    return false;
                } else if (type == Backend.DATA_ROW) {
                    prefixes.element().accept(Row.view(in));
                } else if (type == Backend.COMMAND_COMPLETE) {
                    prefixes.remove();
                }
            }
        }
        return true;
    }

    /** Waits a short time for the reply to go on, and says whether it has. */
    public boolean await(int milliseconds) {
        return in.await(socket, milliseconds);
    }

    /** Takes in what the node has sent unasked: notices, notifications, or an error, which is thrown. */
    public void poll() {
        while (in.available() && await(1)) {
            if (in.next() == Backend.ERROR) {
                SqlError error = failed();
                abandon();
                throw error;
            }
            absorb(in.type());
        }
    }

    /** Reads the rest of the reply, and gives its last command tag. */
    public String finish() {
        String tag = "";
        for (char type = next(); type != Backend.READY; type = next()) {
            if (type == Backend.COMMAND_COMPLETE) {
                tag = in.string();
            }
        }
        return tag;
    }

    @Override
    public String lastValue() {
        List<Row> rows = rows();
        return rows.isEmpty() || rows.get(rows.size() - 1).size() == 0
                ? ""
                : String.valueOf(rows.get(rows.size() - 1).text(0));
    }

    /** As {@link #finish}, for a request that only a frozen or cut-off node can be slow to answer. */
    void finishPromptly() {
        awaitPromptly();
        finish();
    }

    @Override
    public void awaitPromptly() {
        if (!await(PROMPT_SECONDS * 1000)) {
            throw lost(new SocketTimeoutException("it did not answer within " + PROMPT_SECONDS + " seconds"));
        }
    }

    /** Reads the rest of the reply, and gives its rows. */
    public List<Row> rows() {
        List<Row> rows = new ArrayList<>();
        for (char type = next(); type != Backend.READY; type = next()) {
            if (type == Backend.DATA_ROW) {
                rows.add(Row.view(in).copy());
            }
        }
        return rows;
    }

    /** Sends one statement whose parameters' types PostgreSQL infers. Its rows come as text. */
    public void request(String sql, Value... values) {
        parse("", sql, NO_TYPES);
        bind("", "", Arrays.asList(values), Formats.TEXT);
        execute("", 0);
        sync();
    }

    public List<Row> select(String sql, Value... values) {
        request(sql, values);
        return rows();
    }

    /** Runs a query that gives one value. */
    public String selectValue(String sql, Value... values) {
        return select(sql, values).get(0).string(0);
    }

    public String selectValue(String sql, List<String> parameters) {
        return selectValue(sql, parameters.stream().map(Value::text).toArray(Value[]::new));
    }

    /** Runs a query that gives one boolean. */
    public boolean test(String sql, Value... values) {
        return select(sql, values).get(0).isTrue(0);
    }

    public String run(String sql) {
        query(sql);
        return finish();
    }

    /** Discards the rest of the reply in flight, if there is one, however it ends. Notifications still pass. */
    public void abandon() {
        abandoning = true;
        try {
            if (unsent && !broken) {
                // If what is queued fails, the node skips everything up to a Sync.
                sync();
            }
            while (isBusy()) {
                if (copying) {
                    copying = false;
                    out.begin(Frontend.COPY_FAIL).string("the statement failed").end();
                    out.flush();
                }
                next();
            }
        } catch (SqlError | ShardwrightException expected) {
            // The caller has its own error to report; the state of the connection says what it needs to know.
        } finally {
            abandoning = false;
        }
    }

    /** Asks the node to stop the statement in flight, and returns once the node has taken the request. */
    public void cancel() {
        try {
            endpoint.cancel(processId, cancelKey);
        } catch (IOException | UncheckedIOException | ShardwrightException e) {
            // The request may still arrive, and would then stop another client's statement.
            close();
        }
    }

    /** Ends the connection, which makes the node roll back its open transaction. Any thread may call this. */
    public void close() {
        broken = true;
        try {
            socket.close();
        } catch (IOException expected) {
            // Nothing more can be done with it.
        }
    }

    /** Ends an idle connection in the way that leaves no complaint in the node's log. */
    void terminate() {
        try {
            if (!broken) {
                out.message(Frontend.TERMINATE);
                out.flush();
            }
        } catch (ShardwrightException expected) {
            // It has ended already.
        }
        close();
    }

    private ShardwrightException lost(IOException cause) {
        close();
        return new ShardwrightException(
                SqlState.CONNECTION_FAILURE,
                "the connection to node " + node() + " was lost: " + cause.getMessage(),
                "Try again once the node is back.",
                cause);
    }
}
