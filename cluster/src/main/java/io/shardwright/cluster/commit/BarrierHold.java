package io.shardwright.cluster.commit;

import com.google.common.base.Stopwatch;
import io.shardwright.cluster.node.NodeChannel;
import io.shardwright.core.concurrent.Poll;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Takes snapshots on several nodes that are as good as one, by holding the {@link Barrier} on all of them meanwhile.
 *
 * <p>The hold is a lease, so a reader that freezes delays commits by no more than that. A reader that took longer starts
 * again with a longer one. All nodes are asked at once, but commits are waited for in the cluster's order, which is the
 * order in which they enter.
 *
 * @param <C> a connection of the router's role that does nothing else meanwhile
 */
public record BarrierHold<C extends NodeChannel>(Function<String, C> borrow, Consumer<C> giveBack) {
    private static final long FIRST_LEASE_MILLIS = 80;
    private static final long LONGEST_LEASE_MILLIS = 5_120;
    /** A commit that has been prepared for this long is in doubt, and a reader that does not need its rows goes past it. */
    private static final long DOUBT_AFTER_MILLIS = 500;

    /** The same for a reader that has itself been kept waiting for this long. */
    private static final long IMPATIENT_AFTER_MILLIS = 40;

    private static final Duration PAUSE = Duration.ofMillis(10);

    /** Longer than recovery needs to settle a commit whose router has died. */
    private static final Duration PATIENCE = Duration.ofSeconds(15);

    private static final String BUSY = "busy";
    private static final String DOUBT = "doubt";

    /** What a reader does while it holds the barrier. */
    @FunctionalInterface
    public interface Reader {
        /** Gives each node its snapshot. It must be quick, and wait for no lock. */
        void takeSnapshots();

        /** Gives up snapshots that were taken too late, before the next try. */
        default void dropSnapshots() {}

        /** Comes between two tries, and may throw to give up. */
        default void betweenTries() {}
    }

    /**
     * @param nodes in the cluster's order
     * @param read all that the snapshots may be used for
     * @param needed the part of that for which a commit in doubt is waited for
     * @return by node, the items of the other commits in doubt: the snapshots must not be used for rows that overlap them
     */
    public Map<String, Set<Integer>> take(List<String> nodes, AccessSet read, AccessSet needed, Reader reader) {
        Poll poll = Poll.every(PAUSE);
        long lease = FIRST_LEASE_MILLIS;
        while (true) {
            boolean impatient = poll.hasLasted(Duration.ofMillis(IMPATIENT_AFTER_MILLIS));
            Try attempt = new Try(read, needed, lease, impatient ? IMPATIENT_AFTER_MILLIS : DOUBT_AFTER_MILLIS);
            if (attempt.run(nodes, reader)) {
                return attempt.inDoubt;
            }
            if (attempt.hasSnapshots) {
                reader.dropSnapshots();
            }
            reader.betweenTries();
            if (poll.hasLasted(PATIENCE)) {
                throw attempt.failure();
            } else if (attempt.doubtful.isEmpty()) {
                lease = Math.min(LONGEST_LEASE_MILLIS, 2 * lease);
            } else {
                poll.pause();
            }
        }
    }

    private final class Try {
        private final AccessSet read;
        private final AccessSet needed;
        private final long lease;
        private final long doubtAfter;
        private final Map<String, Long> deadlines = new HashMap<>();
        private final Map<String, Set<Integer>> inDoubt = new HashMap<>();
        private String doubtful = "";
        private boolean hasSnapshots;

        Try(AccessSet read, AccessSet needed, long lease, long doubtAfter) {
            this.doubtAfter = doubtAfter;
            this.read = read;
            this.needed = needed;
            this.lease = lease;
        }

        boolean run(List<String> nodes, Reader reader) {
            List<C> channels = new ArrayList<>(nodes.size());
            try {
                nodes.forEach(node -> channels.add(borrow.apply(node)));
                Stopwatch held = Stopwatch.createStarted();
                if (!hold(channels) || held.elapsed().toMillis() > lease / 2) {
                    return false;
                }
                reader.takeSnapshots();
                hasSnapshots = true;
                return release(channels);
            } finally {
                NodeChannel.runQuietly(
                        channels.stream().filter(NodeChannel::inTransaction).toList(), "ROLLBACK");
                channels.forEach(giveBack);
            }
        }

        private boolean hold(List<C> channels) {
            List<Boolean> held = NodeChannel.gather(
                    channels, node -> node.query(Barrier.hold(read, needed, lease, doubtAfter, false)), this::isHeld);
            int first = held.indexOf(false);
            if (first < 0) {
                return true;
            } else if (!doubtful.isEmpty()) {
                return false;
            }
            List<C> rest = channels.subList(first, channels.size());
            NodeChannel.run(rest, "ROLLBACK");
            for (C node : rest) {
                node.query(Barrier.hold(read, needed, lease, doubtAfter, true));
                if (!isHeld(node)) {
                    return false;
                }
            }
            return true;
        }

        private boolean isHeld(C node) {
            node.awaitPromptly();
            String answer = node.lastValue();
            if (answer.equals(DOUBT)) {
                doubtful = node.node();
            }
            if (answer.equals(BUSY) || answer.equals(DOUBT)) {
                return false;
            }
            String[] numbers = answer.split(" ");
            deadlines.put(node.node(), Long.valueOf(numbers[0]));
            inDoubt.put(
                    node.node(),
                    Arrays.stream(numbers).skip(1).map(Integer::valueOf).collect(Collectors.toSet()));
            return true;
        }

        /** Says whether every lease has lasted. A node ends the connection of a reader that has frozen. */
        private boolean release(List<C> channels) {
            try {
                return !NodeChannel.gather(
                                channels,
                                node -> node.query(Barrier.release(deadlines.getOrDefault(node.node(), 0L))),
                                node -> node.lastValue().equals("t"))
                        .contains(false);
            } catch (RuntimeException lost) {
                return false;
            }
        }

        ShardwrightException failure() {
            return doubtful.isEmpty()
                    ? new ShardwrightException(
                            SqlState.SERIALIZATION_FAILURE,
                            "the nodes could not all take their snapshots in time",
                            "Run the statement again.")
                    : new ShardwrightException(
                            SqlState.LOCK_NOT_AVAILABLE,
                            "a commit on node " + doubtful + " has been in doubt for " + PATIENCE.toSeconds()
                                    + " seconds, and a read of several nodes must wait for it",
                            "Bring back any node that is down; the commit is then settled by itself.");
        }
    }
}
