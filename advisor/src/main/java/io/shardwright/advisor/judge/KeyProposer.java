package io.shardwright.advisor.judge;

import static io.shardwright.core.key.ShardKey.hashed;
import static io.shardwright.core.key.ShardKey.ranged;

import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Conditions;
import io.shardwright.advisor.simulation.Demand;
import io.shardwright.advisor.simulation.Query;
import io.shardwright.advisor.simulation.Use;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.source.FieldType;
import io.shardwright.advisor.workload.QueryPattern;
import io.shardwright.core.key.ShardKey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Thinks of the keys worth judging for one table, from its statements, constraints and values, but never its names. */
final class KeyProposer {
    /** With fewer rows, quantiles and trends mean nothing. */
    static final int FEWEST_TELLING_ROWS = 200;

    /** A field whose commonest value has more of the rows than this is also tried with a second field. */
    private static final double LUMPY = 0.01;

    private static final int FIELDS_FROM_DATA = 3;

    private final TableProfile table;
    private final List<Field> usable;
    private final Map<String, Double> fixed = new HashMap<>();
    private final Map<String, Double> bounded = new HashMap<>();
    private final Map<List<String>, Double> pairs = new HashMap<>();

    KeyProposer(TableProfile table, Demand demand) {
        this.table = table;
        this.usable = table.table().fields().stream().filter(Field::canBeKey).toList();
        for (Query query : demand.queries()) {
            for (Use use : query.usesOf(table.name())) {
                if (!use.inserts()) {
                    note(use, query);
                }
            }
        }
    }

    private void note(Use use, Query query) {
        List<String> ranges = Conditions.boundedFields(use.access().condition());
        ranges.forEach(field -> bounded.merge(field, query.weight(), Double::sum));
        for (String field : use.fixedFields()) {
            fixed.merge(field, query.weight(), Double::sum);
            ranges.forEach(second -> pairs.merge(List.of(field, second), 2 * query.weight(), Double::sum));
            use.fixedFields().forEach(second -> pairs.merge(List.of(field, second), query.weight(), Double::sum));
        }
        for (QueryPattern.Join join : query.pattern().joins()) {
            if (join.leftAccess() == use.position() || join.rightAccess() == use.position()) {
                String field = join.leftAccess() == use.position() ? join.leftField() : join.rightField();
                fixed.merge(field, query.weight() / 4, Double::sum);
            }
        }
    }

    /** The most promising first. Every field gets its plainest key before any gets a variant. */
    List<ShardKey> propose(int most) {
        boolean telling = table.table().loadedRows() >= FEWEST_TELLING_ROWS;
        List<Field> leads = leads(Math.max(2, most / 2));
        Set<ShardKey> keys = new LinkedHashSet<>();
        for (Field lead : leads) {
            keys.add(ShardKey.of(telling && prefersRanges(lead) ? ranged(lead.name()) : hashed(lead.name())));
        }
        for (Field lead : telling ? leads : List.<Field>of()) {
            boolean paired = usable.stream()
                    .anyMatch(second -> bounded.containsKey(second.name())
                            && pairs.containsKey(List.of(lead.name(), second.name())));
            if (fixed.containsKey(lead.name()) && keys.size() < most && (paired ? !isUnique(lead) : isLumpy(lead))) {
                splitter(lead.name())
                        .ifPresent(second -> keys.add(ShardKey.of(hashed(lead.name()), ranged(second.name()))));
            }
        }
        for (Field lead : telling ? leads : List.<Field>of()) {
            keys.add(ShardKey.of(ranged(lead.name())));
            keys.add(ShardKey.of(hashed(lead.name())));
            if (fixed.containsKey(lead.name()) && keys.size() < most && isLumpy(lead)) {
                splitter(lead.name())
                        .ifPresent(second -> keys.add(ShardKey.of(ranged(lead.name()), ranged(second.name()))));
            }
        }
        return keys.stream().limit(most).toList();
    }

    private boolean prefersRanges(Field field) {
        return field.rangesPrune() && weight(bounded, field) > weight(fixed, field);
    }

    private boolean isLumpy(Field field) {
        return !isUnique(field)
                && table.profile(List.of(field.name()))
                                .mostCommonValues()
                                .get(0)
                                .share()
                        > LUMPY;
    }

    private boolean isUnique(Field field) {
        return table.isDeclaredUnique(List.of(field.name()));
    }

    /** Those that statements use, then those of constraints, then those that the data alone suggests. */
    private List<Field> leads(int most) {
        Set<Field> leads = new LinkedHashSet<>();
        usable.stream()
                .filter(field -> weight(fixed, field) + weight(bounded, field) > 0)
                .sorted(Comparator.comparing((Field field) -> field.type() == FieldType.BOOLEAN)
                        .thenComparingDouble(field -> -weight(fixed, field) - weight(bounded, field)))
                .forEach(leads::add);
        List<String> constrained = new ArrayList<>();
        table.table().uniqueKeys().forEach(index -> constrained.addAll(index.fields()));
        table.table().foreignKeys().forEach(key -> constrained.addAll(key.columns()));
        constrained.forEach(name -> table.table().keyField(name).ifPresent(leads::add));
        if (leads.size() < most) {
            usable.stream()
                    .filter(field -> !leads.contains(field) && canIdentify(field))
                    .filter(field -> table.distinctValues(field.name()) >= Math.min(2, table.rows()))
                    .sorted(Comparator.comparing((Field field) -> field.type().isTime())
                            .thenComparingLong(field -> -Math.round(Math.log10(table.distinctValues(field.name())))))
                    .limit(Math.max(1, FIELDS_FROM_DATA + 1 - leads.size()))
                    .toList()
                    .forEach(leads::add);
        }
        return (leads.isEmpty() ? usable : leads).stream().limit(most).toList();
    }

    /** Amounts and flags identify nothing. */
    private boolean canIdentify(Field field) {
        return field.type() != FieldType.BOOLEAN
                && field.type() != FieldType.DOUBLE
                && field.type() != FieldType.DECIMAL
                && table.statistics(field.name()).missingShare() < 0.5;
    }

    /**
     * The field that best cuts up one value of {@code lead}: one that statements use beside it, or else a time, or else
     * the one with the most values.
     */
    Optional<Field> splitter(String lead) {
        double enough = Math.min(10, table.rows() / 2.0);
        return usable.stream()
                .filter(field -> !field.name().equals(lead) && canIdentify(field))
                .filter(field -> table.distinctValues(field.name()) >= enough)
                .min(Comparator.comparingDouble((Field field) -> -pairs.getOrDefault(List.of(lead, field.name()), 0.0))
                        .thenComparing(field -> table.statistics(field.name()).missingShare() > 0)
                        .thenComparing(field -> !field.type().isTime())
                        .thenComparingLong(field -> field.type().isTime()
                                ? 0
                                : -Math.round(Math.log10(table.distinctValues(field.name())))));
    }

    private static double weight(Map<String, Double> weights, Field field) {
        return weights.getOrDefault(field.name(), 0.0);
    }
}
