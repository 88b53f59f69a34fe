package io.shardwright.cluster.load;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.core.text.Json;
import java.io.UncheckedIOException;

/** Reads the JSON in the {@link HomeTables}. Each row has a column with the version of its format. */
public final class StoredJson {
    public static final int FORMAT = 1;

    private StoredJson() {}

    public static <T> T read(String subject, int format, String json, Class<T> type) {
        FormatVersions.require(subject, format, FORMAT);
        try {
            return Json.MAPPER
                    .readerFor(type)
                    .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                    .readValue(json);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }
}
