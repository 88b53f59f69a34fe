package io.shardwright.sql.prune;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads arrays of one dimension in PostgreSQL's text and binary forms. Any other, and a very long one, gives null. */
final class ArrayValues {
    /** A quoted element or a bare one without escapes, then what ends it. */
    private static final Pattern ELEMENT = Pattern.compile(
            "\\G *+(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|([^\"\\\\{},\\s]++(?: ++[^\"\\\\{},\\s]++)*+)) *+(?:,|\\}\\z)",
            Pattern.DOTALL);

    private static final Pattern ESCAPE = Pattern.compile("\\\\(.)", Pattern.DOTALL);
    /** So many values are on every node anyway, and would take much memory to tell. */
    private static final int MOST_ELEMENTS = 20_000;

    private static final int BINARY_HEADER = 12;
    private static final int BINARY_DIMENSION = 8;

    private ArrayValues() {}

    static @Nullable KeyType elementType(int arrayOid) {
        return switch (arrayOid) {
            case 1000 -> KeyType.BOOL;
            case 1005 -> KeyType.INT2;
            case 1007 -> KeyType.INT4;
            case 1009 -> KeyType.TEXT;
            case 1014 -> KeyType.BPCHAR;
            case 1015 -> KeyType.VARCHAR;
            case 1016 -> KeyType.INT8;
            case 1115 -> KeyType.TIMESTAMP;
            case 1182 -> KeyType.DATE;
            case 1185 -> KeyType.TIMESTAMPTZ;
            case 1231 -> KeyType.NUMERIC;
            case 2951 -> KeyType.UUID;
            default -> null;
        };
    }

    static @Nullable List<Constant> parse(String text) {
        if (text.equals("{}")) {
            return List.of();
        } else if (!text.startsWith("{") || !text.endsWith("}")) {
            return null;
        }
        List<Constant> elements = new ArrayList<>();
        Matcher matcher = ELEMENT.matcher(text.substring(1));
        while (elements.size() < MOST_ELEMENTS && matcher.find()) {
            String bare = matcher.group(2);
            if (bare == null) {
                elements.add(Constant.untyped(ESCAPE.matcher(matcher.group(1)).replaceAll("$1")));
            } else {
                elements.add(bare.equalsIgnoreCase("null") ? Constant.NULL : Constant.untyped(bare));
            }
            if (matcher.end() == text.length() - 1) {
                return elements;
            }
        }
        return null;
    }

    static @Nullable List<Constant> decode(KeyType type, byte[] bytes) {
        ByteBuffer buffer = ByteBuffer.wrap(bytes);
        if (bytes.length == BINARY_HEADER && buffer.getInt(0) == 0) {
            return List.of();
        } else if (bytes.length < BINARY_HEADER + BINARY_DIMENSION || buffer.getInt(0) != 1) {
            return null;
        }
        buffer.position(BINARY_HEADER + BINARY_DIMENSION);
        List<Constant> elements = new ArrayList<>();
        while (buffer.remaining() >= Integer.BYTES) {
            int length = buffer.getInt();
            if (elements.size() == MOST_ELEMENTS) {
                return null;
            } else if (length < 0) {
                elements.add(Constant.NULL);
                continue;
            }
            Optional<KeyValue> value =
                    length > buffer.remaining() ? Optional.empty() : type.decode(bytes, buffer.position(), length);
            if (value.isEmpty()) {
                return null;
            }
            elements.add(new Constant(type, value.get()));
            buffer.position(buffer.position() + length);
        }
        return elements;
    }
}
