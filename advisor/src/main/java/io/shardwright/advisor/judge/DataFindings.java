package io.shardwright.advisor.judge;

import static io.shardwright.advisor.advice.Finding.Severity.NOTE;
import static io.shardwright.advisor.advice.Finding.Severity.WARNING;
import static io.shardwright.advisor.advice.Words.count;
import static io.shardwright.advisor.advice.Words.number;
import static io.shardwright.advisor.advice.Words.percent;

import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Finding.Kind;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.KeyProfile;
import io.shardwright.advisor.profile.TableProfile;
import io.shardwright.advisor.simulation.Forecaster;
import io.shardwright.advisor.simulation.KeyedRows;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.source.FieldType;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.key.ShardKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Puts into words what a table's rows say against a key.
 *
 * @param splitter the field that would best follow the key's own
 */
record DataFindings(
        TableProfile table,
        ShardKey key,
        KeyedRows rows,
        Forecast forecast,
        Forecaster.Inserts inserts,
        Optional<Field> splitter) {
    /** With fewer values for each node, one value more or less unbalances it. */
    private static final int VALUES_PER_NODE = 8;

    /** A value is jumbo if it has this share of the rows, or a quarter of one node's, or this many bytes. */
    private static final double JUMBO_SHARE = 0.05;

    private static final long JUMBO_BYTES = 256L << 20;
    private static final double SKEWED = 1.25;
    private static final double HOT_SPOT = 1.5;
    private static final double OFTEN_MISSING = 0.01;

    List<Finding> all() {
        if (table.table().loadedRows() < KeyProposer.FEWEST_TELLING_ROWS) {
            return List.of();
        }
        return Stream.of(fewValues(), jumbo(), skew(), missing(), collisions(), hotSpot())
                .flatMap(Optional::stream)
                .toList();
    }

    private Optional<Finding> fewValues() {
        KeyProfile.Count distinct = profile().distinctValues();
        if (distinct.value() >= Math.min(table.rows() / 2, (long) VALUES_PER_NODE * nodes())) {
            return Optional.empty();
        }
        return Optional.of(new Finding(
                Kind.FEW_VALUES,
                WARNING,
                "Too few values: the key has %s, so it can never use more than %s."
                        .formatted(number(distinct), count(distinct.value(), "node")),
                "Choose a field with more values"
                        + longerKey().map(", or extend the key to "::concat).orElse("") + "."));
    }

    private Optional<Finding> jumbo() {
        double bar = Math.max(
                Math.min(JUMBO_SHARE, 0.25 / nodes()),
                3.0 / profile().distinctValues().value());
        List<KeyProfile.CommonValue> jumbos = profile().mostCommonValues().stream()
                .filter(value -> value.frequency().low() > 1)
                .filter(value -> value.share() > Math.min(bar, 0.55)
                        || value.share() * table.table().bytes() > JUMBO_BYTES)
                .toList();
        if (jumbos.isEmpty()) {
            return Optional.empty();
        }
        KeyProfile.CommonValue top = jumbos.get(0);
        String remedy = longerKey()
                .map("Extend the key to %s, so that its rows can be split; or give"::formatted)
                .orElse("Give");
        return Optional.of(new Finding(
                Kind.JUMBO,
                WARNING,
                "Jumbo value: %s has %s rows (%s) that cannot be split%s, so the key fills at most %s evenly.%s"
                        .formatted(
                                top.value(),
                                number(top.frequency()),
                                percent(top.share()),
                                key.startsHashed() ? ", hashed or not" : "",
                                count(profile().mostNodes(), "node"),
                                jumbos.size() > 1 ? " " + jumbos.size() + " values are jumbo in all." : ""),
                remedy + " that tenant a node of its own."));
    }

    private Optional<Finding> skew() {
        double fullest = forecast.nodes().stream()
                .mapToDouble(Forecast.NodeLoad::rows)
                .max()
                .orElseThrow();
        if (fullest < SKEWED / nodes() || profile().mostNodes() > 16L * nodes()) {
            return Optional.empty();
        }
        return Optional.of(new Finding(
                Kind.SKEW,
                WARNING,
                "Skewed: the fullest node would hold %s of the rows, where an even share is %s."
                        .formatted(percent(fullest), percent(1.0 / nodes())),
                "Choose a key whose values are more alike in size."));
    }

    private Optional<Finding> missing() {
        double share = profile().missingShare();
        if (share < OFTEN_MISSING) {
            return Optional.empty();
        }
        return Optional.of(new Finding(
                Kind.MISSING_VALUES,
                share >= JUMBO_SHARE ? WARNING : NOTE,
                "Missing values: %s of the rows lack %s, and all count as one value."
                        .formatted(percent(share), key.fields().size() == 1 ? "the key" : "a field of the key"),
                "Choose fields that every row has: filling one in later moves the row."));
    }

    private Optional<Finding> collisions() {
        return key.fields().stream()
                .filter(ShardKey.Field::hashed)
                .map(field -> table.field(field.name()))
                .filter(field -> field.target() == Target.MONGODB
                        && (field.type() == FieldType.DOUBLE || field.type() == FieldType.DECIMAL))
                .findFirst()
                .map(field -> new Finding(
                        Kind.HASH_COLLISIONS,
                        WARNING,
                        "MongoDB hashes only the whole part of %s, which leaves %s among %s."
                                .formatted(
                                        field.name(), count(rows.distinctTokens(), "key"), count(rows.size(), "row")),
                        "Do not hash a number with a fraction."));
    }

    private Optional<Finding> hotSpot() {
        if (rows.isLoadedInKeyOrder()) {
            return Optional.of(new Finding(
                    Kind.INSERT_HOT_SPOT,
                    NOTE,
                    "The rows lie sorted by %s, as after a bulk load, so new rows are assumed to spread like the old."
                            .formatted(key.names().get(0)),
                    "If they do arrive one value after another, all inserts go to one node at a time."));
        }
        if (!inserts.uneven() || inserts.hottestShare() < HOT_SPOT / nodes()) {
            return Optional.empty();
        }
        String remedy = Math.abs(rows.monotonicity()) > 0.9
                ? "Hash %s, or put a field with many values before it."
                        .formatted(key.names().get(0))
                : "Begin the key with a field that has many values in use at any one time.";
        return Optional.of(new Finding(
                Kind.INSERT_HOT_SPOT,
                WARNING,
                "Write hot spot: one node takes %s of new rows, where an even share is %s."
                        .formatted(percent(inserts.hottestShare()), percent(1.0 / nodes())),
                remedy));
    }

    private Optional<String> longerKey() {
        return splitter.filter(field -> !key.names().contains(field.name())).map(field -> {
            List<ShardKey.Field> fields = new ArrayList<>(key.fields());
            fields.add(ShardKey.ranged(field.name()));
            return new ShardKey(fields).toString();
        });
    }

    private KeyProfile profile() {
        return table.profile(key.names());
    }

    private int nodes() {
        return forecast.nodes().size();
    }
}
