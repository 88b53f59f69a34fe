package io.shardwright.advisor.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Streams;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** A user's file, which may be gzipped whatever its name. Its text is UTF-8. */
public record InputFile(Path path, boolean gzipped) {
    private static final int BUFFER_BYTES = 1 << 16;
    private static final int HEAD_BYTES = 1 << 18;
    private static final char BYTE_ORDER_MARK = '\uFEFF';

    public static InputFile of(Path path) {
        if (!Files.isRegularFile(path)) {
            throw Files.exists(path)
                    ? ShardwrightException.badInput(path + " is not a regular file", "Save it to a file first.")
                    : ShardwrightException.badInput("there is no file " + path, "Check the path.");
        }
        try (InputStream bytes = Files.newInputStream(path)) {
            return new InputFile(path, bytes.read() == 0x1f && bytes.read() == 0x8b);
        } catch (IOException failure) {
            throw unreadable(path, failure);
        }
    }

    /** The file itself, or a folder's files at every depth by name, without hidden ones. */
    public static List<InputFile> under(Path path) {
        if (!Files.isDirectory(path)) {
            return List.of(of(path));
        }
        try (Stream<Path> files = Files.walk(path.resolve("."))) {
            return files.map(Path::normalize)
                    .filter(file -> Files.isRegularFile(file)
                            && !isHidden(path.normalize().relativize(file)))
                    .sorted()
                    .map(InputFile::of)
                    .toList();
        } catch (IOException failure) {
            throw unreadable(path, failure);
        }
    }

    private static boolean isHidden(Path relative) {
        return Streams.stream(relative)
                .map(Path::toString)
                .anyMatch(part -> part.startsWith(".") || part.equals("__MACOSX"));
    }

    /** The file's name without {@code .gz}. */
    public String name() {
        return path.getFileName().toString().replaceFirst("(?i)\\.gz$", "");
    }

    /** Its bytes, uncompressed. */
    public InputStream open() throws IOException {
        InputStream bytes = Files.newInputStream(path);
        return new BufferedInputStream(gzipped ? new GZIPInputStream(bytes, BUFFER_BYTES) : bytes, BUFFER_BYTES);
    }

    /** Its text, without a byte order mark. */
    public BufferedReader text() throws IOException {
        BufferedReader text = new BufferedReader(new InputStreamReader(open(), UTF_8), BUFFER_BYTES);
        text.mark(1);
        if (text.read() != BYTE_ORDER_MARK) {
            text.reset();
        }
        return text;
    }

    public boolean startsWith(byte[] magic) {
        return Arrays.equals(firstBytes(magic.length), magic);
    }

    /** The first whole lines, enough to recognise a format by. A NUL among them means that it is not UTF-8 text. */
    public String head() {
        byte[] start = firstBytes(HEAD_BYTES);
        String head = new String(start, UTF_8);
        int end = start.length == HEAD_BYTES && head.contains("\n") ? head.lastIndexOf('\n') : head.length();
        return head.substring(head.indexOf(BYTE_ORDER_MARK) == 0 ? 1 : 0, end);
    }

    private byte[] firstBytes(int count) {
        try (InputStream bytes = open()) {
            return bytes.readNBytes(count);
        } catch (IOException failure) {
            throw unreadable(failure);
        }
    }

    public ShardwrightException unreadable(IOException failure) {
        return unreadable(path, failure);
    }

    private static ShardwrightException unreadable(Path path, IOException failure) {
        if (failure instanceof EOFException) {
            return new ShardwrightException(
                    SqlState.IO_ERROR, path + " is cut short", "Copy or export it again.", failure);
        }
        String cause = failure instanceof AccessDeniedException ? "permission denied" : failure.getMessage();
        return new ShardwrightException(SqlState.IO_ERROR, "cannot read " + path + ": " + cause, null, failure);
    }

    @Override
    public String toString() {
        return path.toString();
    }
}
