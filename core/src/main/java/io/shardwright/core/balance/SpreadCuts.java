package io.shardwright.core.balance;

import static io.shardwright.core.error.ShardwrightException.notReady;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.placement.Boundaries;
import java.util.List;

/**
 * Chooses where to cut a key that is to be spread. If the next field is hashed, as salt is, equal ranges of its hashes
 * serve the rows to come as well as those that are there. Otherwise, and where many rows show that such ranges would be
 * uneven, the rows decide.
 */
final class SpreadCuts {
    private static final int VALUES_TO_JUDGE_HASHES = 100;
    private static final double MOST_SKEW = 1.25;

    private SpreadCuts() {}

    /** In order; fewer than the pieces need if the key has too few distinct rows. */
    static List<Token> of(Group group, List<KeyValue> key, int pieces, Census census) {
        TokenRange tokens = group.tokensOf(key);
        Shard whole = new Shard(0, tokens.lower(), tokens.upper(), "");
        if (group.tokenFields().get(key.size()).hashed()) {
            List<Token> even = Boundaries.evenHashes(pieces).stream()
                    .map(hash -> tokens.lower().append(hash.get(0)))
                    .toList();
            if (census.points(whole).size() < VALUES_TO_JUDGE_HASHES * pieces || isEven(whole, even, census)) {
                return even;
            }
        }
        List<Token> cuts = census.cuts(whole, pieces);
        if (cuts.isEmpty()) {
            throw notReady(
                    group.describeKey(key) + " has fewer than two keys, so its rows show no place to cut.",
                    "Name the places with: shardwright shard split --at KEY --spread");
        }
        return cuts;
    }

    private static boolean isEven(Shard whole, List<Token> cuts, Census census) {
        double most = MOST_SKEW * (double) census.of(whole).bytes() / (cuts.size() + 1);
        return ShardMap.single("").split(List.of(whole.lower(), whole.upper())).split(cuts).shards().stream()
                .filter(piece -> whole.contains(piece.lower()))
                .allMatch(piece -> (double) census.of(piece).bytes() <= most);
    }
}
