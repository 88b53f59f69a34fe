package io.shardwright.cluster.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.maintenance.Maintenance;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.cluster.node.Progress;
import io.shardwright.core.map.ShardMap;

/** Reshapes one group of a test's cluster. */
public record Reshapes(TestCluster nodes, String group) {
    public ShardMap map() {
        return nodes.cluster().refresh().groups().get(group).map();
    }

    public ShardMap allOn(String node) {
        return map().reassign(shard -> node);
    }

    public Reshaper.Result to(ShardMap target, Pace pace) {
        try (Maintenance maintenance = Maintenance.begin(nodes.cluster());
                Reshaper reshaper = Reshaper.open(maintenance, Progress.NONE)) {
            return reshaper.reshape(group, target, pace);
        }
    }

    public Reshaper.Result to(ShardMap target) {
        Reshaper.Result result = to(target, Pace.FULL);
        assertThat(result.finished()).isTrue();
        assertThat(map().shards()).isEqualTo(target.shards());
        return result;
    }
}
