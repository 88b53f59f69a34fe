package io.shardwright.cluster.topology;

import io.shardwright.cluster.catalog.ClusterState;
import io.shardwright.cluster.metadata.HomeRole;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the home node by following the successors that former ones name, so that it needs no catalog. */
final class HomeSearch {
    private static final Duration POLL = Duration.ofMillis(20);
    private static final Duration IN_DOUBT_AFTER = Duration.ofSeconds(1);
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    private final Cluster cluster;

    /** A node that has handed the role over leaves the cluster, so an entry stays true. */
    private final Map<String, String> successors = new ConcurrentHashMap<>();

    HomeSearch(Cluster cluster) {
        this.cluster = cluster;
    }

    /** A state with the handovers that the nodes have told of. */
    ClusterState correct(ClusterState state) {
        String successor = successors.get(state.home().name());
        return successor != null && state.nodeNames().contains(successor) ? correct(state.withHome(successor)) : state;
    }

    NodeSession open() {
        Poll poll = Poll.every(POLL);
        while (true) {
            NodeSession node = cluster.session(cluster.state().home().name());
            HomeRole role;
            try {
                role = HomeRole.of(node);
            } catch (RuntimeException e) {
                node.close();
                throw e;
            }
            if (role.successor().isEmpty() && !role.inDoubt()) {
                return node;
            }
            node.close();
            if (poll.hasLasted(PATIENCE)) {
                throw new ShardwrightException(
                        SqlState.OBJECT_IN_USE,
                        "The handover of the home role from " + node.name() + " is still in doubt.",
                        "Check that every node is up, and try again.");
            }
            role.successor().ifPresentOrElse(successor -> follow(node.name(), successor), () -> settle(poll));
        }
    }

    private void follow(String former, String successor) {
        successors.put(former, successor);
        if (!cluster.advance(cluster.state()).nodeNames().contains(successor)) {
            cluster.refresh();
        }
    }

    /** Waits for a handover that is prepared, and settles it if it stays so, since no router may be running to do that. */
    private void settle(Poll poll) {
        boolean inDoubt = poll.hasLasted(IN_DOUBT_AFTER);
        poll.pause();
        if (inDoubt) {
            cluster.resolveDoubts(IN_DOUBT_AFTER);
        }
    }
}
