package io.shardwright.core.balance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.layout.Group;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.map.TokenRange;
import io.shardwright.core.placement.Boundaries;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.placement.Placement.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** Random histories of directives, new nodes, drains and rebalances, judged by where each row ends up. */
class DirectivesTest {
    private static final int TENANTS = 300;
    private static final int GIANTS = 4;
    private static final List<String> ZONES = List.of("eu", "us", "cell-1");

    /** How a tenant's rows differ: by salt, or by a second field of the key. */
    enum Shape {
        SALT,
        HASHED_FIELD,
        RANGED_FIELD
    }

    private record Row(long tenant, Token token) {}

    private static final class History {
        final Random random;
        final List<Row> rows = new ArrayList<>();
        final List<String> nodes = new ArrayList<>(BalancerTest.nodes(5));
        final Map<String, List<String>> zones = new HashMap<>();
        final Map<Long, String> pins = new HashMap<>();
        final Map<Long, Optional<String>> isolated = new HashMap<>();
        final Set<Long> spread = new HashSet<>();
        final long rowsPerPoint;
        Group group;
        int joined = 5;

        History(Kind kind, Shape shape, long rowsPerPoint, long seed) {
            random = new Random(seed);
            KeyField first = new KeyField(KeyType.INT8, kind != Kind.RANGE);
            KeyField second = new KeyField(KeyType.INT8, shape != Shape.RANGED_FIELD);
            Tokenizer tokenizer = Tokenizer.postgres(List.of(first.hashed(), second.hashed()));
            for (long tenant = 0; tenant < TENANTS; tenant++) {
                for (long row = 0; row < (tenant < GIANTS ? 60 : 2); row++) {
                    rows.add(new Row(tenant, tokenizer.token(List.of(KeyValue.of(tenant), KeyValue.of(row)))));
                }
            }
            Placement placement = kind == Kind.RANGE || kind == Kind.HASH_RANGE
                    ? Placement.of(kind)
                    : Placement.of(kind, kind == Kind.RING ? 16 : 64);
            ShardMap map = placement.draw(
                    nodes,
                    Boundaries.quantiles(
                            rows.stream().map(row -> row.token().prefix(1)).toList(), 40));
            group = shape == Shape.SALT
                    ? new Group("g", List.of(first), placement, map).withSalt(List.of(second))
                    : new Group("g", List.of(first, second), placement, map);
            nodes.forEach(this::zone);
            this.rowsPerPoint = rowsPerPoint;
        }

        private void zone(String node) {
            zones.put(node, List.of(ZONES.get(random.nextInt(2)), ZONES.get(random.nextInt(3))));
        }

        Sites sites() {
            return Sites.of(zones, List.of(group));
        }

        Census census(Group as) {
            return Census.of(rows.stream()
                    .map(row ->
                            new Census.Point(as.cuttable(row.token()), new Weight(rowsPerPoint, 100 * rowsPerPoint, 0)))
                    .toList());
        }

        DirectiveEdits edits() {
            return new DirectiveEdits(group, nodes, sites());
        }

        void direct(Group changed) {
            Aftermath aftermath = Aftermath.of(nodes, zones, List.of(group), changed);
            ShardMap map = aftermath.settle(changed, census(changed));
            assertThatCode(() -> new Constraints(changed.withMap(group.map()), aftermath.after()).requireAllowed(map))
                    .doesNotThrowAnyException();
            group = changed.withMap(map);
        }

        void reshape(ShardMap map) {
            assertThatCode(() -> new Constraints(group, sites()).requireAllowed(map))
                    .doesNotThrowAnyException();
            group = group.withMap(map);
        }

        Balancer balancer(List<String> owners) {
            return new Balancer(group, owners, sites(), census(group), Rules.DEFAULT);
        }

