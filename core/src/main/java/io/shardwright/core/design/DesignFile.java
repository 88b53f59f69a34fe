package io.shardwright.core.design;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.ByteStreams;
import com.google.common.io.CharStreams;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.text.Json;
import java.io.IOException;
import java.io.Reader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * Reads and writes designs, as docs/reference/design-file.md describes them. An error names the place in the file and the fix.
 * Names keep the letter case in which they are written; {@link Design#spelledAs} matches them to a database.
 */
public final class DesignFile {
    /** The newest format, and the one that is written. */
    static final int VERSION = 1;

    private DesignFile() {}

    public static Design read(Path file) {
        try (Reader text =
                new UnicodeReader(ByteStreams.limit(Files.newInputStream(file), 4L * YamlTree.MOST_CHARACTERS))) {
            return parse(CharStreams.toString(text));
        } catch (CharacterCodingException notUnicode) {
            throw ShardwrightException.badInput(file + " is not text in UTF-8", "Save it as UTF-8.");
        } catch (ShardwrightException problem) {
            throw new ShardwrightException(
                    problem.state(),
                    file + ": " + problem.getMessage(),
                    problem.remedy().orElse(null),
                    problem);
        } catch (IOException unreadable) {
            throw new ShardwrightException(
                    SqlState.IO_ERROR,
                    unreadable instanceof NoSuchFileException
                            ? "there is no file " + file
                            : "cannot read " + file + ": " + unreadable,
                    "Give the path of a design file, such as shardwright advise --out writes.",
                    unreadable);
        }
    }

    /** Reads YAML or JSON. */
    public static Design parse(String text) {
        Section file = new Section("", YamlTree.read(text));
        if (file.isAbsent()) {
            throw file.error(
                    "the design is empty",
                    "Write one with shardwright advise --out, or see docs/reference/design-file.md.");
        }
        return DesignReader.read(file);
    }

    /** The design as YAML, which {@link #parse} reads back as an equal design. */
    public static String write(Design design) {
        return DesignWriter.yaml(design);
    }

    /** The design as JSON, in the shape of its file. */
    public static JsonNode toJson(Design design) {
        return Json.MAPPER.valueToTree(DesignWriter.tree(design));
    }
}
