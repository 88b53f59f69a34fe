package io.shardwright.advisor.mongo;

import com.google.common.io.Resources;
import io.shardwright.advisor.file.InputFile;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import org.bson.BsonDocument;

/** The files that were recorded from a real MongoDB. */
public final class Recorded {
    private Recorded() {}

    public static Path path(String name) {
        return Path.of(URI.create(Resources.getResource("mongodb/" + name).toString()));
    }

    public static List<BsonDocument> documents(String name) {
        try (BufferedReader text = InputFile.of(path(name)).text()) {
            return text.lines().map(BsonDocument::parse).toList();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
