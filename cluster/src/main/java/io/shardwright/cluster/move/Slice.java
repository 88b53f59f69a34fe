package io.shardwright.cluster.move;

import io.shardwright.core.key.Token;
import io.shardwright.core.map.TokenRange;
import java.util.ArrayList;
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

    /** The tokens of ranges that are in token order, with neighbours joined. */
    static List<TokenRange> joined(List<TokenRange> pieces) {
        List<TokenRange> ranges = new ArrayList<>();
        for (TokenRange piece : pieces) {
            int last = ranges.size() - 1;
            boolean adjoins = last >= 0 && ranges.get(last).upper().equals(piece.lower());
            ranges.add(new TokenRange(adjoins ? ranges.remove(last).lower() : piece.lower(), piece.upper()));
        }
        return ranges;
    }
}
