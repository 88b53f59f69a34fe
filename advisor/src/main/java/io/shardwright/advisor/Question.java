package io.shardwright.advisor;

import io.shardwright.advisor.simulation.Forecaster;
import io.shardwright.core.design.Design;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.ShardKey;
import java.util.List;
import java.util.Optional;

/**
 * What the advisor is asked.
 *
 * @param keys the only keys to judge, each for the tables that have its fields; if empty, the advisor proposes its own
 * @param current the design that is in use, to compare the advice with
 */
public record Question(List<ShardKey> keys, int nodes, Optional<Design> current) {
    public static final int DEFAULT_NODES = 4;
    static final int MOST_KEYS = 100;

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

    public Question(List<ShardKey> keys, int nodes) {
        this(keys, nodes, Optional.empty());
    }
}
