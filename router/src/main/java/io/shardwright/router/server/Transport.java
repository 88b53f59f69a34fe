package io.shardwright.router.server;

import java.security.cert.X509Certificate;
import org.jspecify.annotations.Nullable;

/** What carries a {@link Conversation}. The defaults are for a client in the router's own process. */
public interface Transport {
    /** Another client of the same router. */
    @Nullable
    Conversation find(int id);

    default boolean offersTls() {
        return false;
    }

    /** Shakes hands with a client that has been offered TLS, and gives the router's certificate. */
    default X509Certificate startTls() {
        throw new IllegalStateException("TLS was not offered");
    }

    /** Refuses a client that may not even try to log in. */
    default void beforeLogin(boolean encrypted) {}

    /** Refuses a client that has proved who it is, if there is no room for it. */
    default void afterLogin() {}

    /** Ends a wait for the client's next message. Any thread may call this. */
    default void endInput() {}
}
