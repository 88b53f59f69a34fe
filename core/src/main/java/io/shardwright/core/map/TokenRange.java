package io.shardwright.core.map;

import io.shardwright.core.key.Token;

/** The tokens from {@code lower} up to, but without, {@code upper}. */
public record TokenRange(Token lower, Token upper) {

    /** The tokens that start with a prefix. */
    public static TokenRange startingWith(Token prefix) {
        return new TokenRange(prefix, prefix.prefixEnd());
    }

    public boolean contains(Token token) {
        return lower.compareTo(token) <= 0 && token.compareTo(upper) < 0;
    }

    public boolean overlaps(TokenRange other) {
        return lower.compareTo(other.upper) < 0 && other.lower.compareTo(upper) < 0;
    }
}
