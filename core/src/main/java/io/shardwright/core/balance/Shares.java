package io.shardwright.core.balance;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.shardwright.core.key.Token;
import io.shardwright.core.layout.Directive;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Hands shards from the fullest node to the emptiest. Each step narrows the gap between the two by a margin, so the sum
 * of the squares of the nodes' weights only falls, and no step can be undone by a later one or by an error of sampling.
 *
 * <p>A shard goes only to a node that the {@link Constraints} allow. Dedicated nodes take no part. A piece of a spread key
 * is not cut, and goes only to a node that has fewer of them.
 */
final class Shares {
    /** A node that was outside the tolerance is brought within this part of it, so that it stays inside for a while. */
    private static final double SETTLED = 0.25;

    /** A piece may be this part of the gap at most. At 1 the two nodes would only trade places. */
    private static final double MOST_OF_GAP = 0.75;

    /** By load, a shard with less than this part of the average is not worth its bytes. */
    private static final double LEAST_LOAD = 0.1;

    private record Piece(Shard shard, double weight) {}

    private static final Comparator<Piece> LIGHTEST_FIRST = Comparator.comparingDouble(Piece::weight)
            .thenComparing(piece -> piece.shard().lower());

    private static final class Holder {
        final String node;
        final TreeSet<Piece> pieces = new TreeSet<>(LIGHTEST_FIRST);
        final Multiset<Directive> spreadPieces = HashMultiset.create();
        double weight;
        boolean unsettled;

        Holder(String node) {
            this.node = node;
        }
    }

    private final ShardMap map;
    private final Census census;
    private final Rules rules;
    private final Constraints constraints;
    private final boolean mayCut;
    private final double leastWeight;
    private final List<Piece> homeless = new ArrayList<>();
    private final TreeMap<Token, String> owners = new TreeMap<>();
    private final TreeSet<Holder> pool = new TreeSet<>(Comparator.<Holder>comparingDouble(holder -> holder.weight)
            .thenComparingInt(holder -> holder.pieces.size())
            .thenComparing(holder -> holder.node));
    private double poolWeight;

    /** @param map cut at the edges of the constraints */
    Shares(ShardMap map, List<String> nodes, Census census, Rules rules, Constraints constraints, boolean mayCut) {
        this.map = map;
        this.constraints = constraints;
        this.census = census;
        this.rules = rules;
        // Where the load lies within a shard is a guess, and a wrong guess would send a hot key to and fro.
        this.mayCut = mayCut && rules.goal() == Goal.SIZE;
        this.poolWeight = rules.goal().of(census.total());
        this.leastWeight = rules.goal() == Goal.SIZE
                ? 1
                : Math.max(
                        Double.MIN_NORMAL,
                        LEAST_LOAD * poolWeight / map.shards().size());
        Map<String, Holder> holders = new LinkedHashMap<>();
        constraints.open(nodes).forEach(node -> holders.put(node, new Holder(node)));
        for (Shard shard : map.shards()) {
            Piece piece = weigh(shard);
            Holder holder = holders.get(shard.node());
            Optional<String> ownNode = constraints.ownNode(shard.lower());
            owners.put(shard.lower(), ownNode.orElse(shard.node()));
            if (ownNode.isPresent()) {
                if (!nodes.contains(ownNode.get()) || !constraints.allows(shard.lower(), ownNode.get())) {
                    throw constraints.noNodeFor(shard.lower());
                }
                poolWeight -= piece.weight();
            } else if (holder == null || !constraints.allows(shard.lower(), shard.node())) {
                homeless.add(piece);
            } else {
                holder.pieces.add(piece);
                holder.weight += piece.weight();
                spreadOf(piece).ifPresent(holder.spreadPieces::add);
            }
        }
        pool.addAll(holders.values());
    }

