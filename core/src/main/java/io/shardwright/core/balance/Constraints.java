package io.shardwright.core.balance;

import static io.shardwright.core.error.ShardwrightException.notReady;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.layout.Directive.Kind;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** What a group's directives, and the nodes that other groups have dedicated, allow its map to be. */
public final class Constraints {
    private final Group group;
    private final Sites sites;
    private final Set<String> dedicated;
    private final Map<Kind, NavigableMap<Token, Directive>> byKind = new EnumMap<>(Kind.class);
    private final Set<Token> edges = new HashSet<>();

    public Constraints(Group group, Sites sites) {
        this.group = group;
        this.sites = sites;
        this.dedicated = new HashSet<>(sites.dedicated());
        for (Directive directive : group.directives()) {
            byKind.computeIfAbsent(directive.kind(), kind -> new TreeMap<>())
                    .put(directive.tokens().lower(), directive);
            directive.ownNode().ifPresent(dedicated::add);
            edges.add(directive.tokens().lower());
            edges.add(directive.tokens().upper());
        }
    }

    public boolean isEmpty() {
        return byKind.isEmpty() && dedicated.isEmpty();
    }

    /** Where the directives' ranges begin and end. A shard that is cut there has one set of directives. */
    Set<Token> edges() {
        return edges;
    }

    Optional<Directive> at(Kind kind, Token token) {
        return Optional.ofNullable(byKind.get(kind))
                .map(directives -> directives.floorEntry(token))
                .map(Map.Entry::getValue)
                .filter(directive -> directive.tokens().contains(token));
    }

    Optional<String> ownNode(Token token) {
        return at(Kind.ISOLATE, token).flatMap(Directive::place);
    }

    /** Whether a directive, and not the placement, chooses a token's node. */
    boolean decides(Token token) {
        return at(Kind.PIN, token).isPresent()
                || at(Kind.SPREAD, token).isPresent()
                || ownNode(token).isPresent();
    }

    /** Those of some nodes that no key has to itself. */
    List<String> open(List<String> nodes) {
        return nodes.stream().filter(node -> !dedicated.contains(node)).toList();
    }

    boolean allows(Token token, String node) {
        return isEmpty() || (brokenPin(token, node).isEmpty() && keepsApart(token, node));
    }

    private Optional<Directive> brokenPin(Token token, String node) {
        return at(Kind.PIN, token).filter(pin -> !sites.isIn(node, pin.place().orElseThrow()));
    }

    private boolean keepsApart(Token token, String node) {
        return ownNode(token).map(node::equals).orElseGet(() -> !dedicated.contains(node));
    }

    /** How the owners of these shards break pins, in sentences. */
    public List<String> brokenPins(Collection<Shard> shards) {
        NavigableSet<Token> cuts = new TreeSet<>(edges);
        return shards.stream()
                .flatMap(shard -> starts(shard, cuts)
                        .flatMap(token -> brokenPin(token, shard.node()).stream())
                        .map(pin -> "In group %s, %s, but %s owns rows of it and is not in that zone."
                                .formatted(group.name(), pin, shard.node())))
                .distinct()
                .toList();
    }

    /** How a map fails to keep isolated keys apart, in sentences. */
    public List<String> brokenIsolations(ShardMap map) {
        Stream<String> sharing = group.directives().stream()
                .filter(directive -> directive.kind() == Kind.ISOLATE && !hasEdges(map, directive))
                .map(directive -> "In group %s, %s, but it shares a shard.".formatted(group.name(), directive));
        Stream<String> astray = map.split(edges).shards().stream()
                .filter(shard -> !keepsApart(shard.lower(), shard.node()))
                .map(shard -> ownNode(shard.lower()).isPresent()
                        ? "In group %s, %s, but %s owns rows of it."
                                .formatted(
                                        group.name(),
                                        at(Kind.ISOLATE, shard.lower()).orElseThrow(),
                                        shard.node())
                        : "%s is dedicated to one key, but owns other shards of group %s."
                                .formatted(shard.node(), group.name()));
        return Stream.concat(sharing, astray).distinct().toList();
    }

    /** Refuses a change of the group's map that goes against a directive. What was already wrong may stay so. */
    public void requireAllowed(ShardMap target) {
        ShardMap present = group.map();
        Set<Token> boundaries = Set.copyOf(present.boundaries());
        for (Token cut : target.boundaries()) {
            if (group.cutsKey(cut)
                    && !boundaries.contains(cut)
                    && !group.cuttable(cut).equals(cut)) {
                throw notReady(
                        "A shard would start inside a key that is not salted, at " + group.describe(cut) + ".",
                        "Salt the key with: shardwright hot salt");
            }
        }
        if (isEmpty()) {
            return;
        }
        for (Directive directive : group.directives()) {
            if (directive.kind() != Kind.SPREAD && hasEdges(present, directive) && !hasEdges(target, directive)) {
                throw notReady(
                        "In group %s, %s, so its shards cannot merge with others.".formatted(group.name(), directive),
                        undo(directive));
            }
        }
        for (Shard piece : target.split(boundaries).split(edges).shards()) {
            if (!piece.node().equals(present.nodeFor(piece.lower())) && !allows(piece.lower(), piece.node())) {
                throw forbidden(piece.lower(), piece.node());
            }
        }
    }

    private ShardwrightException forbidden(Token token, String node) {
        return brokenPin(token, node)
                .or(() -> at(Kind.ISOLATE, token)
                        .filter(directive -> directive.place().isPresent()))
                .map(directive -> notReady(
                        "In group %s, %s, so its rows cannot go to %s.".formatted(group.name(), directive, node),
                        undo(directive)))
                .orElseGet(() -> notReady(
                        "%s is dedicated to one key, so other rows of group %s cannot go there."
                                .formatted(node, group.name()),
                        "Choose another node, or use: shardwright tenant isolate --undo"));
    }

    /** For a token that none of the nodes at hand may hold. */
    ShardwrightException noNodeFor(Token token) {
        if (ownNode(token).isPresent()) {
            Directive isolation = at(Kind.ISOLATE, token).orElseThrow();
            return brokenPin(token, isolation.place().orElseThrow())
                    .map(pin -> notReady(
                            "In group %s, %s and %s, which is not in that zone."
                                    .formatted(group.name(), pin, isolation),
                            "Isolate it on a node of the zone, or put this one in it with: shardwright node zone"))
                    .orElseGet(() -> notReady(
                            "In group %s, %s, so it cannot leave that node.".formatted(group.name(), isolation),
                            "Isolate it on another node first, or use: shardwright tenant isolate --undo"));
        }
        return at(Kind.PIN, token)
                .map(pin -> notReady(
                        "In group %s, %s, and no node of that zone would be free to hold it."
                                .formatted(group.name(), pin),
                        "Put a node that no key has to itself in the zone with: shardwright node zone"))
                .orElseGet(() -> notReady(
                        "No node would be left for the other rows of group " + group.name() + ".",
                        "Add one with: shardwright node add"));
    }

    private static String undo(Directive directive) {
        return "To end that, use: shardwright tenant " + directive.kind().label() + " --undo";
    }

    private static boolean hasEdges(ShardMap map, Directive directive) {
        List<Shard> shards = map.shardsOf(directive.tokens());
        return shards.get(0).lower().equals(directive.tokens().lower())
                && shards.get(shards.size() - 1)
                        .upper()
                        .equals(directive.tokens().upper());
    }

    private static Stream<Token> starts(Shard shard, NavigableSet<Token> cuts) {
        return Stream.concat(
                Stream.of(shard.lower()), cuts.subSet(shard.lower(), false, shard.upper(), false).stream());
    }
}
