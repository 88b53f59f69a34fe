package io.shardwright.core.balance;

import static io.shardwright.core.error.ShardwrightException.notReady;

import com.google.common.collect.Sets;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Directive.Kind;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.map.TokenRange;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Gives and withdraws a group's directives. Each result has the new directives, and a map in which the pieces of a
 * spread key are placed; {@link Balancer#drain} then moves whatever else cannot stay. What cannot be done is refused
 * with its reason.
 *
 * <p>A key here is a whole key or the first fields of one, such as a tenant.
 */
public record DirectiveEdits(Group group, List<String> nodes, Sites sites) {
    public Group pin(List<KeyValue> key, String zone) {
        return pin(group.describeKey(key), group.tokensOf(key), zone);
    }

    /** Pins the tenants from one up to, but without, another. An absent end is open. */
    public Group pin(Optional<KeyValue> from, Optional<KeyValue> to, String zone) {
        return pin(describe(from, to), range(from, to), zone);
    }

    private Group pin(String key, TokenRange tokens, String zone) {
        if (nodes.stream().noneMatch(node -> sites.isIn(node, zone))) {
            throw ShardwrightException.badInput(
                    "No node is in zone " + zone + ".", "Put one there with: shardwright node zone NODE " + zone);
        }
        return with(new Directive(Kind.PIN, key, tokens, Optional.of(zone)));
    }

    /** The rows stay where they are. */
    public Group unpin(List<KeyValue> key) {
        return unpin(group.describeKey(key), group.tokensOf(key));
    }

    public Group unpin(Optional<KeyValue> from, Optional<KeyValue> to) {
        return unpin(describe(from, to), range(from, to));
    }

    private Group unpin(String key, TokenRange tokens) {
        Group freed = without(Kind.PIN, key, tokens);
        return freed.equals(group)
                ? group
                : freed.withMap(joinAt(freed, group.map(), List.of(tokens.lower(), tokens.upper())));
    }

    /** @param node the one that the key is to have to itself; empty if a shard of its own is enough */
    public Group isolate(List<KeyValue> key, Optional<String> node) {
        Directive isolation = new Directive(Kind.ISOLATE, group.describeKey(key), group.tokensOf(key), node);
        node.ifPresent(name -> Layout.requireNode(nodes, name));
        for (Directive other : group.directives()) {
            if (node.isPresent()
                    && other.ownNode().equals(node)
                    && !other.tokens().equals(isolation.tokens())) {
                throw notReady("In group %s, %s already.".formatted(group.name(), other), "Choose another node.");
            }
        }
        return with(isolation);
    }

    /** The node that it costs least to give to a key: the one that is left with the fewest bytes to hand over. */
    public String nodeToDedicate(List<KeyValue> key, Map<String, Long> otherBytes, Census census) {
        TokenRange tokens = group.tokensOf(key);
        Constraints constraints = new Constraints(group, sites);
        Optional<String> present = group.directive(Kind.ISOLATE, key).flatMap(Directive::place);
        Map<String, Long> cost = new HashMap<>(otherBytes);
        for (Shard shard :
                group.map().split(List.of(tokens.lower(), tokens.upper())).shards()) {
            long bytes = census.of(shard).bytes();
            cost.merge(shard.node(), tokens.contains(shard.lower()) ? -bytes : bytes, Long::sum);
        }
        return present.or(() -> nodes.stream()
                        .skip(1)
                        .filter(node -> constraints.allows(tokens.lower(), node) && isSpare(node, tokens))
                        .min(Comparator.comparingLong(node -> cost.getOrDefault(node, 0L))))
                .orElseThrow(() -> notReady(
                        "No node can be spared for " + group.describeKey(key)
                                + ": each is the home node, is dedicated, is outside its zone, or is the last of a zone in use.",
                        "Add one with: shardwright node add"));
    }

    /** Whether every other pin has a node besides this one. */
    private boolean isSpare(String node, TokenRange leaving) {
        List<String> others = new Constraints(group, sites)
                .open(nodes).stream().filter(other -> !other.equals(node)).toList();
        return group.directives().stream()
                .filter(directive ->
                        directive.kind() == Kind.PIN && !directive.tokens().equals(leaving))
                .map(pin -> pin.place().orElseThrow())
                .allMatch(
                        zone -> !sites.isIn(node, zone) || others.stream().anyMatch(other -> sites.isIn(other, zone)));
    }

    /** Undoes {@link #isolate}. Unless another directive holds it, a key in one shard goes back into its neighbour's. */
    public Group rejoin(List<KeyValue> key) {
        TokenRange tokens = group.tokensOf(key);
        Group freed = without(Kind.ISOLATE, group.describeKey(key), tokens);
        return freed.equals(group) || group.map().shardsOf(tokens).size() > 1
                ? freed
                : freed.withMap(together(freed, tokens));
    }

    /** The group as it must be measured before a key is spread, so that the census can tell the key's rows apart. */
    public Group spreading(List<KeyValue> key) {
        if (key.size() == group.tokenFields().size()) {
            throw notReady(
                    "Group %s has no salt columns, so rows with one key cannot be told apart.".formatted(group.name()),
                    "Name columns under salt in the design, and apply it. One hot row cannot be salted: cache it if it is"
                            + " read, or give its tenant a node of its own.");
        }
        return with(new Directive(Kind.SPREAD, group.describeKey(key), group.tokensOf(key), Optional.empty()));
    }

    /**
     * Cuts a key into one piece for each of some nodes.
     *
     * @param width how many; empty for all that may hold the key
     * @param census of {@link #spreading}
     */
    public Group spread(List<KeyValue> key, OptionalInt width, Census census) {
        Group spread = spreading(key);
        TokenRange tokens = group.tokensOf(key);
        Constraints constraints = new Constraints(spread, sites);
        List<String> takers = new ArrayList<>(nodes);
        takers.removeIf(node -> !constraints.allows(tokens.lower(), node));
        int pieces = width.orElse(Math.max(2, takers.size()));
        if (pieces < 2 || pieces > takers.size()) {
            throw notReady(
                    "%s cannot be spread over %d nodes, as %d may hold it."
                            .formatted(group.describeKey(key), pieces, takers.size()),
                    "It takes at least 2. Dedicated nodes do not count, nor those outside its zone.");
        }
        ShardMap map = group.map().split(constraints.edges());
        List<Shard> present = map.shardsOf(tokens);
        if (spread.equals(group)
                && present.size() == pieces
                && present.stream()
                                .map(Shard::node)
                                .distinct()
                                .filter(takers::contains)
                                .count()
                        == pieces) {
            return group;
        }
        List<Token> cuts = SpreadCuts.of(group, key, pieces, census);
        Map<Token, String> owners = deal(tokens, cuts, takers, census);
        ShardMap whole = map.reassign(
                shard -> tokens.contains(shard.lower()) ? present.get(0).node() : shard.node());
        return spread.withMap(
                joinAt(spread, whole, present.stream().map(Shard::lower).toList())
                        .split(cuts)
                        .reassign(shard -> owners.getOrDefault(shard.lower(), shard.node())));
    }

    /** A piece stays where it starts if no earlier one does. The others go to the emptiest nodes. */
    private Map<Token, String> deal(TokenRange tokens, List<Token> cuts, List<String> takers, Census census) {
        Map<String, Double> bytes = Changes.byNode(group.map(), census, Goal.SIZE);
        List<String> free = new ArrayList<>(takers);
        free.sort(Comparator.comparingDouble(node -> bytes.getOrDefault(node, 0.0)));
        List<Token> starts =
                Stream.concat(Stream.of(tokens.lower()), cuts.stream()).toList();
        Map<Token, String> owners = new HashMap<>();
        for (Token start : starts) {
            if (free.remove(group.map().nodeFor(start))) {
                owners.put(start, group.map().nodeFor(start));
            }
        }
        starts.forEach(start -> owners.computeIfAbsent(start, unplaced -> free.remove(0)));
        return owners;
    }

    /** Undoes {@link #spread}. */
    public Group gather(List<KeyValue> key) {
        TokenRange tokens = group.tokensOf(key);
        Group freed = without(Kind.SPREAD, group.describeKey(key), tokens);
        return freed.equals(group) ? group : freed.withMap(together(freed, tokens));
    }

    /** Brings a range to one node, if possible that of a neighbour which it can then merge with. */
    private ShardMap together(Group freed, TokenRange tokens) {
        Constraints constraints = new Constraints(freed, new Sites(sites.zones(), dedicatedElsewhere()));
        ShardMap map = group.map().split(List.of(tokens.lower(), tokens.upper()));
        List<Shard> pieces = map.shardsOf(tokens);
        List<String> candidates = new ArrayList<>();
        if (!tokens.lower().equals(Token.MIN) && !constraints.edges().contains(tokens.lower())) {
            candidates.add(map.shards().get(map.indexOf(tokens.lower()) - 1).node());
        }
        if (!tokens.upper().equals(Token.MAX) && !constraints.edges().contains(tokens.upper())) {
            candidates.add(map.nodeFor(tokens.upper()));
        }
        pieces.forEach(piece -> candidates.add(piece.node()));
        String node = candidates.stream()
                .filter(candidate -> constraints.allows(tokens.lower(), candidate))
                .findFirst()
                .orElse(pieces.get(0).node());
        return joinAt(
                freed,
                map.reassign(shard -> tokens.contains(shard.lower()) ? node : shard.node()),
                Stream.concat(pieces.stream().map(Shard::lower), Stream.of(tokens.upper()))
                        .toList());
    }

    private Set<String> dedicatedElsewhere() {
        return Sets.difference(
                sites.dedicated(), Sites.of(Map.of(), List.of(group)).dedicated());
    }

    /** Removes those of some boundaries that no directive needs and that part no two nodes. */
    private ShardMap joinAt(Group its, ShardMap map, Collection<Token> boundaries) {
        Set<Token> unneeded = Sets.difference(Set.copyOf(boundaries), new Constraints(its, sites).edges());
        List<Shard> shards = new ArrayList<>();
        for (Shard shard : map.shards()) {
            int last = shards.size() - 1;
            if (last >= 0
                    && unneeded.contains(shard.lower())
                    && shards.get(last).node().equals(shard.node())) {
                shards.set(last, shards.get(last).upTo(shard.upper()));
            } else {
                shards.add(shard);
            }
        }
        return new ShardMap(shards, map.nextId());
    }

    /** Adds a directive, or replaces the one of its kind about the same rows. */
    private Group with(Directive given) {
        List<Directive> directives = new ArrayList<>();
        for (Directive other : group.directives()) {
            boolean replaced = other.kind() == given.kind() && other.tokens().equals(given.tokens());
            if (!replaced && other.tokens().overlaps(given.tokens()) && clash(given, other)) {
                throw notReady(
                        "In group %s, %s, which rules out that %s.".formatted(group.name(), other, given),
                        "Undo that first.");
            }
            directives.add(replaced ? given : other);
        }
        if (!directives.contains(given)) {
            directives.add(given);
        }
        if (directives.size() > Directive.MOST_PER_GROUP) {
            throw notReady(
                    "A group can have " + Directive.MOST_PER_GROUP + " pinned, isolated and spread keys at most.",
                    "Undo some. To pin many tenants, start the key with a ranged field for their region, and pin that.");
        }
        return group.withDirectives(directives);
    }

    /** Of two directives whose rows overlap. */
    private static boolean clash(Directive one, Directive other) {
        return one.kind() == other.kind() || cuts(one, other) || cuts(other, one);
    }

    /** Any of a spread key's pieces must be able to go to any of several nodes. */
    private static boolean cuts(Directive whole, Directive other) {
        boolean encloses = other.tokens().lower().compareTo(whole.tokens().lower()) <= 0
                && other.tokens().upper().compareTo(whole.tokens().upper()) >= 0;
        return whole.kind() == Kind.SPREAD && (!encloses || other.ownNode().isPresent());
    }

    /** It changes nothing if there is no such directive, but refuses to take rows out of a larger one. */
    private Group without(Kind kind, String key, TokenRange tokens) {
        List<Directive> kept = new ArrayList<>();
        for (Directive other : group.directives()) {
            if (other.kind() != kind || !other.tokens().overlaps(tokens)) {
                kept.add(other);
            } else if (!other.tokens().equals(tokens)) {
                throw notReady(
                        "In group %s, %s, and that cannot be undone for %s.".formatted(group.name(), other, key),
                        "Name the rows just as they were named then.");
            }
        }
        return group.withDirectives(kept);
    }

    private TokenRange range(Optional<KeyValue> from, Optional<KeyValue> to) {
        if (group.fields().get(0).hashed()) {
            throw ShardwrightException.badInput(
                    "The key of group " + group.name()
                            + " starts with a hashed field, so a range of tenants does not lie together.",
                    "Pin the tenants one by one, or start the key with a ranged field.");
        }
        TokenRange range = new TokenRange(
                from.map(Token::of).orElse(Token.MIN), to.map(Token::of).orElse(Token.MAX));
        if (range.lower().compareTo(range.upper()) >= 0) {
            throw ShardwrightException.badInput(
                    "The range " + describe(from, to) + " is empty.",
                    "Its end must be above its start; text sorts by its bytes.");
        }
        return range;
    }

    private String describe(Optional<KeyValue> from, Optional<KeyValue> to) {
        return "[%s, %s)"
                .formatted(
                        from.map(List::of).map(group::describeKey).orElse("MIN"),
                        to.map(List::of).map(group::describeKey).orElse("MAX"));
    }
}
