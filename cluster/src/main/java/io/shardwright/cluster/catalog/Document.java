package io.shardwright.cluster.catalog;

import io.shardwright.cluster.catalog.Catalog.Entry;
import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.core.text.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Optional;
import java.util.UUID;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * Bytes of any length that are replaced as a whole, though an entry holds only about 1 MB. The content is compressed and
 * written as parts under a fresh name; setting the small head, which names the parts, is the atomic step.
 */
record Document(Catalog entries) {
    private static final int FORMAT = 1;
    private static final String HEAD = "/state";
    private static final String PARTS = "/state-parts";
    private static final int PART_BYTES = 512 * 1024;

    /** Revisions count from 1; 0 stands for no document. */
    record Stored(long revision, byte[] content) {}

    /** @param name the revision, an underscore, and something unique */
    record Head(int version, String name, int parts) {}

    long revision() throws Exception {
        return revision(entries.get(HEAD));
    }

    Optional<Stored> read() throws Exception {
        for (Optional<Entry> entry = entries.get(HEAD); entry.isPresent(); entry = entries.get(HEAD)) {
            Optional<byte[]> content = content(head(entry.get()));
            if (content.isPresent()) {
                return Optional.of(new Stored(revision(entry), content.get()));
            }
            boolean replacedMeanwhile = revision() != revision(entry);
            if (!replacedMeanwhile) {
                throw new IOException("an entry under " + PARTS + " is missing");
            }
        }
        return Optional.empty();
    }

    boolean compareAndSet(long expected, Stored next) throws Exception {
        Optional<Entry> before = entries.get(HEAD);
        if (revision(before) != expected) {
            return false;
        }
        ByteArrayOutputStream buffer = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(buffer)) {
            out.write(next.content());
        }
        byte[] packed = buffer.toByteArray();
        Head head = new Head(FORMAT, next.revision() + "_" + UUID.randomUUID(), (packed.length - 1) / PART_BYTES + 1);
        for (int i = 0; i < head.parts(); i++) {
            entries.put(
                    partKey(head, i),
                    Arrays.copyOfRange(packed, i * PART_BYTES, Math.min(packed.length, (i + 1) * PART_BYTES)));
        }
        if (!entries.putIf(HEAD, before, Json.MAPPER.writeValueAsBytes(head))) {
            return false;
        }
        removePartsBefore(next.revision());
        return true;
    }

    /** Also removes what writers left that crashed or lost a race. */
    private void removePartsBefore(long revision) throws Exception {
        for (String part : entries.children(PARTS)) {
            if (revisionIn(part) < revision) {
                entries.delete(PARTS + "/" + part);
            }
        }
    }

    private static long revision(Optional<Entry> head) throws IOException {
        return head.isEmpty() ? 0 : revisionIn(head(head.get()).name());
    }

    private static long revisionIn(String name) {
        return Long.parseLong(name.substring(0, name.indexOf('_')));
    }

    private static Head head(Entry entry) throws IOException {
        FormatVersions.require(
                "The catalog",
                Json.MAPPER.readTree(entry.content()).path("version").asInt(),
                FORMAT);
        return Json.MAPPER.readValue(entry.content(), Head.class);
    }

    /** Empty if a part is gone. */
    private Optional<byte[]> content(Head head) throws Exception {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        for (int i = 0; i < head.parts(); i++) {
            Optional<Entry> part = entries.get(partKey(head, i));
            if (part.isEmpty()) {
                return Optional.empty();
            }
            packed.writeBytes(part.get().content());
        }
        try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray()))) {
            return Optional.of(in.readAllBytes());
        }
    }

    private String partKey(Head head, int index) {
        return PARTS + "/" + head.name() + "_" + index;
    }
}