    /** Gives away the shards that cannot stay where they are: the pinned ones first, and the heaviest. */
    Shares evacuate() {
        homeless.sort(
                Comparator.<Piece, Boolean>comparing(piece -> zoneOf(piece).isEmpty())
                        .thenComparing(LIGHTEST_FIRST.reversed()));
        Map<Optional<String>, Double> waiting = new HashMap<>();
        homeless.forEach(piece -> waiting.merge(zoneOf(piece), piece.weight(), Double::sum));
        for (Piece piece : homeless) {
            List<Holder> takers = takers(piece);
            // A zone may have to hold more than its nodes' shares.
            double theirs = takers.stream().mapToDouble(holder -> holder.weight).sum()
                    + waiting.getOrDefault(zoneOf(piece), 0.0);
            place(piece, takers, Math.max(poolWeight / pool.size(), theirs / takers.size()));
            waiting.merge(zoneOf(piece), -piece.weight(), Double::sum);
        }
        homeless.clear();
        return this;
    }

    private void place(Piece piece, List<Holder> takers, double level) {
        Optional<Directive> spread = spreadOf(piece);
        if (spread.isPresent()) {
            give(
                    piece,
                    Collections.min(
                            takers, Comparator.comparingInt(holder -> holder.spreadPieces.count(spread.get()))));
            return;
        }
        Piece rest = piece;
        Holder lightest = takers.get(0);
        while (mayCut && rest.weight() > level - lightest.weight + slack(level)) {
            Optional<Token> cut = census.cut(rest.shard(), level - lightest.weight);
            if (cut.isEmpty()) {
                break;
            }
            give(below(rest, cut.get()), lightest);
            rest = above(rest, cut.get());
            lightest = takers(piece).get(0);
        }
        // Empty shards may have been made for rows to come, so they are spread too.
        give(
                rest,
                rest.weight() > 0
                        ? lightest
                        : Collections.min(takers(piece), Comparator.comparingInt(holder -> holder.pieces.size())));
    }

    /** The nodes that may hold a piece, the lightest first. */
    private List<Holder> takers(Piece piece) {
        Token token = piece.shard().lower();
        List<Holder> takers = pool.stream()
                .filter(holder -> constraints.allows(token, holder.node))
                .toList();
        if (takers.isEmpty()) {
            throw constraints.noNodeFor(token);
        }
        return takers;
    }

    /** Parts the pieces of a spread key that share a node, as after a drain, while another node has none. */
    Shares widen() {
        for (Holder donor : List.copyOf(pool)) {
            for (Piece piece : donor.spreadPieces.isEmpty() ? List.<Piece>of() : List.copyOf(donor.pieces)) {
                spreadOf(piece)
                        .filter(spread -> donor.spreadPieces.count(spread) > 1)
                        .flatMap(spread -> takers(piece).stream()
                                .filter(taker -> !taker.spreadPieces.contains(spread))
                                .findFirst())
                        .ifPresent(taker -> move(piece, donor, taker));
            }
        }
        return this;
    }

    Shares even() {
        while (pool.size() > 1) {
            double level = poolWeight / pool.size();
            Holder donor = pool.last();
            Holder taker = pool.first();
            if (!needsWork(donor, level) && !needsWork(taker, level)) {
                break;
            }
            if (!handOver(donor, taker, level) && !handToAnother(donor)) {
                // What it has cannot be divided. The others are evened out among themselves.
                pool.remove(donor);
                poolWeight -= donor.weight;
            }
        }
        return this;
    }

    /** What the emptiest node may not take, a fuller one may. The two are then evened out between themselves. */
    private boolean handToAnother(Holder donor) {
        for (Holder taker : constraints.isEmpty() ? List.<Holder>of() : List.copyOf(pool.headSet(donor))) {
            double level = (donor.weight + taker.weight) / 2;
            if (donor.weight - level > rules.tolerance() * level && handOver(donor, taker, level)) {
                return true;
            }
        }
        return false;
    }

    private boolean mayGo(Piece piece, Holder donor, Holder taker) {
        return constraints.allows(piece.shard().lower(), taker.node)
                && spreadOf(piece)
                        .filter(spread -> taker.spreadPieces.count(spread) >= donor.spreadPieces.count(spread))
                        .isEmpty();
    }

