package io.shardwright.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;

/** The types of message that a client sends in PostgreSQL's protocol 3.0. */
public final class Frontend {
    public static final int PROTOCOL_3_0 = 3 << 16;
    public static final int CANCEL_REQUEST = 80877102;
    /** In bytes. It also bounds a row of COPY, which may span messages. */
    public static final int LARGEST_MESSAGE =
            (int) Math.min(256 << 20, Runtime.getRuntime().maxMemory() / 16);

    public static final int SSL_REQUEST = 80877103;
    public static final int GSS_REQUEST = 80877104;

    public static final char BIND = 'B';
    public static final char CLOSE = 'C';
    public static final char COPY_DATA = 'd';
    public static final char COPY_DONE = 'c';
    public static final char COPY_FAIL = 'f';
    public static final char DESCRIBE = 'D';
    public static final char EXECUTE = 'E';
    public static final char FLUSH = 'H';
    public static final char FUNCTION_CALL = 'F';
    public static final char PARSE = 'P';
    public static final char PASSWORD = 'p';
    public static final char QUERY = 'Q';
    public static final char SYNC = 'S';
    public static final char TERMINATE = 'X';

    /** What a Describe or a Close names. */
    public static final char STATEMENT = 'S';

    public static final char PORTAL = 'P';

    private Frontend() {}

    public static boolean isOfCopy(char type) {
        return type == COPY_DATA || type == COPY_DONE || type == COPY_FAIL;
    }

    public static void writeBind(
            MessageWriter out, String portal, String statement, List<Value> values, Formats results) {
        long size = portal.getBytes(UTF_8).length + statement.length() + 6L + results.size();
        for (Value value : values) {
            size += 6 + Math.max(0, value.length());
        }
        out.header(BIND, Math.toIntExact(size)).string(portal).string(statement);
        out.int16(values.size());
        for (Value value : values) {
            out.int16(value.binary() ? 1 : 0);
        }
        out.int16(values.size());
        for (Value value : values) {
            out.int32(value.length()).stream(value.array(), 0, Math.max(0, value.length()));
        }
        results.write(out);
    }
}
