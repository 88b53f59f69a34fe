package io.shardwright.cluster.node;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.core.text.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;

/** JSON to and from the nodes' functions. In base 64 it passes a client's connection whatever that one's encoding is. */
public final class Base64Json {
    private Base64Json() {}

    public static <T> T decode(String base64, TypeReference<T> type) {
        try {
            return Json.MAPPER.readValue(Base64.getMimeDecoder().decode(base64), type);
        } catch (IOException malformed) {
            throw new UncheckedIOException(malformed);
        }
    }

    public static String encode(Object value) {
        try {
            return Base64.getEncoder().encodeToString(Json.MAPPER.writeValueAsBytes(value));
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }
}
