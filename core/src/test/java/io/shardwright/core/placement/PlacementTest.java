package io.shardwright.core.placement;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.PostgresHash;
import io.shardwright.core.key.Token;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class PlacementTest {
    private static final List<Long> HASHES = LongStream.range(0, 10_000)
            .mapToObj(key -> PostgresHash.of(KeyValue.of(key)))
            .toList();
    private static final List<Token> ROWS =
            HASHES.stream().map(Token::ofHash).sorted().toList();

    private static List<String> nodes(int count) {
        return IntStream.rangeClosed(1, count)
                .mapToObj(number -> "node" + number)
                .toList();
    }

    private static ShardMap draw(Placement placement, int nodes) {
        return placement.draw(nodes(nodes), Boundaries.quantiles(ROWS, placement.shardCount(nodes)));
    }

    @Property(seed = "1", tries = 300)
    void eachTokenHasExactlyOneOwner(
            @ForAll Placement.Kind kind,
            @ForAll @IntRange(min = 1, max = 9) int nodes,
            @ForAll @IntRange(min = 1, max = 40) int size,
            @ForAll long hash) {
        Placement placement = Placement.of(kind, size);
        ShardMap first = draw(placement, nodes);
        for (ShardMap map : List.of(first, placement.redraw(first, nodes(nodes + 1)))) {
            List<Token> tokens = new ArrayList<>(map.boundaries());
            tokens.addAll(
                    List.of(Token.ofHash(hash), Token.ofHash(hash).append(KeyValue.NULL), Token.of(KeyValue.NULL)));
            for (Token token : tokens) {
                assertThat(map.shards().stream()
                                .filter(shard -> shard.contains(token))
                                .toList())
                        .isEqualTo(List.of(map.shardFor(token)));
            }
        }
    }

    @Property(seed = "2")
    void aNewNodeTakesItsShareAndNothingElseMoves(
            @ForAll Placement.Kind kind, @ForAll @IntRange(min = 1, max = 12) int nodes) {
        Placement placement = Placement.of(kind);
        ShardMap before = draw(placement, nodes);
        ShardMap after = placement.redraw(before, nodes(nodes + 1));
        List<Token> moved = moved(before, after);
        assertThat(moved.stream().map(after::nodeFor).distinct()).containsExactly("node" + (nodes + 1));
        assertThat(moved.size()).isCloseTo(ROWS.size() / (nodes + 1), withinPercentage(tolerance(kind)));
        for (Shard shard : before.shards()) {
            assertThat(after.shardFor(shard.lower()).id()).isEqualTo(shard.id());
        }
    }

    @Property(seed = "3")
    void moduloMovesNearlyEverything(@ForAll @IntRange(min = 1, max = 12) int nodes) {
        long moved = HASHES.stream()
                .filter(hash -> Modulo.nodeIndex(hash, nodes) != Modulo.nodeIndex(hash, nodes + 1))
                .count();
        assertThat(moved).isCloseTo((long) ROWS.size() * nodes / (nodes + 1), withinPercentage(4));
    }

    /** A zero adds a node, and any other number drops one. */
    @Property(seed = "4", tries = 60)
    void anyHistoryStaysEvenAndMovesOnlyWhatItMust(
            @ForAll Placement.Kind kind,
            @ForAll @Size(min = 1, max = 6) List<@IntRange(min = 0, max = 2) Integer> changes) {
        Placement placement = Placement.of(kind);
        List<String> members = new ArrayList<>(nodes(4));
        ShardMap map = draw(placement, 4);
        int joined = 4;
        for (int change : changes) {
            boolean adds = change == 0 || members.size() <= change;
            String changed = adds ? "node" + ++joined : members.remove(change);
            if (adds) {
                members.add(changed);
            }
            ShardMap next = placement.redraw(map, members);
            assertThat(moved(map, next).stream()
                            .map((adds ? next : map)::nodeFor)
                            .distinct())
                    .containsExactly(changed);
            Map<String, Long> rows = ROWS.stream().collect(groupingBy(next::nodeFor, counting()));
            assertThat(rows).containsOnlyKeys(members);
            assertThat(Collections.max(rows.values()))
                    .isCloseTo(ROWS.size() / members.size(), withinPercentage(tolerance(kind)));
            assertThat(placement.redraw(next, members)).isEqualTo(next);
            map = next;
        }
    }

    @Example
    void aThousandNodesAndTheMostShardsAreDrawn() {
        Placement placement = Placement.of(Placement.Kind.FIXED, Placement.MOST_SHARDS);
        ShardMap map = placement.redraw(placement.draw(nodes(999), List.of()), nodes(1000));
        assertThat(map.shards().stream()
                        .collect(groupingBy(Shard::node, counting()))
                        .values())
                .hasSize(1000)
                .containsOnly(100L);
    }

    @Example
    void quantilesNeverCutInsideAKey() {
        List<Token> rows = new ArrayList<>(Collections.nCopies(80, Token.ofHash(1)));
        rows.addAll(Collections.nCopies(20, Token.ofHash(2)));
        assertThat(Boundaries.quantiles(rows, 10)).containsExactly(Token.ofHash(2));
        assertThat(Boundaries.quantiles(List.of(), 10)).isEmpty();
    }

    /** Placements that hash their way to an owner are only as even as chance makes them. */
    private static int tolerance(Placement.Kind kind) {
        return switch (kind) {
            case RANGE, HASH_RANGE, FIXED -> 12;
            case RING, RENDEZVOUS, JUMP -> 30;
        };
    }

    private static List<Token> moved(ShardMap before, ShardMap after) {
        return ROWS.stream()
                .filter(row -> !before.nodeFor(row).equals(after.nodeFor(row)))
                .toList();
    }
}
