package io.shardwright.core.balance;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import java.math.BigInteger;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The changes that an operator makes to a group's map by hand. What cannot be done is refused with its reason. */
public record ShardEdits(Group group, List<String> nodes, Sites sites) {
    /** With fewer sampled keys for each piece, equal ranges of hashes are the better guess. */
    private static final int KEYS_TO_JUDGE_HASHES = 100;

    /** Cuts that give the pieces equal bytes, or equal ranges of hashes if a hashed shard is nearly empty. */
    public List<Token> evenCuts(int id, int pieces, Census census) {
        Shard shard = shard(id);
        List<Token> cuts = List.of();
        if (group.fields().get(0).hashed() && census.of(shard).rows() < (long) KEYS_TO_JUDGE_HASHES * pieces) {
            cuts = evenHashes(shard, pieces);
        }
        cuts = cuts.isEmpty() ? census.cuts(shard, pieces) : cuts;
        if (cuts.isEmpty()) {
            throw ShardwrightException.badInput(
                    "Shard " + id + " has fewer than two keys, so its rows show no place to cut.",
                    "Name the places with --at.");
        }
        return cuts;
    }

    /** Reads the first fields of a token. A time with no offset is in UTC. */
    public Token boundary(List<String> texts) {
        if (texts.isEmpty() || texts.size() > group.fields().size()) {
            throw ShardwrightException.badInput(
                    "A boundary of group %s cannot have %d values.".formatted(group.name(), texts.size()),
                    "Give from 1 to " + group.fields().size() + ", in the order of the key's fields.");
        }
        List<KeyValue> values = new ArrayList<>();
        for (String text : texts) {
            KeyField field = group.fields().get(values.size());
            KeyType type = field.tokenType();
            String remedy = field.hashed()
                    ? "The field is hashed, so give a hash: a whole number of 64 bits."
                    : "Write it as PostgreSQL prints it; times as 2024-03-15 or 2024-03-15 08:00+00.";
            values.add(type.parse(text, ZoneOffset.UTC)
                    .orElseThrow(() -> ShardwrightException.badInput(
                            "Cannot read \"%s\" as a value of type %s.".formatted(text, type.catalogName()), remedy)));
        }
        return Token.of(values);
    }

    /** @param spread whether to deal the shards that start at the cuts out to the nodes in turn, as far as directives allow */
    public ShardMap split(List<Token> cuts, boolean spread) {
        requireFreeBoundaries();
        ShardMap map = group.map().split(cuts);
        if (map.shards().size() > Placement.MOST_SHARDS) {
            throw ShardwrightException.badInput(
                    "A group can have " + Placement.MOST_SHARDS + " shards at most.", "Merge some shards first.");
        }
        if (!spread) {
            return map;
        }
        List<Token> ascending = cuts.stream().distinct().sorted().toList();
        int turn = nodes.indexOf(
                map.shards().get(map.indexOf(ascending.get(0)) - 1).node());
        Map<Token, String> owners = new HashMap<>();
        Constraints constraints = new Constraints(group, sites);
        for (Token cut : ascending) {
            for (int tried = 0; tried < nodes.size() && !owners.containsKey(cut); tried++) {
                String node = nodes.get(++turn % nodes.size());
                if (constraints.allows(cut, node)) {
                    owners.put(cut, node);
                }
            }
        }
        return map.reassign(shard -> owners.getOrDefault(shard.lower(), shard.node()));
    }

    /** Joins neighbours on one node. The lowest gives its id. */
    public ShardMap merge(List<Integer> ids) {
        requireFreeBoundaries();
        List<Shard> shards = ids.stream()
                .distinct()
                .map(this::shard)
                .sorted(Comparator.comparing(Shard::lower))
                .toList();
        ShardMap map = group.map();
        for (int index = 1; index < shards.size(); index++) {
            Shard previous = shards.get(index - 1);
            Shard next = shards.get(index);
            if (!previous.upper().equals(next.lower())) {
                throw ShardwrightException.badInput(
                        "Shards %d and %d are not neighbours.".formatted(previous.id(), next.id()),
                        "\"shardwright shard list\" shows the shards in order.");
            }
            if (!previous.node().equals(next.node())) {
                throw ShardwrightException.badInput(
                        "Shards %d and %d are on different nodes.".formatted(previous.id(), next.id()),
                        "First run: shardwright shard move %d %s".formatted(next.id(), previous.node()));
            }
            map = map.merge(shards.get(0).id());
        }
        return map;
    }

    public ShardMap move(int id, String node) {
        Layout.requireNode(nodes, node);
        return group.map().reassign(shard(id).id(), node);
    }

    private Shard shard(int id) {
        return group.map()
                .shard(id)
                .orElseThrow(() -> ShardwrightException.badInput(
                        "Group " + group.name() + " has no shard " + id + ".",
                        "See its shards with: shardwright shard list"));
    }

    private void requireFreeBoundaries() {
        if (!Balancer.mayCut(group.placement())) {
            throw ShardwrightException.badInput(
                    "Group %s has the placement %s, which sets its shards' boundaries."
                            .formatted(group.name(), group.placement().kind().label()),
                    "Its shards can be moved whole. Only range and hash-range can split and merge.");
        }
    }

    private static List<Token> evenHashes(Shard shard, int pieces) {
        BigInteger lower = hash(shard.lower());
        BigInteger width = hash(shard.upper()).subtract(lower).divide(BigInteger.valueOf(pieces));
        return IntStream.range(1, width.signum() > 0 ? pieces : 1)
                .mapToObj(piece -> Token.ofHash(
                        lower.add(width.multiply(BigInteger.valueOf(piece))).longValue()))
                .toList();
    }

    private static BigInteger hash(Token bound) {
        if (bound.size() == 0) {
            return BigInteger.valueOf(Long.MIN_VALUE);
        }
        return BigInteger.valueOf(bound.get(0) instanceof KeyValue.Int hash ? hash.value() : Long.MAX_VALUE);
    }
}
