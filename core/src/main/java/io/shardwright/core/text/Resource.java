package io.shardwright.core.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;

/** The text files that are packed with the classes. */
public final class Resource {
    private Resource() {}

    /** @param name relative to the class's package, unless it starts with a slash */
    public static String text(Class<?> beside, String name) {
        try {
            return Resources.toString(Resources.getResource(beside, name), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
