package io.shardwright.router.wire;

/** The client can be told nothing more. It is thrown by the reader and writer that a session is given. */
public final class ClientGone extends RuntimeException {
    public ClientGone(Exception cause) {
        super(cause.getMessage(), cause, false, false);
    }
}
