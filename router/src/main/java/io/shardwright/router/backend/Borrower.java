package io.shardwright.router.backend;

/** A client, as a pool needs to know it. */
public interface Borrower {
    /** Whether nothing that others have left on a connection for good could show. The borrower's own thread asks. */
    boolean accepts(BackendState state);
}