        /** A refusal changes nothing. */
        void step() {
            long tenant = random.nextInt(2 * GIANTS);
            List<KeyValue> key = List.of(KeyValue.of(tenant));
            try {
                switch (random.nextInt(13)) {
                    case 0, 1 -> {
                        String zone = ZONES.get(random.nextInt(ZONES.size()));
                        direct(edits().pin(key, zone));
                        pins.put(tenant, zone);
                    }
                    case 2 -> {
                        direct(edits().pin(Optional.of(KeyValue.of(100)), Optional.of(KeyValue.of(250)), "eu"));
                        LongStream.range(100, 250).forEach(each -> pins.put(each, "eu"));
                    }
                    case 3 -> {
                        direct(edits().unpin(key));
                        pins.remove(tenant);
                    }
                    case 4, 5 -> {
                        Optional<String> node = random.nextBoolean()
                                ? Optional.empty()
                                : Optional.of(edits().nodeToDedicate(key, Map.of(), census(group)));
                        direct(edits().isolate(key, node));
                        isolated.put(tenant, node);
                    }
                    case 6 -> {
                        direct(edits().rejoin(key));
                        isolated.remove(tenant);
                    }
                    case 7 -> {
                        direct(edits().spread(key, OptionalInt.empty(), census(edits().spreading(key))));
                        spread.add(tenant);
                    }
                    case 8 -> {
                        direct(edits().gather(key));
                        spread.remove(tenant);
                    }
                    case 9 -> {
                        nodes.add("node" + ++joined);
                        zone("node" + joined);
                        reshape(balancer(nodes).redraw());
                    }
                    case 10 -> {
                        List<String> staying = new ArrayList<>(nodes);
                        staying.remove(random.nextInt(nodes.size()));
                        if (!staying.isEmpty()) {
                            reshape(balancer(staying).drain());
                            nodes.retainAll(staying);
                        }
                    }
                    case 11 -> {
                        Map<Integer, Double> loads = new HashMap<>();
                        group.map()
                                .shards()
                                .forEach(shard -> loads.put(shard.id(), 100 * Math.pow(random.nextDouble(), 8)));
                        reshape(new Balancer(
                                        group,
                                        nodes,
                                        sites(),
                                        census(group).withLoad(group.map(), loads),
                                        Rules.DEFAULT.by(Goal.LOAD))
                                .balance());
                    }
                    default -> {
                        reshape(balancer(nodes).balance());
                        assertThat(balancer(nodes).balance().shards())
                                .as("a second rebalance")
                                .isEqualTo(group.map().shards());
                    }
                }
            } catch (ShardwrightException refusal) {
                assertThat(refusal.remedy()).isPresent();
            }
        }

        void check() {
            ShardMap map = group.map();
            assertThat(nodes).containsAll(map.nodes());
            SetMultimap<Long, String> nodesOf = HashMultimap.create();
            SetMultimap<Integer, Long> inShard = HashMultimap.create();
            SetMultimap<String, Long> onNode = HashMultimap.create();
            for (Row row : rows) {
                Shard shard = map.shardFor(row.token());
                nodesOf.put(row.tenant(), shard.node());
                inShard.put(shard.id(), row.tenant());
                onNode.put(shard.node(), row.tenant());
            }
            pins.forEach((tenant, zone) -> assertThat(nodesOf.get(tenant))
                    .allMatch(node -> zones.get(node).contains(zone)));
            isolated.forEach((tenant, own) -> {
                assertThat(inShard.asMap().values())
                        .allMatch(tenants -> tenants.size() == 1 || !tenants.contains(tenant));
                own.ifPresent(node -> {
                    assertThat(onNode.get(node)).containsExactly(tenant);
                    assertThat(nodesOf.get(tenant)).containsExactly(node);
                });
            });
            if (!group.saltFields().isEmpty()) {
                assertThat(nodesOf.asMap())
                        .allSatisfy((tenant, owners) -> assertThat(owners.size() == 1 || spread.contains(tenant))
                                .isTrue());
                assertThat(group.salted()).isEqualTo(!spread.isEmpty());
            }
            Constraints constraints = new Constraints(group, sites());
            spread.forEach(tenant -> assertThat(map.shardsOf(group.tokensOf(List.of(KeyValue.of(tenant)))))
                    .hasSizeGreaterThan(1));
            assertThat(constraints.brokenPins(map.shards())).isEmpty();
            assertThat(constraints.brokenIsolations(map)).isEmpty();
        }
    }

    @Property(seed = "1", tries = 30, shrinking = ShrinkingMode.OFF)
    void directivesHoldThroughEveryPlan(
            @ForAll Kind kind, @ForAll Shape shape, @ForAll boolean fewRows, @ForAll long seed) {
        History history = new History(kind, shape, fewRows ? 1 : 1_000, seed);
        for (int step = 0; step < 25; step++) {
            history.step();
            history.check();
        }
    }

