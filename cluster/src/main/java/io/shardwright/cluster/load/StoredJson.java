package io.shardwright.cluster.load;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.shardwright.cluster.catalog.StoredDirective;
import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.cluster.rebalance.PlanTarget;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The JSON in this package's tables. Each row has a column with the version of its format. */
public final class StoredJson {
    public static final int FORMAT = 1;

    private static final ObjectMapper JSON =
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    record StoredShard(int id, String upper, String node) {}

    record StoredMap(int nextId, List<StoredShard> shards) {}

    record StoredStep(
            String group,
            StoredMap before,
            StoredMap target,
            long storedBytes,
            List<StoredDirective> had,
            List<StoredDirective> wanted) {}

    record StoredCourse(
            List<String> nodes,
            Map<String, List<String>> zones,
            List<StoredStep> steps,
            @Nullable String leaving) {}

    private StoredJson() {}

    public static String write(Object value) {
        try {
            return JSON.writeValueAsString(value);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static <T> T read(String subject, int format, String json, Class<T> type) {
        FormatVersions.require(subject, format, FORMAT);
        try {
            return JSON.readValue(json, type);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static String writeCourse(PlanTarget course) {
        List<StoredStep> steps = course.steps().stream()
                .map(step -> new StoredStep(
                        step.group(),
                        stored(step.before()),
                        stored(step.target()),
                        step.storedBytes(),
                        StoredDirective.write(step.had()),
                        StoredDirective.write(step.wanted())))
                .toList();
        return write(new StoredCourse(
                course.nodes(), course.zones(), steps, course.leaving().orElse(null)));
    }

    public static PlanTarget readCourse(String subject, int format, String json) {
        StoredCourse course = read(subject, format, json, StoredCourse.class);
        List<PlanTarget.Step> steps = course.steps().stream()
                .map(step -> new PlanTarget.Step(
                        step.group(),
                        map(step.before()),
                        map(step.target()),
                        step.storedBytes(),
                        step.had().stream().map(StoredDirective::read).toList(),
                        step.wanted().stream().map(StoredDirective::read).toList()))
                .toList();
        return new PlanTarget(course.nodes(), course.zones(), steps, Optional.ofNullable(course.leaving()));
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
