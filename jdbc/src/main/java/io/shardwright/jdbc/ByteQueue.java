package io.shardwright.jdbc;

import java.util.ArrayDeque;
import java.util.Deque;

/** Bytes, first in and first out. They lie in chunks, so that a long queue frees its memory as it is read. */
final class ByteQueue {
    private static final int CHUNK = 16 * 1024;

    private final Deque<byte[]> chunks = new ArrayDeque<>();
    private int readPosition;
    private int writePosition;
    private long size;

    ByteQueue() {
        chunks.add(new byte[CHUNK]);
    }

    long size() {
        return size;
    }

    boolean isEmpty() {
        return size == 0;
    }

    void add(byte[] bytes, int offset, int length) {
        for (int done = 0; done < length; ) {
            if (writePosition == CHUNK) {
                chunks.addLast(new byte[CHUNK]);
                writePosition = 0;
            }
            int count = Math.min(length - done, CHUNK - writePosition);
            System.arraycopy(bytes, offset + done, chunks.getLast(), writePosition, count);
            writePosition += count;
            size += count;
            done += count;
        }
    }

    /** Moves up to this many bytes into the array, and says how many. */
    int take(byte[] bytes, int offset, int length) {
        int count = (int) Math.min(size, Math.min(length, CHUNK - readPosition));
        System.arraycopy(chunks.getFirst(), readPosition, bytes, offset, count);
        readPosition += count;
        size -= count;
        if (size == 0) {
            clear();
        } else if (readPosition == CHUNK) {
            chunks.removeFirst();
            readPosition = 0;
        }
        return count;
    }

    void clear() {
        while (chunks.size() > 1) {
            chunks.removeFirst();
        }
        readPosition = 0;
        writePosition = 0;
        size = 0;
    }
}
