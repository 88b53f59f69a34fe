package io.shardwright.core.map;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.ImmutableSet;
import io.shardwright.core.key.Token;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Shards in token order that cover every token exactly once. Immutable. */
public final class ShardMap {
    private final List<Shard> shards;
    private final Token[] lowers;
    private final BoundaryIndex boundaryIndex;
    private final Set<String> nodes;
    private final int nextId;

    /**
     * Checks that the shards, in the order given, leave no gap.
     *
     * @param nextId the id of the next new shard, above that of any the map ever had
     */
    public ShardMap(List<Shard> shards, int nextId) {
        this.shards = List.copyOf(shards);
        this.lowers = shards.stream().map(Shard::lower).toArray(Token[]::new);
        this.nodes = shards.stream().map(Shard::node).collect(ImmutableSet.toImmutableSet());
        this.nextId = nextId;
        Token covered = Token.MIN;
        for (Shard shard : shards) {
            checkArgument(shard.lower().equals(covered), "shard %s does not start at %s", shard.id(), covered);
            checkArgument(shard.id() < nextId, "shard %s is not below the next id", shard.id());
            covered = shard.upper();
        }
        checkArgument(covered.equals(Token.MAX), "no shard starts at %s", covered);
        checkArgument(shards.stream().mapToInt(Shard::id).distinct().count() == shards.size(), "shard ids repeat");
        this.boundaryIndex = new BoundaryIndex(Arrays.copyOfRange(lowers, 1, lowers.length));
    }

    /** One shard that holds everything. */
    public static ShardMap single(String node) {
        return of(List.of(), index -> node);
    }

    /**
     * Shards between ascending boundaries, with ids from 1.
     *
     * @param owner gives the node for each shard's zero-based position
     */
    public static ShardMap of(List<Token> boundaries, IntFunction<String> owner) {
        List<Shard> shards = new ArrayList<>();
        for (int index = 0; index <= boundaries.size(); index++) {
            Token lower = index == 0 ? Token.MIN : boundaries.get(index - 1);
            Token upper = index == boundaries.size() ? Token.MAX : boundaries.get(index);
            shards.add(new Shard(index + 1, lower, upper, owner.apply(index)));
        }
        return new ShardMap(shards, shards.size() + 1);
    }

    public List<Shard> shards() {
        return shards;
    }

    public int nextId() {
        return nextId;
    }

    /** The nodes that own a shard, in the order of their first. */
    public Set<String> nodes() {
        return nodes;
    }

    /** The tokens at which one shard ends and the next begins. */
    public List<Token> boundaries() {
        return List.of(lowers).subList(1, lowers.length);
    }

    /** The position in {@link #shards} of the shard that holds a token. */
    public int indexOf(Token token) {
        return boundaryIndex.countUpTo(token);
    }

    public Shard shardFor(Token token) {
        return shards.get(indexOf(token));
    }

    public String nodeFor(Token token) {
        return shardFor(token).node();
    }

    /** The shards that hold any token of a range, in order. */
    public List<Shard> shardsOf(TokenRange range) {
        int last = indexOf(range.upper());
        return shards.subList(indexOf(range.lower()), lowers[last].equals(range.upper()) ? last : last + 1);
    }

    public Optional<Shard> shard(int id) {
        return shards.stream().filter(shard -> shard.id() == id).findFirst();
    }

    /** What a node owns, with neighbouring shards joined. */
    public List<TokenRange> rangesOf(String node) {
        return TokenRange.joined(shards.stream()
                .filter(shard -> shard.node().equals(node))
                .map(Shard::range)
                .toList());
    }

    /** Cuts a shard in two at a token. The lower piece keeps the id. At a boundary, nothing changes. */
    public ShardMap split(Token at) {
        return split(List.of(at));
    }

    /** Cuts at many tokens in one pass. */
    public ShardMap split(Collection<Token> cuts) {
        TreeSet<Token> sorted = new TreeSet<>(cuts);
        List<Shard> pieces = new ArrayList<>();
        int unusedId = nextId;
        for (Shard shard : shards) {
            int id = shard.id();
            Token lower = shard.lower();
            for (Token cut : sorted.subSet(shard.lower(), false, shard.upper(), false)) {
                pieces.add(new Shard(id, lower, cut, shard.node()));
                id = unusedId++;
                lower = cut;
            }
            pieces.add(new Shard(id, lower, shard.upper(), shard.node()));
        }
        return new ShardMap(pieces, unusedId);
    }

    /** Joins a shard with the next, which must be on the same node. The result keeps the given id. */
    public ShardMap merge(int id) {
        int index = indexOf(existing(id).lower());
        checkArgument(index + 1 < shards.size(), "shard %s is the last", id);
        List<Shard> merged = new ArrayList<>(shards);
        Shard first = merged.get(index);
        Shard second = merged.remove(index + 1);
        checkArgument(first.node().equals(second.node()), "shards %s and %s are on different nodes", id, second.id());
        merged.set(index, new Shard(id, first.lower(), second.upper(), first.node()));
        return new ShardMap(merged, nextId);
    }

    /** Gives one shard to a node. */
    public ShardMap reassign(int id, String node) {
        Shard moved = existing(id);
        return reassign(shard -> shard.id() == moved.id() ? node : shard.node());
    }

    /** Gives each shard, in token order, to the node that the function names. */
    public ShardMap reassign(Function<Shard, String> owner) {
        return new ShardMap(
                shards.stream().map(shard -> shard.on(owner.apply(shard))).toList(), nextId);
    }

    private Shard existing(int id) {
        return shard(id).orElseThrow(() -> new IllegalArgumentException("there is no shard " + id));
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof ShardMap map && nextId == map.nextId && shards.equals(map.shards);
    }

    @Override
    public int hashCode() {
        return shards.hashCode();
    }

    @Override
    public String toString() {
        return shards.size() + " shards on " + nodes;
    }
}
