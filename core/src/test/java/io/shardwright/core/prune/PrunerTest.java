package io.shardwright.core.prune;

import static io.shardwright.core.prune.KeyCondition.above;
import static io.shardwright.core.prune.KeyCondition.and;
import static io.shardwright.core.prune.KeyCondition.below;
import static io.shardwright.core.prune.KeyCondition.equal;
import static io.shardwright.core.prune.KeyCondition.in;
import static io.shardwright.core.prune.KeyCondition.isNull;
import static io.shardwright.core.prune.KeyCondition.or;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.Token;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.map.Shard;
import io.shardwright.core.map.ShardMap;
import io.shardwright.core.placement.Placement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;

class PrunerTest {
    private static final List<String> NODES = List.of("a", "b", "c", "d", "e");
    private static final List<KeyValue> VALUES =
            Stream.concat(numbers(5).stream(), Stream.of(KeyValue.NULL)).toList();

    /** Shards 1 to 5: below (10), to (10, 5), to (20), to (20, 5), and the rest. */
    private static final Pruner COMPOUND = new Pruner(
            Tokenizer.postgres(List.of(false, false)),
            ShardMap.of(List.of(token(10), token(10, 5), token(20), token(20, 5)), NODES::get));

    @Property(seed = "1", tries = 3000)
    void noShardThatHoldsAMatchIsDropped(
            @ForAll Placement.Kind kind, @ForAll @Size(min = 1, max = 3) List<Boolean> flags, @ForAll long seed) {
        Random random = new Random(seed);
        List<Boolean> hashed = new ArrayList<>(flags);
        hashed.set(0, hashed.get(0) || kind.needsHashedStart());
        Tokenizer tokenizer = Tokenizer.postgres(hashed);
        List<List<KeyValue>> keys = Lists.cartesianProduct(Collections.nCopies(hashed.size(), VALUES));
        List<Token> cuts = new ArrayList<>();
        for (int cut = random.nextInt(30); cut > 0; cut--) {
            Token prefix = tokenizer.token(
                    keys.get(random.nextInt(keys.size())).subList(0, 1 + random.nextInt(hashed.size())));
            boolean salted = prefix.size() == hashed.size() && random.nextInt(4) == 0;
            cuts.add(salted ? prefix.append(KeyValue.of(0)) : random.nextInt(4) == 0 ? prefix.prefixEnd() : prefix);
        }
        ShardMap map = Placement.of(kind, 12).draw(NODES, cuts).split(cuts);
        KeyCondition condition = condition(random, hashed.size(), 3);

        Set<Shard> holders = new HashSet<>();
        for (List<KeyValue> key : keys) {
            if (holds(condition, key)) {
                holders.add(map.shardFor(tokenizer.token(key).append(KeyValue.of(-1))));
                holders.add(map.shardFor(tokenizer.token(key).append(KeyValue.of(1))));
            }
        }
        Pruner pruner = new Pruner(tokenizer, map);
        assertThat(Set.copyOf(pruner.shards(condition)).containsAll(holders))
                .as("%s", condition)
                .isTrue();
        assertThat(pruner.nodes(condition)
                        .containsAll(holders.stream().map(Shard::node).toList()))
                .isTrue();
    }

    @Property(seed = "2", tries = 100)
    void aWholeKeyReachesOneShard(@ForAll Placement.Kind kind, @ForAll long value) {
        Tokenizer tokenizer = Tokenizer.postgres(List.of(true));
        ShardMap map = Placement.of(kind).draw(NODES, List.of(token(0)));
        assertThat(new Pruner(tokenizer, map).shards(equal(0, KeyValue.of(value))))
                .containsExactly(map.shardFor(tokenizer.token(List.of(KeyValue.of(value)))));
    }

