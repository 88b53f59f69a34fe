package io.shardwright.advisor.simulation;

import io.shardwright.advisor.profile.RankedColumn;
import io.shardwright.advisor.profile.RowSample;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.source.Target;
import io.shardwright.advisor.workload.Condition;
import io.shardwright.advisor.workload.Operand;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.prune.KeyCondition;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The runs of one access as conditions on one key, ready for the router's pruner.
 *
 * <p>Values that the workload shows are used as they are. For the rest, each run is about one row of the table and takes
 * that row's values, so a key with many rows is asked for often. The rows are picked at even steps in token order, which
 * adds next to no noise to that of the sample.
 */
final class Draws {

    private static final int FEWEST_DRAWS = 16;

    /** The share of the rows that lies between two bounds of unknown value. */
    private static final double UNKNOWN_WIDTH = 0.01;

    /** The share of the rows that comes after an unknown time. */
    private static final double UNKNOWN_RECENCY = 0.05;

    /** Spreads the further values of an IN list over the sample. */
    private static final long STRIDE = 2_654_435_761L;

    private final KeyedRows rows;
    private final RowSample sample;
    private final List<String> names;
    private final List<Field> fields = new ArrayList<>();
    private final Map<KeyCondition, Double> shares = new LinkedHashMap<>();
    private final double drawnShare;
    private final int drawn;

    /** @param mostDraws for a condition with one value; others take longer to prune, and get fewer */
    Draws(Use use, KeyedRows rows, int mostDraws) {
        this.rows = rows;
        this.sample = rows.table().sample();
        this.names = rows.key().names();
        names.forEach(name -> fields.add(rows.table().field(name)));
        if (!Conditions.mentions(use.template(), names.get(0))) {
            shares.put(KeyCondition.ANY, 1.0);
            this.drawnShare = 0;
            this.drawn = 0;
            return;
        }
        double rest = 1;
        for (int index = 0; index < use.seen().size(); index++) {
            Use.Seen seen = use.seen().get(index);
            if (showsValues(seen.condition())) {
                int row = (int) (index * STRIDE % rows.size());
                shares.merge(new Run(seen.condition(), row, true).convert(seen.condition()), seen.share(), Double::sum);
                rest -= seen.share();
            }
        }
        this.drawnShare = rest < 1e-6 ? 0 : rest;
        this.drawn = drawnShare == 0 ? 0 : drawCount(use.template(), mostDraws);
        draw(use.template().map(leaf -> names.contains(leaf.field()) ? leaf : Condition.ALWAYS), use.phase());
    }

    private void draw(Condition template, double phase) {
        boolean listsValues =
                template.comparisons().filter(Condition.Equal.class::isInstance).count() > names.size();
        KeyCondition condition = KeyCondition.ANY;
        int previous = -1;
        int[] stepped = IntStream.range(0, drawn)
                .map(draw -> rows.rowAt((int) ((draw + phase) * rows.size() / drawn)))
                .toArray();
        // No comparison matches a missing value, so nobody asks for one.
        List<KeyValue> first = sample.column(fields.get(0));
        int[] present = Arrays.stream(stepped)
                .filter(row -> !first.get(row).equals(fields.get(0).target().missing()))
                .toArray();
        int[] picked = present.length == 0 ? stepped : present;
        for (int row : picked) {
            if (previous < 0 || listsValues || !rows.haveSameToken(row, previous)) {
                condition = new Run(template, row, false).convert(template);
            }
            shares.merge(condition, drawnShare / picked.length, Double::sum);
            previous = row;
        }
    }

    private boolean showsValues(Condition condition) {
        return condition
                .comparisons()
                .noneMatch(comparison -> comparison instanceof Condition.Equal equal
                        && equal.field().equals(names.get(0))
                        && equal.value() instanceof Operand.Unknown);
    }

    private int drawCount(Condition template, int mostDraws) {
        long values = template.comparisons()
                .filter(comparison -> comparison.field().equals(names.get(0)))
                .count();
        int most = Conditions.fixes(template, names.get(0)) ? (int) (mostDraws / values) : mostDraws / 4;
        return Math.min(rows.size(), Math.max(FEWEST_DRAWS, most));
    }