    private Optional<Directive> spreadOf(Piece piece) {
        return constraints.at(Directive.Kind.SPREAD, piece.shard().lower());
    }

    private Optional<String> zoneOf(Piece piece) {
        return constraints.at(Directive.Kind.PIN, piece.shard().lower()).flatMap(Directive::place);
    }

    ShardMap map() {
        return map.split(owners.keySet())
                .reassign(shard -> owners.floorEntry(shard.lower()).getValue());
    }

    private boolean needsWork(Holder holder, double level) {
        double distance = Math.abs(holder.weight - level);
        holder.unsettled |= distance > rules.tolerance() * level;
        return holder.unsettled && distance > slack(level);
    }

    private double slack(double level) {
        return SETTLED * rules.tolerance() * level;
    }

    /** Prefers a whole shard that fits, then a piece cut to fit, then the lightest shard if that still helps. */
    private boolean handOver(Holder donor, Holder taker, double level) {
        double wanted = Math.min(donor.weight - level, level - taker.weight);
        double most = MOST_OF_GAP * (donor.weight - taker.weight);
        for (Piece fitting : donor.pieces
                .headSet(probe(Math.min(most, wanted + slack(level))), false)
                .descendingSet()) {
            if (fitting.weight() < leastWeight) {
                break;
            } else if (mayGo(fitting, donor, taker)) {
                return move(fitting, donor, taker);
            }
        }
        for (Piece piece : donor.pieces.tailSet(probe(leastWeight))) {
            if (!mayGo(piece, donor, taker)) {
                continue;
            }
            Piece part =
                    mayCut && spreadOf(piece).isEmpty() ? partOf(piece, Math.max(wanted, slack(level)), most) : null;
            if (part != null) {
                take(piece, donor);
                boolean isBelow = part.shard().lower().equals(piece.shard().lower());
                give(
                        isBelow
                                ? above(piece, part.shard().upper())
                                : below(piece, part.shard().lower()),
                        donor);
                give(part, taker);
                return true;
            }
            if (piece.weight() <= most) {
                return move(piece, donor, taker);
            }
        }
        return false;
    }

    /** The end of a piece that comes closer to the wanted weight; null if neither would help. */
    private @Nullable Piece partOf(Piece piece, double wanted, double most) {
        return Stream.concat(
                        census.cut(piece.shard(), piece.weight() - wanted).map(cut -> above(piece, cut)).stream(),
                        census.cut(piece.shard(), wanted).map(cut -> below(piece, cut)).stream())
                .filter(part -> part.weight() >= leastWeight && part.weight() <= most)
                .min(Comparator.comparingDouble(part -> Math.abs(part.weight() - wanted)))
                .orElse(null);
    }

    private boolean move(Piece piece, Holder donor, Holder taker) {
        take(piece, donor);
        give(piece, taker);
        return true;
    }

    private void take(Piece piece, Holder holder) {
        pool.remove(holder);
        holder.pieces.remove(piece);
        holder.weight -= piece.weight();
        spreadOf(piece).ifPresent(holder.spreadPieces::remove);
        pool.add(holder);
    }

    private void give(Piece piece, Holder holder) {
        pool.remove(holder);
        holder.pieces.add(piece);
        holder.weight += piece.weight();
        spreadOf(piece).ifPresent(holder.spreadPieces::add);
        pool.add(holder);
        owners.put(piece.shard().lower(), holder.node);
    }

    private Piece below(Piece piece, Token cut) {
        return weigh(piece.shard().upTo(cut));
    }

    private Piece above(Piece piece, Token cut) {
        return weigh(piece.shard().from(cut));
    }

    private Piece weigh(Shard shard) {
        return new Piece(shard, rules.goal().of(census.of(shard)));
    }

    /** Sorts before every piece of this weight or more. */
    private static Piece probe(double weight) {
        return new Piece(new Shard(0, Token.MIN, Token.MAX, ""), weight);
    }
}
