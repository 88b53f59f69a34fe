package io.shardwright.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds protocol messages in a buffer, which is sent when it is full or flushed. A slow peer blocks the writer. */
public final class MessageWriter {
    /** The JDK keeps, for each thread, native memory of the size of its largest read or write on a channel. */
    static final int LARGEST_TRANSFER = 128 * 1024;

    private static final int BUFFER = 4 * 1024;
    private static final int FULL = 64 * 1024;

    private final OutputStream output;
    private final Function<IOException, RuntimeException> failure;
    private ByteBuffer buffer = ByteBuffer.allocate(BUFFER);
    private int lengthPosition;

    /** @param failure says what a broken stream means to the caller */
    public MessageWriter(OutputStream output, Function<IOException, RuntimeException> failure) {
        this.output = output;
        this.failure = failure;
    }

    /** Starts a message, which {@link #end} completes. */
    public MessageWriter begin(char type) {
        return int8(type).beginUntyped();
    }

    public MessageWriter beginUntyped() {
        lengthPosition = buffer.position();
        return int32(0);
    }

    public void end() {
        buffer.putInt(lengthPosition, buffer.position() - lengthPosition);
        flushIfFull();
    }

    /** A whole message without a body. */
    public void message(char type) {
        begin(type).end();
    }

    /** A whole message with this body. */
    public void message(char type, byte[] body, int offset, int length) {
        header(type, length).stream(body, offset, length);
    }

    /** The reader's current message, as it came. */
    public void relay(MessageReader reader) {
        message(reader.type(), reader.array(), reader.offset(), reader.length());
    }

    /** Starts a message whose size is known, so that its body may be {@linkplain #stream streamed}. It has no end. */
    public MessageWriter header(char type, int bodyLength) {
        return int8(type).int32(bodyLength + 4);
    }

    /** Bytes of a message that began with {@link #header}. A long run is sent without being copied. */
    MessageWriter stream(byte[] bytes, int offset, int length) {
        if (length < FULL) {
            bytes(bytes, offset, length).flushIfFull();
        } else {
            flush();
            send(bytes, offset, length);
        }
        return this;
    }

    public MessageWriter int8(int value) {
        room(1).put((byte) value);
        return this;
    }

    public MessageWriter int16(int value) {
        room(2).putShort((short) value);
        return this;
    }

    public MessageWriter int32(int value) {
        room(4).putInt(value);
        return this;
    }

    /** A count, then the values. */
    public MessageWriter int32s(int[] values) {
        int16(values.length);
        for (int value : values) {
            int32(value);
        }
        return this;
    }

    /** A string and a zero byte. */
    public MessageWriter string(String value) {
        byte[] bytes = value.getBytes(UTF_8);
        room(bytes.length + 1).put(bytes).put((byte) 0);
        return this;
    }

    public MessageWriter text(String value) {
        byte[] bytes = value.getBytes(UTF_8);
        return bytes(bytes, 0, bytes.length);
    }

    /** A length and the bytes; the length -1 for null. */
    public MessageWriter value(byte @Nullable [] value) {
        return value == null ? int32(-1) : int32(value.length).bytes(value, 0, value.length);
    }

    public MessageWriter bytes(byte[] bytes, int offset, int length) {
        room(length).put(bytes, offset, length);
        return this;
    }

    public void flush() {
        int length = buffer.position();
        if (length > 0) {
            byte[] bytes = buffer.array();
            buffer = buffer.capacity() > 4 * FULL ? ByteBuffer.allocate(BUFFER) : buffer.clear();
            send(bytes, 0, length);
        }
    }

    private void flushIfFull() {
        if (buffer.position() >= FULL) {
            flush();
        }
    }

    private void send(byte[] bytes, int offset, int length) {
        try {
            for (int sent = 0; sent < length; sent += LARGEST_TRANSFER) {
                output.write(bytes, offset + sent, Math.min(length - sent, LARGEST_TRANSFER));
            }
        } catch (IOException e) {
            throw failure.apply(e);
        }
    }

    private ByteBuffer room(int bytes) {
        if (buffer.remaining() < bytes) {
            int capacity = Math.max(2 * buffer.capacity(), buffer.position() + bytes + BUFFER);
            buffer = ByteBuffer.allocate(capacity).put(buffer.flip());
        }
        return buffer;
    }
}
