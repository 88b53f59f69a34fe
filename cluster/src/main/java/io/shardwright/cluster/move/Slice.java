package io.shardwright.cluster.move;

import io.shardwright.core.key.Token;
import io.shardwright.core.map.TokenRange;
import java.util.List;

/**
 * What one transaction moves: some shards, of which the first and the last may be cut short.
 *
 * @param pieces one for each shard, in token order
 * @param weight the work that its rows are expected to be, in narrow rows
 */
record Slice(List<TokenRange> pieces, long weight) {
    Token end() {
        return pieces.get(pieces.size() - 1).upper();
    }
}
