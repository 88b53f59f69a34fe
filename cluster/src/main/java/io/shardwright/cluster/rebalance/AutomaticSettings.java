package io.shardwright.cluster.rebalance;

import io.shardwright.core.balance.Goal;
import io.shardwright.core.balance.Rules;
import io.shardwright.core.balance.TimeWindow;
import java.util.Locale;

/**
 * The settings of automatic mode, which is on while they are stored. The components' names are those of the JSON.
 *
 * @param window as {@link TimeWindow#parse} reads it
 * @param rate the most rows to move in a second
 */
public record AutomaticSettings(
        String by, double tolerance, long maxShardBytes, double maxShardLoad, String window, long rate) {
    public static AutomaticSettings of(Rules rules, TimeWindow window, long rate) {
        return new AutomaticSettings(
                rules.goal().name().toLowerCase(Locale.ROOT),
                rules.tolerance(),
                rules.mostBytes(),
                rules.mostLoad(),
                window.toString(),
                rate);
    }

    public Rules rules() {
        return new Rules(Goal.valueOf(by.toUpperCase(Locale.ROOT)), tolerance, maxShardBytes, maxShardLoad);
    }
}