    @Property(seed = "1", tries = 30, shrinking = ShrinkingMode.OFF)
    void aSaltedKeyKeepsOnePieceOnEachNodeAndUndoingRestoresTheMap(@ForAll Kind kind, @ForAll long seed) {
        History history = new History(kind, Shape.SALT, 1_000, seed);
        List<KeyValue> key = List.of(KeyValue.of(GIANTS + 1));
        history.reshape(history.balancer(history.nodes).balance());
        ShardMap before = history.group.map();
        TokenRange tokens = history.group.tokensOf(key);
        history.direct(history.edits()
                .spread(key, OptionalInt.of(4), history.census(history.edits().spreading(key))));
        Group salted = history.group;

        history.direct(history.edits().gather(key));
        if (kind != Kind.RANGE) {
            assertThat(history.group.map().shards()).isEqualTo(before.shards());
        }
        assertThat(history.group.map().shardsOf(tokens)).hasSize(1);

        history.group = salted;
        history.nodes.remove(salted.map().nodeFor(tokens.lower()));
        history.reshape(history.balancer(history.nodes).drain());
        assertThat(history.group.map().shardsOf(tokens).stream()
                        .map(Shard::node)
                        .distinct())
                .hasSize(4);
        history.nodes.remove(0);
        history.reshape(history.balancer(history.nodes).drain());
        history.nodes.add("node6");
        history.reshape(history.balancer(history.nodes).balance());
        assertThat(history.group.map().shardsOf(tokens).stream()
                        .map(Shard::node)
                        .distinct())
                .hasSize(4);
    }

    @Example
    void aZoneIsEvenedOutWithinItselfAndTheOtherNodesTakeTheRest() {
        History history = new History(Kind.RANGE, Shape.SALT, 1_000, 1);
        history.nodes.forEach(node -> history.zones.put(node, List.of(node.equals("node1") ? "eu" : "us")));
        history.direct(history.edits().pin(Optional.of(KeyValue.of(GIANTS)), Optional.empty(), "eu"));
        history.zones.put("node2", List.of("eu"));
        history.reshape(history.balancer(history.nodes).balance());

        Map<String, Long> rows = history.rows.stream()
                .collect(Collectors.groupingBy(row -> history.group.map().nodeFor(row.token()), Collectors.counting()));
        assertThat(rows.get("node1")).isBetween(266L, 326L);
        assertThat(rows.get("node1") + rows.get("node2")).isEqualTo(2L * (TENANTS - GIANTS));
        assertThat(rows).hasSize(5);
    }

    @Example
    void changesByHandThatBreakADirectiveAreRefused() {
        History history = new History(Kind.HASH_RANGE, Shape.SALT, 1_000, 1);
        history.nodes.forEach(node -> history.zones.put(node, List.of(node.equals("node1") ? "us" : "eu")));
        List<KeyValue> pinned = List.of(KeyValue.of(7));
        history.direct(history.edits().pin(pinned, "eu"));
        history.direct(history.edits().isolate(List.of(KeyValue.of(8)), Optional.of("node5")));
        Group group = history.group;
        Constraints constraints = new Constraints(group, history.sites());
        Shard shard = group.map().shardFor(group.token(pinned));
        Shard next = group.map().shardFor(shard.upper());

        assertThatThrownBy(() -> constraints.requireAllowed(group.map().reassign(shard.id(), "node1")))
                .hasMessageContaining("7 is pinned to zone eu, so its rows cannot go to node1");
        assertThatThrownBy(() -> constraints.requireAllowed(group.map().reassign(next.id(), "node5")))
                .hasMessageContaining("node5 is dedicated");
        assertThatThrownBy(() -> constraints.requireAllowed(
                        group.map().reassign(next.id(), shard.node()).merge(shard.id())))
                .hasMessageContaining("cannot merge");
        assertThatThrownBy(() -> constraints.requireAllowed(
                        group.map().split(shard.lower().append(KeyValue.of(0)))))
                .hasMessageContaining("not salted");
        assertThat(constraints.brokenPins(List.of(new Shard(1, Token.MIN, Token.MAX, "node1"))))
                .hasSize(1);
    }
}
