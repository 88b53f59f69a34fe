package io.shardwright.cluster.deadlock;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Multimaps;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;

/** Who waits for whom, over all nodes. */
final class WaitGraph {
    /**
     * A transaction.
     *
     * @param name for one that spans nodes, sorts by when it began; otherwise its node and process id
     */
    record Party(String name, boolean spansNodes) {}

    /**
     * One wait for a lock.
     *
     * @param identity differs between any two waits, even of the same backends, so that two observations of an equal edge
     *     prove that it lasted all the time between them
     */
    record Edge(String node, Party waiter, Party holder, String identity) {}

    private record Position(Party party, String firstNode, boolean crossedNodes) {}

    private final ImmutableListMultimap<Party, Edge> waits;

    WaitGraph(Collection<Edge> edges) {
        this.waits = Multimaps.index(edges, Edge::waiter);
    }

    /**
     * Whether the transaction is the youngest of those that span nodes in some cycle. Every router that sees the cycle
     * picks the same one. A cycle within one node is left to PostgreSQL, which picks a victim of its own.
     */
    boolean isVictim(Party candidate) {
        Set<Position> seen = new HashSet<>();
        Deque<Position> open = new ArrayDeque<>();
        waits.get(candidate).forEach(edge -> open.add(new Position(edge.holder(), edge.node(), false)));
        while (!open.isEmpty()) {
            Position position = open.remove();
            Party party = position.party();
            if (party.equals(candidate)) {
                if (position.crossedNodes()) {
                    return true;
                }
            } else if (seen.add(position)
                    && (!party.spansNodes() || party.name().compareTo(candidate.name()) < 0)) {
                for (Edge edge : waits.get(party)) {
                    boolean crossed = position.crossedNodes() || !edge.node().equals(position.firstNode());
                    open.add(new Position(edge.holder(), position.firstNode(), crossed));
                }
            }
        }
        return false;
    }
}
