package io.shardwright.core.map;

import static com.google.common.base.Preconditions.checkArgument;

import io.shardwright.core.key.Token;

/**
 * The tokens from {@code lower} up to, but without, {@code upper}, and the node that owns them.
 *
 * @param id unique within its map, and never given to another shard after this one is gone
 */
public record Shard(int id, Token lower, Token upper, String node) {
    public Shard {
        checkArgument(lower.compareTo(upper) < 0, "shard %s is empty: from %s to %s", id, lower, upper);
    }

    public boolean contains(Token token) {
        return lower.compareTo(token) <= 0 && token.compareTo(upper) < 0;
    }

    public TokenRange range() {
        return new TokenRange(lower, upper);
    }

    public Shard from(Token otherLower) {
        return new Shard(id, otherLower, upper, node);
    }

    public Shard upTo(Token otherUpper) {
        return new Shard(id, lower, otherUpper, node);
    }

    public Shard on(String otherNode) {
        return new Shard(id, lower, upper, otherNode);
    }
}
