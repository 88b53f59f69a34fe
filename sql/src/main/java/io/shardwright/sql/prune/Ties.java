package io.shardwright.sql.prune;

import io.shardwright.core.layout.Distribution;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Field;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.syntax.Dml;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Which scans of sharded tables are <em>tied</em> to which. One is tied to another if a row of it can change the result
 * only when it has the token of a row of the other. That is so when a {@link Locator} of the other {@link Flows flows} into
 * one of its own, and it carries on along a chain of such scans.
 */
public final class Ties {
    private final PlanningContext context;
    private final Flows flows;
    private final Map<Source, List<Locator<Field>>> locators = new HashMap<>();

    public Ties(Flows flows, PlanningContext context) {
        this.context = context;
        this.flows = flows;
    }

    /** None unless it is a scan of a sharded table. */
    public List<Locator<Field>> locators(Source source) {
        if (source.kind() != Source.Kind.TABLE) {
            return List.of();
        }
        return locators.computeIfAbsent(
                source,
                unused -> new Locators(context)
                        .of(source.table()).stream()
                                .map(locator -> locator.in(locator.columns().stream()
                                        .map(source::field)
                                        .toList()))
                                .toList());
    }

    /** The other scans that one is tied to, the nearest first. */
    public Set<Source> of(Source scan) {
        Set<Source> found = reached(scan, field -> isInserted(field.source()));
        found.remove(scan);
        return found;
    }

    /** A field of one scan, and the field of another that it must equal. Rows that are equal in them have one token. */
    public record Tie(Field from, Field to) {}

    /** The ties by one column from a scan to others, with no scan between. */
    public List<Tie> direct(Source scan) {
        List<Tie> found = new ArrayList<>();
        for (Locator<Field> own : locators(scan)) {
            Field field = own.columns().get(0);
            for (Field origin : own.columns().size() == 1 ? flows.origins(field) : Set.<Field>of()) {
                Source other = origin.source();
                if (other != scan
                        && locators(other).stream()
                                .anyMatch(locator -> flowsInto(locator, own, List.of(Set.of(origin))))
                        && groupOf(other).equals(groupOf(scan))) {
                    found.add(new Tie(field, origin));
                }
            }
        }
        return found;
    }

    /** Whether, for each row of a block, a scan inside it needs only rows that have that row's token. */
    public boolean isTied(Source scan, Block block, List<Locator<Field>> outer) {
        return reached(scan, field -> isOuter(field, block)).stream()
                .flatMap(source -> locators(source).stream())
                .anyMatch(locator -> isTied(locator, block, outer));
    }

    /** The same for some fields that are used inside the block. */
    public boolean isTied(Locator<Field> inner, Block block, List<Locator<Field>> outer) {
        List<Set<Field>> origins = origins(inner, field -> isOuter(field, block));
        return outer.stream().anyMatch(locator -> flowsInto(locator, inner, origins));
    }

    /** The scan, and those that it is tied to. The search ends before the sources whose fields {@code last} picks. */
    private Set<Source> reached(Source scan, Predicate<Field> last) {
        Set<Source> found = new LinkedHashSet<>(List.of(scan));
        Deque<Source> pending = new ArrayDeque<>(found);
        while (!pending.isEmpty()) {
            Source next = pending.pop();
            for (Locator<Field> own : locators(next)) {
                List<Set<Field>> origins = origins(own, last);
                for (Field origin : origins.get(0)) {
                    Source other = origin.source();
                    // Two fields that come out of a common table may be those of different rows.
                    boolean oneRow = origins.size() == 1 || other.block().encloses(next.block());
                    if (oneRow
                            && !found.contains(other)
                            && !last.test(origin)
                            && locators(other).stream().anyMatch(locator -> flowsInto(locator, own, origins))
                            && groupOf(other).equals(groupOf(scan))) {
                        found.add(other);
                        pending.add(other);
                    }
                }
            }
        }
        return found;
    }

    private List<Set<Field>> origins(Locator<Field> locator, Predicate<Field> last) {
        return locator.columns().stream()
                .map(field -> flows.origins(field, last))
                .toList();
    }

    private static boolean flowsInto(Locator<Field> from, Locator<Field> to, List<Set<Field>> origins) {
        return from.meets(to)
                && IntStream.range(0, origins.size())
                        .allMatch(index ->
                                origins.get(index).contains(from.columns().get(index)));
    }

    private String groupOf(Source scan) {
        return ((Distribution.Sharded) context.distribution(scan.table()))
                .group()
                .name();
    }

    private static boolean isOuter(Field field, Block block) {
        return field.source().block().encloses(block);
    }

    /** A row that is being inserted has not drawn its children to its node yet. */
    private static boolean isInserted(Source source) {
        return source.block().core() instanceof Dml.Insert;
    }
}
