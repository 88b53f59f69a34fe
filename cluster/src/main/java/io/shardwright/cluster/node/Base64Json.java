package io.shardwright.cluster.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.type.TypeReference;
import io.shardwright.core.text.Json;
import java.util.Base64;

/** JSON to and from the nodes' functions. In base 64 it passes a client's connection whatever that one's encoding is. */
public final class Base64Json {
    private Base64Json() {}

    public static <T> T decode(String base64, TypeReference<T> type) {
        return Json.read(new String(Base64.getMimeDecoder().decode(base64), UTF_8), type);
    }

    public static String encode(Object value) {
        return Base64.getEncoder().encodeToString(Json.write(value).getBytes(UTF_8));
    }
}
