package io.shardwright.cluster.metadata;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;

/** JSON to and from the nodes. In base 64 it passes a client's connection whatever that one's encoding is. */
public final class IndexJson {
    private static final ObjectMapper JSON = new ObjectMapper();

    private IndexJson() {}

    static <T> T read(String json, TypeReference<T> type) {
        try {
            return JSON.readValue(json, type);
        } catch (JsonProcessingException malformed) {
            throw new UncheckedIOException(malformed);
        }
    }

    static String write(Object value) {
        try {
            return JSON.writeValueAsString(value);
        } catch (JsonProcessingException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }

    public static <T> T decode(String base64, TypeReference<T> type) {
        try {
            return JSON.readValue(Base64.getMimeDecoder().decode(base64), type);
        } catch (IOException malformed) {
            throw new UncheckedIOException(malformed);
        }
    }

    public static String encode(Object value) {
        try {
            return Base64.getEncoder().encodeToString(JSON.writeValueAsBytes(value));
        } catch (JsonProcessingException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }
}
