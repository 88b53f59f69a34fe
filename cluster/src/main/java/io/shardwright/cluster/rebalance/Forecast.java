package io.shardwright.cluster.rebalance;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a plan will do and cost. The names of these records' components are those of the stored JSON and of
 * {@code --json}, so they never change.
 *
 * @param longestPauseMillis how long a statement may have to wait for rows that are on their way
 */
public record Forecast(
        long rows,
        long bytes,
        long expectedSeconds,
        long longestPauseMillis,
        List<GroupChange> groups,
        @Nullable Handover handover,
        List<String> notes) {
    /**
     * The passing of the home role to another node.
     *
     * @param pauseMillis how long statements that need the home node wait
     * @param endsSessions whether every client must connect again, as the users' types have other OIDs there
     */
    public record Handover(String to, long rows, long bytes, long pauseMillis, boolean endsSessions) {}

    /**
     * One group's part.
     *
     * @param by what the skew is of: "size" or "load"
     * @param skewBefore the fullest node's weight over the average
     */
    public record GroupChange(
            String name,
            String by,
            double skewBefore,
            double skewAfter,
            int splits,
            int merges,
            List<Move> moves,
            List<JumboKey> jumboKeys,
            List<NodeChange> nodes) {}

    /** A node's part of a group, in bytes or in statements a second. */
    record NodeChange(String name, long before, long after) {}

    /** A shard, or the piece of it between two tokens. */
    public record Move(int shard, String lower, String upper, String from, String to, long rows, long bytes) {}

    /** A key that no split can divide. */
    public record JumboKey(String token, int shard, long rows, long bytes, double load) {}
}
