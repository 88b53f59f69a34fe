package io.shardwright.app.router;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.app.TestCluster;
import io.shardwright.cluster.Maintenance;
import io.shardwright.cluster.move.Pace;
import io.shardwright.cluster.move.Progress;
import io.shardwright.cluster.move.Reshaper;
import io.shardwright.core.map.ShardMap;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Reshapes one group of a test's cluster. */
record Reshapes(TestCluster nodes, String group) {
    ShardMap map() {
        return nodes.cluster().refresh().groups().get(group).map();
    }

    ShardMap allOn(String node) {
        return map().reassign(shard -> node);
    }

    Reshaper.Result to(ShardMap target, Pace pace) {
        try (Maintenance maintenance = Maintenance.begin(nodes.cluster());
                Reshaper reshaper = Reshaper.open(maintenance, Progress.NONE)) {
            return reshaper.reshape(group, target, pace);
        }
    }

    Reshaper.Result to(ShardMap target) {
        Reshaper.Result result = to(target, Pace.FULL);
        assertThat(result.finished()).isTrue();
        assertThat(map().shards()).isEqualTo(target.shards());
        return result;
    }

    static <T> Future<T> inBackground(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return task;
    }
}
