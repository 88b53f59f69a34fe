package io.shardwright.core.key;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Reads PostgreSQL's binary form of key values. */
final class BinaryForm {
    private static final int NUMERIC_HEADER = 8;
    private static final BigInteger NUMERIC_BASE = BigInteger.valueOf(10_000);

    private BinaryForm() {}

    /** Null if the buffer's remaining bytes are not exactly one value. */
    static @Nullable KeyValue read(KeyType type, ByteBuffer bytes) {
        int length = bytes.remaining();
        return switch (type) {
            case INT2 -> length == 2 ? KeyValue.of(bytes.getShort()) : null;
            case INT4, DATE -> length == 4 ? KeyValue.of(bytes.getInt()) : null;
            case INT8, TIMESTAMP, TIMESTAMPTZ -> length == 8 ? KeyValue.of(bytes.getLong()) : null;
            case BOOL -> length == 1 ? KeyValue.of(bytes.get() == 0 ? 0 : 1) : null;
            case UUID -> length == 16 ? KeyValue.of(new UUID(bytes.getLong(), bytes.getLong())) : null;
            case TEXT, VARCHAR, BPCHAR ->
                TextForm.read(type, UTF_8.decode(bytes).toString(), null);
            case NUMERIC -> length >= NUMERIC_HEADER ? numeric(bytes) : null;
        };
    }

    private static @Nullable KeyValue numeric(ByteBuffer bytes) {
        int count = Short.toUnsignedInt(bytes.getShort());
        int weight = bytes.getShort();
        int sign = Short.toUnsignedInt(bytes.getShort());
        int scale = Short.toUnsignedInt(bytes.getShort());
        if (bytes.remaining() != 2 * count) {
            return null;
        }
        BigInteger digits = BigInteger.ZERO;
        while (bytes.hasRemaining()) {
            digits = digits.multiply(NUMERIC_BASE).add(BigInteger.valueOf(bytes.getShort()));
        }
        BigDecimal value = new BigDecimal(digits, 4 * (count - 1 - weight));
        if (value.scale() > scale) {
            value = value.setScale(scale, RoundingMode.DOWN); // the server drops digits that the scale hides
        }
        return switch (sign) {
            case 0x0000 -> KeyValue.of(value);
            case 0x4000 -> KeyValue.of(value.negate());
            case 0xC000 -> KeyValue.NAN;
            case 0xD000 -> KeyValue.INFINITY;
            case 0xF000 -> KeyValue.NEGATIVE_INFINITY;
            default -> null;
        };
    }
}
