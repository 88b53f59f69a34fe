package io.shardwright.core.map;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import java.util.Arrays;

/**
 * Finds a token's place among ascending boundaries.
 *
 * <p>Where all of them begin with an integer, as hashes do, the span of those integers is cut into about as many equal
 * buckets as there are boundaries, and only one bucket is searched. That takes constant time if they are evenly spread.
 * Anything else is a binary search of whole tokens.
 */
final class BoundaryIndex {
    private final Token[] boundaries;

    /** Empty unless every boundary begins with an integer. */
    private final long[] firsts;

    /** For each bucket, and one more, how many boundaries lie in the buckets before it. */
    private final int[] before;

    private final int shift;

    BoundaryIndex(Token[] boundaries) {
        this.boundaries = boundaries;
        boolean integers = Arrays.stream(boundaries).allMatch(BoundaryIndex::beginsWithInteger);
        firsts = integers
                ? Arrays.stream(boundaries).mapToLong(BoundaryIndex::first).toArray()
                : new long[0];
        long span = firsts.length == 0 ? 0 : firsts[firsts.length - 1] - firsts[0];
        shift = Math.max(0, Long.numberOfLeadingZeros(firsts.length) - Long.numberOfLeadingZeros(span));
        before = new int[(int) (span >>> shift) + 2];
        for (long first : firsts) {
            before[bucket(first) + 1]++;
        }
        Arrays.setAll(before, bucket -> before[bucket] + (bucket == 0 ? 0 : before[bucket - 1]));
    }

    /** How many boundaries are at or below a token. */
    int countUpTo(Token token) {
        if (firsts.length > 0 && beginsWithInteger(token)) {
            long first = first(token);
            if (first < firsts[0] || first > firsts[firsts.length - 1]) {
                return first < firsts[0] ? 0 : firsts.length;
            }
            int bucket = bucket(first);
            int found = Arrays.binarySearch(firsts, before[bucket], before[bucket + 1], first);
            if (found < 0) {
                return -found - 1;
            }
        }
        int found = Arrays.binarySearch(boundaries, token);
        return found < 0 ? -found - 1 : found + 1;
    }

    /** The difference is unsigned. */
    private int bucket(long first) {
        return (int) ((first - firsts[0]) >>> shift);
    }

    private static boolean beginsWithInteger(Token token) {
        return token.size() > 0 && token.get(0) instanceof KeyValue.Int;
    }

    private static long first(Token token) {
        return ((KeyValue.Int) token.get(0)).value();
    }
}