    /** Empty if the run gives the key's first field no value that is known. */
    Optional<KeyCondition> ofRealRun(Condition run) {
        return Conditions.mentions(run, names.get(0)) && showsValues(run)
                ? Optional.of(new Run(run, 0, true).convert(run))
                : Optional.empty();
    }

    /** Each condition with its share of the runs. */
    Map<KeyCondition, Double> shares() {
        return shares;
    }

    /** The share of the runs whose values came from the table's rows. */
    double drawnShare() {
        return drawnShare;
    }

    /** The share of the runs that one draw stands for, or 0 if no row of the sample was passed over. */
    double step() {
        return drawn == 0 || drawn == rows.size() ? 0 : drawnShare / drawn;
    }

    /** One run: a condition, and the row that supplies the values it lacks. */
    private final class Run {
        private final Condition condition;
        private final int row;
        private final boolean keepsValues;
        private final Map<String, Map<Operand, Integer>> ordinals = new HashMap<>();

        Run(Condition condition, int row, boolean keepsValues) {
            this.condition = condition;
            this.row = row;
            this.keepsValues = keepsValues;
        }

        private KeyCondition convert(Condition part) {
            if (part instanceof Condition.And and) {
                return KeyCondition.and(and.parts().stream().map(this::convert).toList());
            }
            if (part instanceof Condition.Or or) {
                return KeyCondition.or(or.parts().stream().map(this::convert).toList());
            }
            int position = names.indexOf(((Condition.Comparison) part).field());
            if (position < 0) {
                return KeyCondition.ANY;
            }
            if (part instanceof Condition.Equal equal) {
                return KeyCondition.equal(position, value(fields.get(position), equal.value()));
            }
            Field field = fields.get(position);
            if (!field.rangesPrune()
                    || rows.key().fields().get(position).hashed()
                    || sample.ranked(field).distinctValues() < 2) {
                return KeyCondition.ANY;
            }
            Condition.Range range = (Condition.Range) part;
            Condition.Bound low = range.low();
            Condition.Bound high = range.high();
            return KeyCondition.and(
                    low == null ? KeyCondition.ANY : KeyCondition.above(position, end(field, low, -1), true),
                    high == null
                            ? KeyCondition.ANY
                            : KeyCondition.below(position, end(field, high, 1), high.inclusive() || !keepsValues));
        }

        private KeyValue value(Field field, Operand operand) {
            if (operand instanceof Operand.Value known
                    && (keepsValues || known.value().equals(field.target().missing()))) {
                return known.value();
            }
            Map<Operand, Integer> listed = ordinals.computeIfAbsent(field.name(), name -> new HashMap<>());
            int ordinal = listed.getOrDefault(operand, listed.size());
            listed.put(operand, ordinal);
            return sample.column(field).get((int) ((row + ordinal * STRIDE) % rows.size()));
        }

        /** An example's range keeps its width in rows, and slides to lie around this run's row. */
        private KeyValue end(Field field, Condition.Bound bound, int side) {
            Condition.Bound other = opposite(field, side);
            if (bound.value() instanceof Operand.Value known && (keepsValues || other == null)) {
                return known.value();
            }
            RankedColumn sorted = sample.ranked(field);
            int missing = (int) Math.round(
                    rows.size() * rows.table().statistics(field.name()).missingShare());
            int lowest = field.target() == Target.MONGODB ? missing : 0;
            int present = rows.size() - missing;
            double rank = sorted.rowsBelow(sorted.value(row));
            if (other == null) {
                rank = side < 0 && field.type().isTime() ? lowest + present * (1 - UNKNOWN_RECENCY) : rank;
            } else if (bound.value() instanceof Operand.Value one && other.value() instanceof Operand.Value two) {
                rank += side * Math.abs(sorted.rowsBelow(one.value()) - sorted.rowsBelow(two.value())) / 2.0;
            } else {
                rank += side * present * UNKNOWN_WIDTH / 2;
            }
            return sorted.quantile((int) Math.max(lowest, Math.min(lowest + present - 1, rank)));
        }

        private Condition.@Nullable Bound opposite(Field field, int side) {
            for (Condition.Comparison comparison : condition.comparisons().toList()) {
                if (comparison instanceof Condition.Range range && range.field().equals(field.name())) {
                    Condition.Bound bound = side < 0 ? range.high() : range.low();
                    if (bound != null) {
                        return bound;
                    }
                }
            }
            return null;
        }
    }
}
