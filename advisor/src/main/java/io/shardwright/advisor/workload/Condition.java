package io.shardwright.advisor.workload;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The part of a filter that can narrow the nodes to visit. Whatever cannot is replaced by {@link #ALWAYS}. */
@SuppressWarnings("ClassInitializationDeadlock") // the records have no static state
public sealed interface Condition {
    Condition ALWAYS = new And(List.of());
    Condition NEVER = new Or(List.of());

    record And(List<Condition> parts) implements Condition {}

    /** Also the form of an IN list, and of an insert of several rows. */
    record Or(List<Condition> parts) implements Condition {}

    /** A condition on one field. */
    sealed interface Comparison extends Condition {
        String field();
    }

    record Equal(String field, Operand value) implements Comparison {}

    /** A missing bound leaves that end open. */
    record Range(
            String field, @Nullable Bound low, @Nullable Bound high) implements Comparison {}

    record Bound(Operand value, boolean inclusive) {}

    /** Joins the two ends of a field's range, where they are given one after the other. */
    static Condition and(List<? extends Condition> parts) {
        List<Condition> flat = new ArrayList<>();
        for (Condition part : parts) {
            if (part.equals(NEVER)) {
                return NEVER;
            }
            for (Condition term : part instanceof And and ? and.parts() : List.of(part)) {
                if (term instanceof Range second
                        && !flat.isEmpty()
                        && flat.get(flat.size() - 1) instanceof Range first
                        && first.field().equals(second.field())
                        && (first.low() == null || second.low() == null)
                        && (first.high() == null || second.high() == null)) {
                    flat.set(
                            flat.size() - 1,
                            new Range(
                                    first.field(),
                                    first.low() == null ? second.low() : first.low(),
                                    first.high() == null ? second.high() : first.high()));
                } else {
                    flat.add(term);
                }
            }
        }
        return flat.size() == 1 ? flat.get(0) : new And(List.copyOf(flat));
    }

    static Condition or(List<? extends Condition> parts) {
        List<Condition> flat = new ArrayList<>();
        for (Condition part : parts) {
            if (part.equals(ALWAYS)) {
                return ALWAYS;
            }
            flat.addAll(part instanceof Or or ? or.parts() : List.of(part));
        }
        return flat.size() == 1 ? flat.get(0) : new Or(List.copyOf(flat));
    }

    /** Whether any of its operands is a known value. */
    default boolean hasValue() {
        return comparisons()
                .flatMap(leaf -> leaf instanceof Range range
                        ? Stream.of(range.low(), range.high())
                                .filter(Objects::nonNull)
                                .map(Bound::value)
                        : Stream.of(((Equal) leaf).value()))
                .anyMatch(Operand.Value.class::isInstance);
    }

    /** Its leaves, left to right. */
    default Stream<Comparison> comparisons() {
        if (this instanceof And and) {
            return and.parts().stream().flatMap(Condition::comparisons);
        }
        if (this instanceof Or or) {
            return or.parts().stream().flatMap(Condition::comparisons);
        }
        return Stream.of((Comparison) this);
    }

    /** This condition with each leaf replaced, left to right. */
    default Condition map(Function<Comparison, Condition> replacement) {
        if (this instanceof And and) {
            return and(and.parts().stream().map(part -> part.map(replacement)).toList());
        }
        if (this instanceof Or or) {
            return or(or.parts().stream().map(part -> part.map(replacement)).toList());
        }
        return replacement.apply((Comparison) this);
    }
}
