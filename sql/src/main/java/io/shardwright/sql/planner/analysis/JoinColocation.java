package io.shardwright.sql.planner.analysis;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.shardwright.core.collect.DisjointSets;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Conjunct;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Input;
import io.shardwright.sql.bind.Joined;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.prune.Locator;
import io.shardwright.sql.route.Needs;
import io.shardwright.sql.route.NeedsAnalysis;
import io.shardwright.sql.syntax.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Decides whether the nodes can each run one FROM on their own rows. They can if its spread inputs are all joined on
 * their {@link Locator}s, and no outer join keeps the rows of a replicated side against a spread one, as every node would then add
 * them.
 */
final class JoinColocation {
    private final Colocation colocation;
    private final NeedsAnalysis partNeeds;
    private final Block block;
    private final List<Spread<Field>> earlier = new ArrayList<>();
    private final List<Expression> onClauses = new ArrayList<>();
    private boolean scattered;

    JoinColocation(Colocation colocation, NeedsAnalysis partNeeds, Block block) {
        this.colocation = colocation;
        this.partNeeds = partNeeds;
        this.block = block;
    }

    Optional<Spread<Field>> of(List<Input> inputs, List<Conjunct> conditions) {
        return inner(inputs, conditions)
                .filter(rows -> !scattered
                        && onClauses.stream().allMatch(on -> colocation.fits(partNeeds.in(on), block, rows)));
    }

    /** Here and below, empty means replicated unless {@link #scattered} is set. */
    private Optional<Spread<Field>> inner(List<Input> inputs, List<Conjunct> above) {
        List<Input> leaves = new ArrayList<>();
        List<Conjunct> conditions = new ArrayList<>(above);
        inputs.forEach(input -> flatten(input, leaves, conditions));
        List<Spread<Field>> spreads = new ArrayList<>();
        for (Input leaf : leaves) {
            (leaf instanceof Joined join ? outer(join, conditions) : source((Source) leaf)).ifPresent(spreads::add);
        }
        return spreads.isEmpty() ? Optional.empty() : Optional.of(joinOnKeys(spreads, conditions));
    }

    private void flatten(Input input, List<Input> leaves, List<Conjunct> conditions) {
        if (input instanceof Joined join && !join.keepsLeft() && !join.keepsRight()) {
            flatten(join.left(), leaves, conditions);
            flatten(join.right(), leaves, conditions);
            conditions.addAll(join.conditions());
            onClauses.addAll(join.on());
        } else {
            leaves.add(input);
        }
    }

    private Optional<Spread<Field>> outer(Joined join, List<Conjunct> above) {
        onClauses.addAll(join.on());
        List<Conjunct> withOn = new ArrayList<>(above);
        withOn.addAll(join.conditions());
        Optional<Spread<Field>> left = inner(List.of(join.left()), join.keepsLeft() ? above : withOn)
                .map(rows -> join.keepsRight() ? rows.nullable() : rows);
        Optional<Spread<Field>> right = inner(List.of(join.right()), join.keepsRight() ? above : withOn)
                .map(rows -> join.keepsLeft() ? rows.nullable() : rows);
        if (left.isPresent() && right.isPresent()) {
            return Optional.of(joinOnKeys(List.of(left.get(), right.get()), join.conditions()));
        }
        scattered |= left.isPresent() ? join.keepsRight() : right.isPresent() && join.keepsLeft();
        return left.or(() -> right);
    }

    private Optional<Spread<Field>> source(Source source) {
        Needs needs = partNeeds.of(source);
        Block body = source.body();
        boolean lateral = body == null ? source.kind() == Source.Kind.FUNCTION : body.isCorrelated();
        if (colocation.isReplicated(needs)
                || (lateral && earlier.stream().anyMatch(rows -> colocation.fits(needs, block, rows)))) {
            return Optional.empty();
        }
        Optional<Spread<Field>> spread = colocation.ofSource(source);
        spread.ifPresent(earlier::add);
        scattered |= spread.isEmpty();
        return spread;
    }

    private Spread<Field> joinOnKeys(List<Spread<Field>> spreads, List<Conjunct> conditions) {
        if (spreads.size() == 1) {
            return spreads.get(0);
        }
        DisjointSets<Field> equal = new DisjointSets<>();
        conditions.forEach(
                condition -> condition.equalities().forEach(equality -> equal.join(equality.left(), equality.right())));
        DisjointSets<Integer> together = new DisjointSets<>();
        ListMultimap<List<Field>, Map.Entry<Integer, Locator<Field>>> byValues = ArrayListMultimap.create();
        List<Locator<Field>> keys = new ArrayList<>();
        for (int index = 0; index < spreads.size(); index++) {
            scattered |= !spreads.get(index).isIn(spreads.get(0).group());
            for (Locator<Field> key : spreads.get(index).keys()) {
                List<Map.Entry<Integer, Locator<Field>>> same =
                        byValues.get(key.columns().stream().map(equal::find).toList());
                for (Map.Entry<Integer, Locator<Field>> other : same) {
                    if (key.meets(other.getValue())) {
                        together.join(index, other.getKey());
                    }
                }
                same.add(Map.entry(index, key));
                keys.add(key);
            }
        }
        scattered |= IntStream.range(1, spreads.size())
                .anyMatch(index -> !together.find(index).equals(together.find(0)));
        return new Spread<>(spreads.get(0).group(), keys);
    }
}
