package io.shardwright.cluster.load;

import io.shardwright.sql.route.Scatter;
import org.jspecify.annotations.Nullable;

/**
 * The recent runs on several nodes of the statements of one shape. The components' names are those of the stored JSON.
 *
 * @param text without its values
 * @param rate runs a second
 * @param nodes how many a run needs on average
 * @param millis how long a run takes on average
 */
public record StatementLoad(
        String text,
        double rate,
        double nodes,
        double millis,
        @Nullable Scatter scatter) {
    /** The requests a second that the nodes get beyond one for each run. */
    double excess() {
        return rate * (nodes - 1);
    }

    StatementLoad plus(StatementLoad other) {
        double sum = rate + other.rate;
        return new StatementLoad(
                text,
                sum,
                (rate * nodes + other.rate * other.nodes) / sum,
                (rate * millis + other.rate * other.millis) / sum,
                scatter);
    }
}
