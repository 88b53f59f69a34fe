package io.shardwright.cluster.rebalance;

import io.shardwright.cluster.catalog.StoredDirective;
import io.shardwright.cluster.load.StoredJson;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.text.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The stored JSON form of a {@link PlanTarget}. The names of the records' components never change. */
final class PlanTargetFormat {
    record StoredShard(int id, String upper, String node) {}

    record StoredMap(int nextId, List<StoredShard> shards) {}

    record StoredStep(
            String group,
            StoredMap before,
            StoredMap target,
            long storedBytes,
            List<StoredDirective> had,
            List<StoredDirective> wanted) {}

    record StoredTarget(
            List<String> nodes,
            Map<String, List<String>> zones,
            List<StoredStep> steps,
            @Nullable String leaving) {}

    private PlanTargetFormat() {}

    static String write(PlanTarget target) {
        List<StoredStep> steps = target.steps().stream()
                .map(step -> new StoredStep(
                        step.group(),
                        stored(step.before()),
                        stored(step.target()),
                        step.storedBytes(),
                        StoredDirective.write(step.had()),
                        StoredDirective.write(step.wanted())))
                .toList();
        return Json.write(new StoredTarget(
                target.nodes(), target.zones(), steps, target.leaving().orElse(null)));
    }

    static PlanTarget read(String subject, int format, String json) {
        StoredTarget target = StoredJson.read(subject, format, json, StoredTarget.class);
        List<PlanTarget.Step> steps = target.steps().stream()
                .map(step -> new PlanTarget.Step(
                        step.group(),
                        map(step.before()),
                        map(step.target()),
                        step.storedBytes(),
                        step.had().stream().map(StoredDirective::read).toList(),
                        step.wanted().stream().map(StoredDirective::read).toList()))
                .toList();
        return new PlanTarget(target.nodes(), target.zones(), steps, Optional.ofNullable(target.leaving()));
    }

    private static StoredMap stored(ShardMap map) {
        return new StoredMap(
                map.nextId(),
                map.shards().stream()
                        .map(shard -> new StoredShard(shard.id(), shard.upper().encode(), shard.node()))
                        .toList());
    }

    private static ShardMap map(StoredMap stored) {
        List<Shard> shards = new ArrayList<>();
        Token lower = Token.MIN;
        for (StoredShard shard : stored.shards()) {
            Token upper = Token.decode(shard.upper());
            shards.add(new Shard(shard.id(), lower, upper, shard.node()));
            lower = upper;
        }
        return new ShardMap(shards, stored.nextId());
    }
}
