package io.shardwright.cluster.metadata;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.TokenRange;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;

/**
 * The token ranges of one group whose rows are on one node. It changes in the same transaction as the rows, so it is the
 * truth, and the catalog's map follows it. While a shard moves, its entries are pieces of it.
 */
public record OwnershipList(NodeSession node, String group) {
    private static final String PIECES = "unnest(?::int[], ?::text[], ?::text[]) piece (id, lower_token, upper_token)";

    /** In token order. */
    public List<Shard> read() {
        return read(
                node,
                "SELECT shard_id, lower_token, upper_token, ?::text FROM shardwright.owned_shard WHERE group_name = ?",
                node.name(),
                group);
    }

    /** The shards in token order, from a query for their ids, bounds and nodes. */
    static List<Shard> read(NodeSession node, String query, Object... parameters) {
        List<Shard> shards = new ArrayList<>(node.query(
                query,
                row -> new Shard(
                        row.getInt(1),
                        Token.decode(row.getString(2)),
                        Token.decode(row.getString(3)),
                        row.getString(4)),
                parameters));
        shards.sort(Comparator.comparing(Shard::lower));
        return shards;
    }

    public void add(List<Shard> pieces) {
        node.execute("INSERT INTO shardwright.owned_shard SELECT ?, piece.* FROM " + PIECES, parameters(pieces));
    }

    /** Removes exactly these entries, or fails: this is the comparison of a move's compare-and-set. */
    public void remove(List<Shard> pieces) {
        long removed = node.number("""
                WITH removed AS (
                    DELETE FROM shardwright.owned_shard o USING (SELECT ?::text) g (name), %s
                    WHERE (o.group_name, o.shard_id, o.lower_token, o.upper_token)
                        = (g.name, piece.id, piece.lower_token, piece.upper_token)
                    RETURNING 1)
                SELECT count(*) FROM removed""".formatted(PIECES), parameters(pieces));
        if (removed != pieces.size()) {
            throw new ShardwrightException(
                    SqlState.SERIALIZATION_FAILURE,
                    "What " + node.name() + " owns of group " + group + " changed during the move.",
                    "Run this command again.");
        }
    }

    public void clear() {
        node.execute("DELETE FROM shardwright.owned_shard WHERE group_name = ?", group);
    }

    /** The tokens of entries that are in token order, with neighbours joined. */
    public static List<TokenRange> ranges(List<Shard> pieces) {
        return TokenRange.joined(pieces.stream().map(Shard::range).toList());
    }

    /** Whether the entries of all nodes together give every token exactly one owner. */
    public static boolean coverAllTokens(List<Shard> pieces) {
        Token covered = Token.MIN;
        for (Shard piece :
                pieces.stream().sorted(Comparator.comparing(Shard::lower)).toList()) {
            if (!piece.lower().equals(covered)) {
                return false;
            }
            covered = piece.upper();
        }
        return covered.equals(Token.MAX);
    }

    private Object[] parameters(List<Shard> pieces) {
        return new Object[] {
            group,
            pieces.stream().mapToInt(Shard::id).toArray(),
            encoded(pieces, Shard::lower),
            encoded(pieces, Shard::upper)
        };
    }

    static String[] encoded(List<Shard> pieces, Function<Shard, Token> bound) {
        return pieces.stream().map(bound).map(Token::encode).toArray(String[]::new);
    }
}
