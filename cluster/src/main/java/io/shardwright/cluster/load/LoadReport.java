package io.shardwright.cluster.load;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;

/**
 * What one router has seen lately. The components' names are those of the stored JSON.
 *
 * @param rates statements a second, in the last interval
 */
public record LoadReport(
        Map<String, GroupLoad> groups,
        Map<String, Latency> nodes,
        List<KeyRate> keys,
        Map<Reach, Double> rates,
        List<StatementLoad> scattered) {
    /**
     * Statements a second.
     *
     * @param fields as {@link KeyMeter#fields} gives them
     * @param key its values, not hashed, in the stored form of a token
     */
    record KeyRate(String group, String fields, String key, KeyMeter.Use use, List<String> tables, double rate) {}

    /**
     * Statements by shard id.
     *
     * @param map the {@link #fingerprint} of the map that the ids are of
     * @param latest statements a second, in the last few of those seconds
     */
    record GroupLoad(String map, double seconds, Map<Integer, Long> statements, Map<Integer, Double> latest) {}

    /** The mean time of statements in the last seconds, and the median of such means before. */
    record Latency(double millis, double usualMillis) {}

    public boolean isIdle() {
        return groups.isEmpty() && keys.isEmpty() && rates.isEmpty() && scattered.isEmpty();
    }

    /** Changes with any shard's id or bounds, but not with its owner: load follows a shard that moves whole. */
    static String fingerprint(ShardMap map) {
        Hasher hasher = Hashing.murmur3_128().newHasher();
        for (Shard shard : map.shards()) {
            hasher.putInt(shard.id()).putString(shard.upper().encode(), StandardCharsets.UTF_8);
        }
        return hasher.hash().toString();
    }
}
