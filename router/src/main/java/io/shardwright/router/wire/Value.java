package io.shardwright.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

/**
 * A value to bind to a parameter: the first bytes of an array.
 *
 * @param length -1 for NULL
 */
public record Value(boolean binary, byte[] array, int length) {
    private static final Value NULL = new Value(false, new byte[0], -1);

    public static Value of(boolean binary, byte @Nullable [] bytes) {
        return bytes == null ? NULL : new Value(binary, bytes, bytes.length);
    }

    public static Value text(@Nullable String text) {
        return text == null ? NULL : of(false, text.getBytes(UTF_8));
    }
}
