package io.shardwright.core.placement;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.dynatrace.hash4j.consistent.ConsistentBucketHasher;
import com.dynatrace.hash4j.consistent.ConsistentHashing;
import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import com.dynatrace.hash4j.random.PseudoRandomGeneratorProvider;
import io.shardwright.core.map.ShardMap;
import java.util.List;

/** The placements that hand out a fixed set of equal hash ranges by hashing each range's number. */
final class Slots {
    private static final Hasher64 HASHER = Hashing.komihash5_0();

    private Slots() {}

    /** Each slot goes to the node that scores highest for it. */
    static ShardMap rendezvous(int slots, List<String> nodes) {
        long[] seeds = nodes.stream().mapToLong(Slots::seed).toArray();
        return ShardMap.of(Boundaries.evenHashes(slots), slot -> {
            int winner = 0;
            long best = mix(seeds[0], slot);
            for (int node = 1; node < seeds.length; node++) {
                long score = mix(seeds[node], slot);
                if (score > best) {
                    winner = node;
                    best = score;
                }
            }
            return nodes.get(winner);
        });
    }

    /** Each slot goes to a position in the list of nodes, by Lamping and Veach's jump consistent hash. */
    static ShardMap jump(int slots, List<String> nodes) {
        ConsistentBucketHasher jump = ConsistentHashing.jumpHash(PseudoRandomGeneratorProvider.splitMix64_V1());
        return ShardMap.of(Boundaries.evenHashes(slots), slot -> nodes.get(jump.getBucket(mix(0, slot), nodes.size())));
    }

    static long seed(String node) {
        return HASHER.hashBytesToLong(node.getBytes(UTF_8));
    }

    static long mix(long seed, long number) {
        return HASHER.hashLongLongToLong(seed, number);
    }
}
