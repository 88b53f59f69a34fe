package io.shardwright.cluster.node;

import com.google.common.collect.ImmutableSet;
import java.util.List;
import java.util.Set;

/**
 * A member of the cluster.
 *
 * @param number its place in the order of joining, 0 for the first; never reused, since its sequence ranges derive
 *     from it
 * @param address of the server that was last known to be its primary
 */
public record Node(String name, int number, NodeAddress address, Replication replication) {
    /**
     * What was last known of a node's standbys.
     *
     * @param timeline the primary's; each promotion begins a higher one
     * @param synchronous whether a standby had every commit that the primary acknowledged
     */
    public record Replication(List<NodeAddress> standbys, long timeline, boolean synchronous) {
        static final Replication NONE = new Replication(List.of(), 0, false);

        public Replication {
            standbys = List.copyOf(standbys);
        }
    }

    public Node(String name, int number, NodeAddress address) {
        this(name, number, address, Replication.NONE);
    }

    public static Node numbered(int number, NodeAddress address) {
        return new Node(nameOf(number), number, address);
    }

    public static String nameOf(int number) {
        return "node" + (number + 1);
    }

    public List<NodeAddress> standbys() {
        return replication.standbys();
    }

    /** The primary, then the standbys. */
    public Set<NodeAddress> servers() {
        return ImmutableSet.<NodeAddress>builder()
                .add(address)
                .addAll(standbys())
                .build();
    }

    /** This node with one of its servers as the primary, and the others as standbys. */
    public Node ledBy(NodeAddress primary, long timeline, boolean synchronous) {
        List<NodeAddress> others =
                servers().stream().filter(server -> !server.equals(primary)).toList();
        return new Node(name, number, primary, new Replication(others, timeline, synchronous));
    }

    /** This node at other addresses. */
    public Node at(NodeAddress primary, List<NodeAddress> standbys) {
        return new Node(
                name,
                number,
                primary,
                standbys.isEmpty()
                        ? Replication.NONE
                        : new Replication(standbys, replication.timeline(), replication.synchronous()));
    }
}
