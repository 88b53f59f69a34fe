package io.shardwright.router.wire;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Streams whose one-byte methods follow from those for arrays. */
public final class Streams {
    private Streams() {}

    public abstract static class Input extends InputStream {
        @Override
        public abstract int read(byte[] bytes, int offset, int length) throws IOException;

        @Override
        public final int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }
    }

    public abstract static class Output extends OutputStream {
        @Override
        public abstract void write(byte[] bytes, int offset, int length) throws IOException;

        @Override
        public final void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }
    }
}
