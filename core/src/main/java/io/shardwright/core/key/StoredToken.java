package io.shardwright.core.key;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.math.BigDecimal;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.UUID;
import java.util.stream.Stream;

/** The stored form of a token: the version, then each value after a slash and a letter, as in {@code 1/i42/tdev-10}. */
final class StoredToken {
    private static final String VERSION = "1";

    private StoredToken() {}

    static String write(Token token) {
        StringBuilder stored = new StringBuilder(VERSION);
        token.values().forEach(value -> stored.append('/').append(write(value)));
        return stored.toString();
    }

    private static String write(KeyValue value) {
        if (value instanceof KeyValue.Int number) {
            return "i" + number.value();
        }
        if (value instanceof KeyValue.Text text) {
            return "t" + URLEncoder.encode(text.value(), UTF_8);
        }
        if (value instanceof KeyValue.Uuid uuid) {
            return "u" + uuid.value();
        }
        if (value instanceof KeyValue.Decimal decimal) {
            return "d" + decimal.value();
        }
        if (value instanceof KeyValue.Special special) {
            return "s" + special.name();
        }
        throw new IllegalArgumentException(value + " cannot be stored");
    }

    static Token read(String stored) {
        String[] parts = stored.split("/", -1);
        try {
            if (!parts[0].equals(VERSION)) {
                throw new IllegalArgumentException("unknown version");
            }
            return Token.of(
                    Arrays.stream(parts).skip(1).map(StoredToken::readValue).toList());
        } catch (IllegalArgumentException | IndexOutOfBoundsException unreadable) {
            throw new ShardwrightException(
                    SqlState.NOT_IN_PREREQUISITE_STATE,
                    "the stored shard boundary \"" + stored + "\" is damaged, or from a newer release",
                    "Use the release of Shardwright that last changed this cluster, or a later one.",
                    unreadable);
        }
    }

    private static KeyValue readValue(String part) {
        String text = part.substring(1);
        return switch (part.charAt(0)) {
            case 'i' -> KeyValue.of(Long.parseLong(text));
            case 't' -> KeyValue.of(URLDecoder.decode(text, UTF_8));
            case 'u' -> KeyValue.of(UUID.fromString(text));
            case 'd' -> KeyValue.of(new BigDecimal(text));
            default ->
                Stream.of(KeyValue.NEGATIVE_INFINITY, KeyValue.INFINITY, KeyValue.NAN, KeyValue.NULL, KeyValue.MAX)
                        .filter(special -> write(special).equals(part))
                        .findFirst()
                        .orElseThrow(() -> new IllegalArgumentException("unknown value " + part));
        };
    }
}