    @Example
    void prefixesRangesAndCombinationsReachNoMoreThanTheyMust() {
        assertThat(ids(equal(0, value(10)))).containsExactly(2, 3);
        assertThat(ids(and(equal(0, value(10)), below(1, value(5), false)))).containsExactly(2);
        assertThat(ids(and(equal(0, value(10)), above(1, value(5), true)))).containsExactly(3);
        assertThat(ids(and(above(0, value(10), true), below(0, value(10), true), equal(1, value(1)))))
                .containsExactly(2);
        assertThat(ids(and(above(0, value(10), false), below(0, value(20), false))))
                .containsExactly(3);
        assertThat(ids(and(above(0, value(20), true), equal(1, value(9))))).containsExactly(5);
        assertThat(ids(and(in(0, List.of(value(10), value(20))), equal(1, value(0)))))
                .containsExactly(2, 4);
        assertThat(ids(or(equal(0, value(1)), isNull(0)))).containsExactly(1, 5);
        assertThat(ids(and(equal(0, value(1)), equal(0, value(2))))).isEmpty();
        assertThat(ids(and(above(0, value(2), false), below(0, value(2), true))))
                .isEmpty();
        assertThat(ids(KeyCondition.NONE)).isEmpty();
        assertThat(ids(KeyCondition.ANY)).hasSize(5);
    }

    @Example
    void hugeListsAndProductsAreNotSpelledOut() {
        List<KeyValue> many = numbers(50_000);
        assertThat(ids(and(in(0, many.subList(20, 50_000)), in(1, many.subList(5, 50_000)))))
                .containsExactly(5);
        KeyCondition either = or(IntStream.range(0, 40)
                .mapToObj(number -> equal(number % 2, value(number % 8)))
                .toList());
        List<KeyCondition> terms = new ArrayList<>(Collections.nCopies(40, either));
        terms.add(below(0, value(10), false));
        assertThat(ids(and(terms))).containsExactly(1);
    }

    @Example
    void anotherDatabaseBringsItsOwnOrder() {
        record Backwards(int number) implements KeyValue.Foreign {
            @Override
            public int compareToForeign(KeyValue.Foreign other) {
                return Integer.compare(((Backwards) other).number(), number);
            }
        }
        Pruner pruner = new Pruner(
                new Tokenizer(List.of(false), KeyValue::hashCode),
                ShardMap.of(List.of(Token.of(new Backwards(5))), NODES::get));
        assertThat(pruner.nodes(equal(0, new Backwards(9)))).containsExactly("a");
        assertThat(pruner.nodes(above(0, new Backwards(4), true))).containsExactly("b");
    }

    private static KeyCondition condition(Random random, int fields, int depth) {
        int field = random.nextInt(fields);
        return switch (random.nextInt(depth == 0 ? 4 : 8)) {
            case 0 -> equal(field, VALUES.get(random.nextInt(VALUES.size())));
            case 1 ->
                in(field, VALUES.stream().filter(any -> random.nextBoolean()).toList());
            case 2 -> above(field, value(random.nextInt(5)), random.nextBoolean());
            case 3 -> below(field, value(random.nextInt(5)), random.nextBoolean());
            default -> {
                List<KeyCondition> terms = Stream.generate(() -> condition(random, fields, depth - 1))
                        .limit(random.nextInt(5))
                        .toList();
                yield random.nextBoolean() ? and(terms) : or(terms);
            }
        };
    }

    private static boolean holds(KeyCondition condition, List<KeyValue> key) {
        if (condition instanceof KeyCondition.In in) {
            return in.values().contains(key.get(in.field()));
        }
        if (condition instanceof KeyCondition.Range range) {
            KeyValue value = key.get(range.field());
            return !value.equals(KeyValue.NULL)
                    && range.lower().stream()
                            .allMatch(bound -> value.compareTo(bound.value()) >= (bound.inclusive() ? 0 : 1))
                    && range.upper().stream()
                            .allMatch(bound -> bound.value().compareTo(value) >= (bound.inclusive() ? 0 : 1));
        }
        return condition instanceof KeyCondition.And and
                ? and.terms().stream().allMatch(term -> holds(term, key))
                : ((KeyCondition.Or) condition).terms().stream().anyMatch(term -> holds(term, key));
    }

    private static List<Integer> ids(KeyCondition condition) {
        return COMPOUND.shards(condition).stream().map(Shard::id).toList();
    }

    private static List<KeyValue> numbers(int count) {
        return IntStream.range(0, count).mapToObj(PrunerTest::value).toList();
    }

    private static KeyValue value(int number) {
        return KeyValue.of(number);
    }

    private static Token token(int... numbers) {
        return Token.of(IntStream.of(numbers).mapToObj(PrunerTest::value).toList());
    }
}
