package io.shardwright.core.key;

import static java.lang.Integer.rotateLeft;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The hash that places rows: {@code hash_array_extended(ARRAY[value], 0)} on a little-endian server whose encoding is
 * UTF-8. Rows on disk depend on it, so it can never change.
 *
 * <p>The array's hash is 31 plus that of its element, or plus nothing for NULL. Elements are hashed by Bob Jenkins's
 * lookup3, of whose three words PostgreSQL keeps two.
 */
public final class PostgresHash {
    private static final long ARRAY_OF_ONE = 31;

    private int a;
    private int b;
    private int c;

    private PostgresHash(int length) {
        a = 0x9e3779b9 + length + 3_923_095;
        b = a;
        c = a;
    }

    public static long of(KeyValue value) {
        return ARRAY_OF_ONE + element(value);
    }

    /** The same hash as a SQL expression, which can be indexed. */
    public static String sql(String expression) {
        return "pg_catalog.hash_array_extended(ARRAY[" + expression + "], 0)";
    }

    private static long element(KeyValue value) {
        if (value instanceof KeyValue.Int number) {
            return integer(number.value());
        }
        if (value instanceof KeyValue.Text text) {
            return bytes(text.value().getBytes(UTF_8));
        }
        if (value instanceof KeyValue.Uuid uuid) {
            return bytes(ByteBuffer.allocate(16)
                    .putLong(uuid.value().getMostSignificantBits())
                    .putLong(uuid.value().getLeastSignificantBits())
                    .array());
        }
        if (value instanceof KeyValue.Decimal decimal) {
            return decimal(decimal.value());
        }
        if (value instanceof KeyValue.Special) {
            return 0;
        }
        throw new IllegalArgumentException("PostgreSQL has no hash for " + value);
    }

    /** The high word is folded in so that a value has one hash in every width of integer. */
    private static long integer(long value) {
        int high = (int) (value >>> 32);
        PostgresHash state = new PostgresHash(Integer.BYTES);
        state.a += (int) value ^ (value >= 0 ? high : ~high);
        return state.finish();
    }

    /** The digits in base 10,000 without zeros at either end, then the weight of the first. The sign is not hashed. */
    private static long decimal(BigDecimal value) {
        if (value.signum() == 0) {
            return -1;
        }
        int padding = Math.floorMod(-value.scale(), 4);
        String decimal = value.unscaledValue().abs() + "0".repeat(padding);
        int count = (decimal.length() + 3) / 4;
        ByteBuffer digits = ByteBuffer.allocate(2 * count).order(ByteOrder.LITTLE_ENDIAN);
        for (int end = decimal.length() - 4 * (count - 1); end <= decimal.length(); end += 4) {
            digits.putShort((short) Integer.parseInt(decimal, Math.max(0, end - 4), end, 10));
        }
        int weight = count - 1 - (value.scale() + padding) / 4;
        return bytes(digits.array()) ^ weight;
    }

    private static long bytes(byte[] bytes) {
        PostgresHash state = new PostgresHash(bytes.length);
        int position = 0;
        for (; bytes.length - position >= 12; position += 12) {
            state.a += word(bytes, position);
            state.b += word(bytes, position + 4);
            state.c += word(bytes, position + 8);
            state.mix();
        }
        state.a += word(bytes, position);
        state.b += word(bytes, position + 4);
        state.c += word(bytes, position + 8) << 8; // the lowest byte of the last word stays unused
        return state.finish();
    }

    /** Four bytes, little-endian, with zeros past the end. */
    private static int word(byte[] bytes, int start) {
        int word = 0;
        for (int index = Math.min(start + 4, bytes.length) - 1; index >= start; index--) {
            word = (word << 8) | Byte.toUnsignedInt(bytes[index]);
        }
        return word;
    }

    private void mix() {
        mix(4, 6, 8);
        mix(16, 19, 4);
    }

    private void mix(int first, int second, int third) {
        a = (a - c) ^ rotateLeft(c, first);
        c += b;
        b = (b - a) ^ rotateLeft(a, second);
        a += c;
        c = (c - b) ^ rotateLeft(b, third);
        b += a;
    }

    private long finish() {
        c = (c ^ b) - rotateLeft(b, 14);
        a = (a ^ c) - rotateLeft(c, 11);
        b = (b ^ a) - rotateLeft(a, 25);
        c = (c ^ b) - rotateLeft(b, 16);
        a = (a ^ c) - rotateLeft(c, 4);
        b = (b ^ a) - rotateLeft(a, 14);
        c = (c ^ b) - rotateLeft(b, 24);
        return ((long) b << 32) | Integer.toUnsignedLong(c);
    }
}
