package io.shardwright.advisor;

import io.shardwright.advisor.simulation.Forecaster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.ShardKey;
import java.util.List;

/**
 * What the advisor is asked.
 *
 * @param keys the only keys to judge, each for the tables that have its fields; if empty, the advisor proposes its own
 */
public record Question(List<ShardKey> keys, int nodes) {
    public static final int DEFAULT_NODES = 4;
    public static final int MOST_KEYS = 100;

    public Question {
        keys = keys.stream().distinct().toList();
        if (nodes < 2 || nodes > Forecaster.MOST_NODES) {
            throw ShardwrightException.badInput(
                    "cannot advise for " + nodes + " nodes", "Give from 2 to " + Forecaster.MOST_NODES + " nodes.");
        }
        if (keys.size() > MOST_KEYS) {
            throw ShardwrightException.badInput(
                    "cannot judge " + keys.size() + " keys at once", "Give at most " + MOST_KEYS + ".");
        }
    }
}
