package io.shardwright.core.placement;

import io.shardwright.core.key.Token;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;

/** Ways to choose the tokens at which a map is cut. */
public final class Boundaries {
    private Boundaries() {}

    /** Cuts the signed 64-bit hashes into {@code shards} ranges of equal width. */
    public static List<Token> evenHashes(int shards) {
        long width = shards == 1 ? 0 : Long.divideUnsigned(-(long) shards, shards) + 1; // 2^64 / shards
        return IntStream.range(1, shards)
                .mapToObj(index -> Token.ofHash(Long.MIN_VALUE + index * width))
                .toList();
    }

    /**
     * Cuts so that each shard gets an equal part of a sample of rows' tokens. A key cannot be cut, so frequent keys make
     * for fewer shards than were asked for.
     */
    public static List<Token> quantiles(Collection<Token> sample, int shards) {
        List<Token> rows = sample.stream().sorted().toList();
        List<Token> cuts = new ArrayList<>();
        for (long shard = 1; shard < shards && !rows.isEmpty(); shard++) {
            Token cut = rows.get((int) (shard * rows.size() / shards));
            if (!cut.equals(cuts.isEmpty() ? rows.get(0) : cuts.get(cuts.size() - 1))) {
                cuts.add(cut);
            }
        }
        return List.copyOf(cuts);
    }

    static List<Token> sorted(Collection<Token> cuts) {
        return cuts.stream()
                .filter(cut -> !cut.equals(Token.MIN) && !cut.equals(Token.MAX))
                .distinct()
                .sorted()
                .toList();
    }
}
