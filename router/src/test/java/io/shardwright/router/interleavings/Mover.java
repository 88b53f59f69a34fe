package io.shardwright.router.interleavings;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.testing.Dice;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** One operation that moves shards for several runs in a row, and then puts them back. */
final class Mover implements AutoCloseable {
    private static final String GROUP = "shop";

    private final Cluster cluster;
    private final ShardMap original;
    private final Maintenance maintenance;
    private final Reshaper reshaper;

    Mover(Cluster cluster) {
        this.cluster = cluster;
        original = cluster.refresh().groups().get(GROUP).map();
        maintenance = Maintenance.begin(cluster);
        reshaper = Reshaper.open(maintenance, Progress.NONE);
    }

    /** The original map with one shard elsewhere. The shard that the last run moved goes back on the way. */
    ShardMap choose(Dice dice) {
        Shard shard = dice.pick(original.shards());
        List<String> others = new ArrayList<>(cluster.state().nodeNames());
        others.remove(shard.node());
        return original.reassign(shard.id(), dice.pick(others));
    }

    /** @param ready runs once the tables have been read and only the slices are left */
    void moveTo(ShardMap target, Runnable ready) {
        AtomicInteger asked = new AtomicInteger();
        reshaper.reshape(GROUP, target, (rows, bytes) -> {
            // The pace is asked once at the start, and then before each slice.
            if (asked.incrementAndGet() == 2) {
                ready.run();
            }
            return true;
        });
    }

    @Override
    public void close() {
        try (maintenance;
                reshaper) {
            reshaper.reshape(GROUP, original, Pace.FULL);
        }
    }
}
