package io.shardwright.core.map;

import com.google.common.collect.Range;
import com.google.common.collect.RangeMap;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeMap;
import com.google.common.collect.TreeRangeSet;
import io.shardwright.core.key.Token;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Sets a map against the shards that nodes say they own. */
public final class Claims {
    private Claims() {}

    /** Whether a node claims every token that the map gives it. */
    public static boolean confirm(ShardMap map, String node, Collection<Shard> claims) {
        return cover(claims, map.rangesOf(node));
    }

    /** Whether every token of some ranges is claimed. */
    public static boolean cover(Collection<Shard> claims, List<TokenRange> ranges) {
        RangeSet<Token> claimed = TreeRangeSet.create();
        claims.forEach(claim -> claimed.add(tokens(claim)));
        return ranges.stream().allMatch(range -> claimed.encloses(Range.closedOpen(range.lower(), range.upper())));
    }

    /**
     * The map with the claims in place of what it said of their tokens. Nodes that were asked at different moments may
     * claim a token twice or not at all; what is left of a shard then gets an id that no node knows.
     */
    public static ShardMap overlay(ShardMap map, Collection<Shard> claims) {
        RangeMap<Token, Shard> owners = TreeRangeMap.create();
        map.shards().forEach(shard -> owners.put(tokens(shard), shard));
        claims.forEach(claim -> owners.put(tokens(claim), claim));

        Set<Shard> claimed = Set.copyOf(claims);
        Set<Integer> claimedIds = new HashSet<>();
        claims.forEach(claim -> claimedIds.add(claim.id()));
        int nextId =
                Math.max(map.nextId(), claims.stream().mapToInt(Shard::id).max().orElse(0) + 1);
        Set<Integer> used = new HashSet<>();
        List<Shard> shards = new ArrayList<>();
        for (Map.Entry<Range<Token>, Shard> piece : owners.asMapOfRanges().entrySet()) {
            Shard shard = piece.getValue();
            Range<Token> tokens = piece.getKey();
            boolean keepsId = tokens.equals(tokens(shard))
                    && (claimed.contains(shard) || !claimedIds.contains(shard.id()))
                    && used.add(shard.id());
            shards.add(
                    keepsId
                            ? shard
                            : new Shard(nextId++, tokens.lowerEndpoint(), tokens.upperEndpoint(), shard.node()));
        }
        return new ShardMap(shards, nextId);
    }

    private static Range<Token> tokens(Shard shard) {
        return Range.closedOpen(shard.lower(), shard.upper());
    }
}
