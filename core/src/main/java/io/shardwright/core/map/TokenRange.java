package io.shardwright.core.map;

import io.shardwright.core.key.Token;
import java.util.ArrayList;
import java.util.List;

/** The tokens from {@code lower} up to, but without, {@code upper}. */
public record TokenRange(Token lower, Token upper) {

    /** The tokens that start with a prefix. */
    public static TokenRange startingWith(Token prefix) {
        return new TokenRange(prefix, prefix.prefixEnd());
    }

    /** The tokens of ranges that are in token order, with neighbours joined. */
    public static List<TokenRange> joined(List<TokenRange> pieces) {
        List<TokenRange> ranges = new ArrayList<>();
        for (TokenRange piece : pieces) {
            int last = ranges.size() - 1;
            boolean adjoins = last >= 0 && ranges.get(last).upper().equals(piece.lower());
            ranges.add(new TokenRange(adjoins ? ranges.remove(last).lower() : piece.lower(), piece.upper()));
        }
        return ranges;
    }

    public boolean contains(Token token) {
        return lower.compareTo(token) <= 0 && token.compareTo(upper) < 0;
    }

    public boolean overlaps(TokenRange other) {
        return lower.compareTo(other.upper) < 0 && other.lower.compareTo(upper) < 0;
    }
}
