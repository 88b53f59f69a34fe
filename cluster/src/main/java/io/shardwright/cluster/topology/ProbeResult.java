package io.shardwright.cluster.topology;

import io.shardwright.cluster.node.NodeAddress;
import java.util.List;
import java.util.stream.Collectors;

/** What one of a node's servers was at one moment. */
public sealed interface ProbeResult {
    NodeAddress server();

    /** What follows the server's address in a message. */
    String describe();

    /**
     * @param waitsForStandbys whether {@code synchronous_standby_names} is set
     * @param synchronousNames the standbys whose confirmation counts now
     */
    record Primary(NodeAddress server, long timeline, boolean waitsForStandbys, List<String> synchronousNames)
            implements ProbeResult {
        @Override
        public String describe() {
            return "is a primary on timeline " + timeline;
        }
    }

    /**
     * @param position how much of the log it has
     * @param name what it calls itself to its primary; empty unless it is streaming
     */
    record Standby(NodeAddress server, long position, boolean streaming, String name) implements ProbeResult {
        @Override
        public String describe() {
            return streaming ? "is streaming" : "is a standby without a primary";
        }
    }

    /** Its machine says that nothing listens there. */
    record Stopped(NodeAddress server) implements ProbeResult {
        @Override
        public String describe() {
            return "is stopped";
        }
    }

    /** It may be dead, frozen, or serving others behind a broken network. */
    record Silent(NodeAddress server) implements ProbeResult {
        @Override
        public String describe() {
            return "does not answer";
        }
    }

    /** It runs, but is starting, is full, or refuses the login. */
    record Unclear(NodeAddress server, String reason) implements ProbeResult {
        @Override
        public String describe() {
            return "cannot be asked (" + reason + ")";
        }
    }

    record Stranger(NodeAddress server) implements ProbeResult {
        @Override
        public String describe() {
            return "is not this node of this cluster";
        }
    }

    static <T extends ProbeResult> List<T> only(Class<T> kind, List<ProbeResult> probes) {
        return probes.stream().filter(kind::isInstance).map(kind::cast).toList();
    }

    static String describe(List<? extends ProbeResult> probes) {
        return probes.stream()
                .map(seen -> seen.server().location() + " " + seen.describe())
                .collect(Collectors.joining(", "));
    }
}
