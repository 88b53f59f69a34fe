package io.shardwright.cluster.hotkey;

import io.shardwright.cluster.rebalance.ModeTable;
import java.util.List;

/**
 * The settings of adaptive mode, which is on while they are stored. The components' names are those of the JSON.
 *
 * @param remedies the labels of those that it may use
 * @param above the statements a second at which a key gets a remedy
 * @param cool for how many seconds a key must have had less than half of that to lose its remedy
 * @param staleness of the caches that it makes, in seconds
 * @param rate the most rows to move in a second
 */
public record AdaptiveSettings(List<String> remedies, int above, int cool, int staleness, long rate) {
    static final ModeTable<AdaptiveSettings> TABLE =
            new ModeTable<>("shardwright.adaptive", "Adaptive mode", AdaptiveSettings.class);

    public boolean allows(HotKey.Remedy remedy) {
        return remedies.contains(remedy.label());
    }
}
