package io.shardwright.cluster.topology;

import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.topology.ProbeResult.Primary;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.List;

/** Decides which of a node's servers may be used. When in doubt, none may. */
public final class PrimaryChoice {
    private PrimaryChoice() {}

    /**
     * @param known the node as it was last known
     * @param probes of its servers, the known primary first
     * @return the node as it is now
     */
    public static Node of(Node known, List<ProbeResult> probes) {
        List<Primary> primaries = ProbeResult.only(Primary.class, probes);
        if (primaries.size() > 1) {
            throw refusal(
                    known,
                    "has more than one primary: " + ProbeResult.describe(primaries),
                    "Stop the one on the lower timeline, and make it a standby before it starts again.");
        }
        if (primaries.isEmpty()) {
            // Whoever connects there gets the server's own, better, answer.
            if (probes.get(0) instanceof ProbeResult.Unclear
                    || (probes.get(0) instanceof ProbeResult.Stopped && probes.size() == 1)) {
                return known;
            }
            throw refusal(
                    known,
                    "has no primary: " + ProbeResult.describe(probes),
                    known.standbys().isEmpty()
                            ? "Bring its server back."
                            : "Bring its primary back, or run: shardwright node promote " + known.name());
        }
        return known.standbys().isEmpty() ? known : follow(known, primaries.get(0));
    }

    private static Node follow(Node known, Primary primary) {
        Node.Replication before = known.replication();
        boolean moved = !primary.server().equals(known.address());
        if (primary.timeline() < before.timeline() || (moved && primary.timeline() == before.timeline())) {
            throw refusal(
                    known,
                    "is on timeline %d, led by %s, but only %s"
                            .formatted(
                                    before.timeline(),
                                    known.address().location(),
                                    ProbeResult.describe(List.of(primary))),
                    "That server may lack commits. Stop it, and bring the node's primary back.");
        }
        if (moved && !before.synchronous()) {
            throw refusal(
                    known,
                    "has a new primary, " + primary.server().location()
                            + ", which was not a synchronous standby and may lack commits",
                    "Stop it and bring the old primary back, or run: shardwright node promote " + known.name()
                            + " --accept-loss");
        }
        // While no standby is attached, a primary that waits for one acknowledges nothing, so what held still holds.
        boolean synchronous = primary.waitsForStandbys()
                && (before.synchronous() || !primary.synchronousNames().isEmpty());
        return known.ledBy(primary.server(), primary.timeline(), synchronous);
    }

    private static ShardwrightException refusal(Node node, String cause, String remedy) {
        return new ShardwrightException(SqlState.CONNECTION_FAILURE, "node " + node.name() + " " + cause, remedy);
    }
}
