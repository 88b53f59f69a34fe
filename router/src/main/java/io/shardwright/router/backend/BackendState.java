package io.shardwright.router.backend;

import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What clients have left on a node connection, which the next client must not see. */
public final class BackendState {
    /** The client that used the connection last. */
    public @Nullable Object client;

    /** The settings that differ from those at login; null if they are not known. */
    public @Nullable Map<String, String> settings = Map.of();

    /** The custom settings that are defined, which nothing undoes. */
    public final Set<String> defined = new HashSet<>();

    /** Stands for the only client that may use the connection, if it may have state that nothing resets. */
    public @Nullable Object reservation;

    /** Whether that client may have custom settings here that the router does not know of. */
    public boolean unlisted;

    /** How long the node lets the connection idle; zero for ever. */
    public Duration idleLimit = Duration.ZERO;

    /** Whether currval and lastval may have an answer. */
    public boolean sequences;

    /** What the node's guard said when the connection became quiet, which holds while it is; null if it is not. */
    public @Nullable OwnershipState quiet;

    /** The latest change of names' meanings when the connection was marked as this router's; -1 if it is not marked. */
    public long rerouting = -1;

    BackendState() {}
}
