package io.shardwright.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Function;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** Reads protocol messages one at a time. A message's bytes stay in this reader's buffer until the next is read. */
public final class MessageReader {
    private static final int BUFFER = 16 * 1024;
    private static final int LARGEST_KEPT_BUFFER = 256 * 1024;

    private static final Duration PATIENCE = Duration.ofSeconds(15);
    private static final long NANOS_PER_BYTE = 1_000;

    private final InputStream input;
    private final Function<IOException, RuntimeException> failure;
    private int limit;
    private IntConsumer large = bytes -> {};

    private byte[] buffer = new byte[BUFFER];
    private ByteBuffer view = ByteBuffer.wrap(buffer);
    private int filled;
    private int start;
    private int position;
    private int end;
    private char type;
    private @Nullable ShardwrightException refusal;
    private volatile long deadline;

    /**
     * @param limit the size of the largest message
     * @param failure says what a broken stream means to the caller
     */
    public MessageReader(InputStream input, int limit, Function<IOException, RuntimeException> failure) {
        this.input = input;
        this.limit = limit;
        this.failure = failure;
    }

    /** @param large is told the size of a large message before there is room for it; what it throws is thrown again by each read of that message's body */
    public void limit(int bytes, IntConsumer large) {
        limit = bytes;
        this.large = large;
    }

    /** Waits for the next message, and gives its type. */
    public char next() {
        require(5);
        type = (char) (buffer[end] & 0xff);
        frame(1);
        return type;
    }

    /** Waits for a connection's first message, which has no type. */
    public void nextUntyped() {
        require(4);
        frame(0);
    }

    private void frame(int typeBytes) {
        int length = view.getInt(end + typeBytes);
        if (length < 4) {
            throw failure.apply(new IOException("a message has an invalid length"));
        }
        if (length > limit) {
            throw failure.apply(
                    new IOException("a message of " + length + " bytes is over the limit of " + limit + " bytes"));
        }
        refusal = null;
        if (length <= BUFFER) {
            require(typeBytes + length);
        } else if (!requireLarge(typeBytes + length)) {
            start = end;
            position = end;
            return;
        }
        start = end + typeBytes + 4;
        position = start;
        end += typeBytes + length;
    }

    /** Says whether the message is in the buffer. One that there is no room for is passed over. */
    private boolean requireLarge(int bytes) {
        try {
            large.accept(bytes);
        } catch (ShardwrightException e) {
            refusal = e;
            for (int left = bytes; left > 0; ) {
                require(1);
                int passed = Math.min(left, filled - end);
                end += passed;
                left -= passed;
            }
            return false;
        }
        deadline = System.nanoTime() + PATIENCE.toNanos() + NANOS_PER_BYTE * bytes;
        require(bytes);
        deadline = 0;
        return true;
    }

    /** Whether a large message is taking so long that its room should go to others. Any thread may ask. */
    public boolean isOverdue() {
        long due = deadline;
        return due != 0 && System.nanoTime() - due > 0;
    }

    private void checkKept() {
        if (refusal != null) {
            throw refusal;
        }
    }

    private void require(int bytes) {
        try {
            while (filled - end < bytes) {
                fill(bytes);
            }
        } catch (IOException e) {
            throw failure.apply(e);
        }
    }

    /** Reads once. The buffer grows only as bytes arrive, so that announcing a huge message costs nothing. */
    private void fill(int wanted) throws IOException {
        int unread = filled - end;
        if (unread == 0 || filled == buffer.length) {
            byte[] target = buffer;
            if (unread == buffer.length) {
                target = new byte[(int) Math.min(wanted, 2L * buffer.length)];
            } else if (unread == 0 && buffer.length > LARGEST_KEPT_BUFFER) {
                target = new byte[BUFFER];
            }
            System.arraycopy(buffer, end, target, 0, unread);
            if (target != buffer) {
                buffer = target;
                view = ByteBuffer.wrap(target);
            }
            filled = unread;
            start = 0;
            position = 0;
            end = 0;
        }
        int count = input.read(buffer, filled, Math.min(buffer.length - filled, MessageWriter.LARGEST_TRANSFER));
        if (count < 0) {
            throw new EOFException(
                    isOverdue() ? "a large message did not arrive in time" : "the connection was closed");
        }
        filled += count;
    }

    /** Whether bytes of another message are in the buffer. */
    public boolean buffered() {
        return filled > end;
    }

    /** Waits a short time for another message to begin, and says whether one has. It ends the current message. */
    public boolean await(Socket socket, int milliseconds) {
        if (buffered()) {
            return true;
        }
        try {
            socket.setSoTimeout(milliseconds);
            try {
                fill(1);
                return true;
            } catch (SocketTimeoutException e) {
                return false;
            } finally {
                socket.setSoTimeout(0);
            }
        } catch (IOException e) {
            throw failure.apply(e);
        }
    }

    /** Whether another message has begun to arrive. */
    public boolean available() {
        try {
            return buffered() || input.available() > 0;
        } catch (IOException e) {
            throw failure.apply(e);
        }
    }

    public char type() {
        return type;
    }

    /** The buffer that holds the message's body, from {@link #offset} for {@link #length} bytes. */
    public byte[] array() {
        checkKept();
        return buffer;
    }

    public int offset() {
        return start;
    }

    public int length() {
        checkKept();
        return end - start;
    }

    public int int8() {
        return buffer[take(1)] & 0xff;
    }

    /** An unsigned 16-bit integer. */
    public int int16() {
        return view.getChar(take(2));
    }

    public int int32() {
        return view.getInt(take(4));
    }

    /** A count, then that many 32-bit integers. */
    public int[] int32s() {
        int[] values = new int[int16()];
        Arrays.setAll(values, i -> int32());
        return values;
    }

    /** A string that ends in a zero byte. */
    public String string() {
        int zero = position;
        boolean ascii = true;
        while (zero < end && buffer[zero] != 0) {
            ascii &= buffer[zero++] > 0;
        }
        int length = zero - position;
        int from = take(length + 1);
        if (!ascii && !Utf8.isWellFormed(buffer, from, length)) {
            throw new ShardwrightException(
                    SqlState.CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\"");
        }
        return length == 0 ? "" : new String(buffer, from, length, UTF_8);
    }

    /** A length, then that many bytes; null for the length -1. */
    public byte @Nullable [] value() {
        int length = int32();
        return length == -1 ? null : bytes(length);
    }

    public byte[] rest() {
        return bytes(end - position);
    }

    private byte[] bytes(int length) {
        int from = take(length);
        return Arrays.copyOfRange(buffer, from, from + length);
    }

    private int take(int bytes) {
        checkKept();
        if (bytes < 0 || bytes > end - position) {
            throw new ShardwrightException(SqlState.PROTOCOL_VIOLATION, "insufficient data left in message");
        }
        position += bytes;
        return position - bytes;
    }
}
