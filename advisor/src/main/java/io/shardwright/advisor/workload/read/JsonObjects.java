package io.shardwright.advisor.workload.read;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.function.ObjIntConsumer;

/**
 * Cuts text into its outermost JSON objects, so that one damaged object does not spoil the rest. What lies between
 * them is passed over: the brackets and commas of a list, a log collector's prefixes, and {@code //} comments.
 */
final class JsonObjects {
    /** Twice what MongoDB allows in a document. */
    static final int DEEPEST_NESTING = 200;

    private static final int LONGEST_OBJECT = 1 << 25;

    private final ObjIntConsumer<String> consumer;
    private final StringBuilder object = new StringBuilder();
    private int depth;
    private boolean tooLarge;
    private int firstLine;

    private JsonObjects(ObjIntConsumer<String> consumer) {
        this.consumer = consumer;
    }

    /**
     * @param oneToALine whether an object that is still open at the end of its line is damaged
     * @param consumer takes each object's text and first line; the text is empty if it is too long or too deep
     */
    static void read(BufferedReader text, boolean oneToALine, ObjIntConsumer<String> consumer) throws IOException {
        JsonObjects objects = new JsonObjects(consumer);
        int number = 0;
        for (String line = text.readLine(); line != null; line = text.readLine()) {
            objects.scan(line, ++number);
            if (oneToALine) {
                objects.emit();
            }
        }
        objects.emit();
    }

    private void scan(String line, int number) {
        int start = 0;
        int end = line.length();
        char quote = 0;
        for (int index = 0; index < end; index++) {
            char next = line.charAt(index);
            if (quote != 0) {
                index += next == '\\' ? 1 : 0;
                quote = next == quote ? 0 : quote;
            } else if (next == '/' && line.startsWith("//", index)) {
                end = index;
            } else if (depth == 0) {
                if (next == '{') {
                    start = index;
                    firstLine = number;
                    depth = 1;
                }
            } else if (next == '"' || next == '\'') {
                quote = next;
            } else if (next == '{' || next == '[') {
                tooLarge |= ++depth > DEEPEST_NESTING;
            } else if ((next == '}' || next == ']') && --depth == 0) {
                append(line, start, index + 1);
                emit();
            }
        }
        if (depth > 0) {
            append(line, start, end);
        }
    }

    private void append(String line, int start, int end) {
        tooLarge |= object.length() + end - start > LONGEST_OBJECT;
        if (!tooLarge) {
            object.append(line, start, end).append('\n');
        }
    }

    private void emit() {
        if (tooLarge || !object.isEmpty()) {
            consumer.accept(tooLarge ? "" : object.toString(), firstLine);
        }
        object.setLength(0);
        depth = 0;
        tooLarge = false;
    }
}
