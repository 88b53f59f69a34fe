package io.shardwright.advisor.profile;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Joiner;
import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableMap;
import io.shardwright.advisor.advice.KeyProfile;
import io.shardwright.advisor.advice.KeyProfile.CommonValue;
import io.shardwright.advisor.advice.KeyProfile.Count;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Field;
import io.shardwright.advisor.source.FieldType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Counts over all loaded rows of one table. Each is made once, when first asked for. */
public final class TableProfile {
    private static final int COMMON_VALUES = 10;

    /** A value's count and its first row share a long, so that one pass finds the commonest, ties in a fixed order. */
    private static final long ROW_RANGE = 1L << 31;

    private final DuckDbScanner scanner;
    private final DataTable table;
    private final Supplier<RowSample> sample;
    private final Supplier<Map<String, FieldStatistics>> statistics = Suppliers.memoize(this::readStatistics);
    private final Map<List<String>, KeyProfile> profiles = new HashMap<>();
    private final Map<List<Field>, Tally> tallies = new HashMap<>();

    /** A rough first look at a field, cheap enough to take of every one. */
    public record FieldStatistics(double distinctValues, double missingShare) {}

    private record Tally(long values, long once, long twice, long missingRows, List<Long> commonest) {}

    TableProfile(DuckDbScanner scanner, DataTable table, int sampleRows) {
        this.scanner = scanner;
        this.table = table;
        this.sample = Suppliers.memoize(() -> new RowSample(scanner, table, sampleRows));
    }

    public DataTable table() {
        return table;
    }

    public TableName name() {
        return table.name();
    }

    public long rows() {
        return table.rows();
    }

    public Field field(String name) {
        return table.field(name).orElseThrow();
    }

    public RowSample sample() {
        return sample.get();
    }

    public FieldStatistics statistics(String field) {
        return statistics.get().getOrDefault(field, new FieldStatistics(1, 0));
    }

    public double distinctValues(String field) {
        return statistics(field).distinctValues();
    }

    private Map<String, FieldStatistics> readStatistics() {
        List<Field> fields = table.fields().stream()
                .filter(field -> field.type() != FieldType.OTHER)
                .toList();
        if (fields.isEmpty() || table.loadedRows() == 0) {
            return Map.of();
        }
        String counts = fields.stream()
                .map(field -> "approx_count_distinct(" + field.column() + "), count(" + field.column() + ")")
                .collect(joining(", "));
        return scanner.row("SELECT " + counts + " FROM " + table.relation(), row -> {
            Map<String, FieldStatistics> found = new HashMap<>();
            for (int index = 0; index < fields.size(); index++) {
                long present = row.getLong(2 * index + 2);
                double distinct = Math.max(1, Math.min(present, row.getLong(2 * index + 1)));
                // Where the loaded rows hardly repeat, the values grow with the rows.
                double scale = distinct > present / 2.0 ? 1 / table.sampleFraction() : 1;
                found.put(
                        fields.get(index).name(),
                        new FieldStatistics(distinct * scale, 1 - (double) present / table.loadedRows()));
            }
            return found;
        });
    }

    /** Whether a constraint makes these fields unique. */
    public boolean isDeclaredUnique(List<String> fields) {
        return table.uniqueKeys().stream()
                .anyMatch(index -> !index.fields().isEmpty() && fields.containsAll(index.fields()));
    }

    public KeyProfile profile(List<String> fields) {
        return profiles.computeIfAbsent(fields, this::count);
    }

    private KeyProfile count(List<String> names) {
        List<Field> fields = names.stream().map(this::field).toList();
        if (table.loadedRows() == 0 || fields.stream().anyMatch(field -> field.type() == FieldType.OTHER)) {
            return new KeyProfile(Count.exactly(0), List.of(), 0, 0);
        }
        Tally tally = hasUniqueField(fields) ? tallyOfUnique() : tally(fields);
        boolean unique = tally.once() == table.loadedRows() && tally.missingRows() == 0 && isDeclaredUnique(names);
        Extrapolation whole = new Extrapolation(table.loadedRows(), table.rows());
        Count distinct =
                unique ? Count.exactly(table.rows()) : whole.distinct(tally.values(), tally.once(), tally.twice());
        Map<Long, KeyProfile.Value> values = valuesAt(
                fields, tally.commonest().stream().map(TableProfile::firstRow).toList());
        List<CommonValue> commonest = new ArrayList<>();
        for (long packed : tally.commonest()) {
            Count frequency = unique ? Count.exactly(1) : whole.frequency(packed / ROW_RANGE, distinct.value());
            commonest.add(new CommonValue(
                    Objects.requireNonNull(values.get(firstRow(packed))),
                    frequency,
                    (double) frequency.value() / table.rows()));
        }
        return new KeyProfile(
                distinct,
                commonest,
                (double) tally.missingRows() / table.loadedRows(),
                Math.max(1, table.rows() / commonest.get(0).frequency().value()));
    }

    /** Whether one field alone tells all rows apart, which spares a compound key its own count. */
    private boolean hasUniqueField(List<Field> fields) {
        return fields.size() > 1
                && fields.stream().allMatch(field -> statistics(field.name()).missingShare() == 0)
                && fields.stream()
                        .filter(field -> statistics(field.name()).distinctValues() > table.rows() / 2.0)
                        .anyMatch(field -> tally(List.of(field)).once() == table.loadedRows());
    }

    private Tally tallyOfUnique() {
        List<Long> firstRows = LongStream.range(0, Math.min(COMMON_VALUES, table.loadedRows()))
                .map(row -> 2 * ROW_RANGE - 1 - row)
                .boxed()
                .toList();
        return new Tally(table.loadedRows(), table.loadedRows(), 0, 0, firstRows);
    }

    /** Values are told apart by their 64-bit hashes, which takes half the time and memory of grouping by text. */
    private Tally tally(List<Field> fields) {
        return tallies.computeIfAbsent(fields, this::scan);
    }

    private Tally scan(List<Field> fields) {
        String missing =
                fields.stream().map(field -> field.column() + " IS NULL").collect(joining(" OR "));
        return scanner.row(
                "SELECT count(*), count_if(n = 1), count_if(n = 2), coalesce(sum(n) FILTER (missing), 0)::BIGINT,"
                        + " max(n * " + ROW_RANGE + " + " + (ROW_RANGE - 1) + " - first_row, " + COMMON_VALUES + ")"
                        + " FROM (SELECT count(*) AS n, min(" + DataTable.ARRIVAL + ") AS first_row, "
                        + "bool_or(" + missing + ") AS missing FROM " + table.relation() + " GROUP BY hash("
                        + columns(fields) + "))",
                row -> new Tally(
                        row.getLong(1),
                        row.getLong(2),
                        row.getLong(3),
                        row.getLong(4),
                        Arrays.stream((Object[]) row.getArray(5).getArray())
                                .map(Long.class::cast)
                                .toList()));
    }

    private static long firstRow(long packed) {
        return ROW_RANGE - 1 - packed % ROW_RANGE;
    }

    private Map<Long, KeyProfile.Value> valuesAt(List<Field> fields, List<Long> rows) {
        String query = "SELECT %1$s, %2$s FROM %3$s WHERE %1$s IN (%4$s)"
                .formatted(
                        DataTable.ARRIVAL,
                        columns(fields),
                        table.relation(),
                        Joiner.on(", ").join(rows));
        return ImmutableMap.copyOf(scanner.rows(query, row -> {
            List<KeyValue> values = new ArrayList<>();
            for (Field field : fields) {
                values.add(field.read(row, values.size() + 2));
            }
            return Map.entry(row.getLong(1), value(fields, values));
        }));
    }

    /** The values of these fields as a report shows them. */
    public static KeyProfile.Value value(List<Field> fields, List<KeyValue> values) {
        Map<String, @Nullable Object> plain = new LinkedHashMap<>();
        for (int index = 0; index < fields.size(); index++) {
            Field field = fields.get(index);
            KeyValue value = values.get(index);
            plain.put(field.name(), value instanceof KeyValue.Text text ? text.value() : field.plain(value));
        }
        return new KeyProfile.Value(plain);
    }

    /** The loaded rows whose {@code column} differs from {@code parentColumn} of the row that they refer to. */
    public long disagreements(ForeignKey key, String column, TableProfile parent, String parentColumn) {
        String match = IntStream.range(0, key.columns().size())
                .mapToObj(index -> "child." + field(key.columns().get(index)).column() + " = parent."
                        + parent.field(key.targetColumns().get(index)).column())
                .collect(joining(" AND "));
        return scanner.row(
                "SELECT count(*) FROM " + table.relation() + " child JOIN " + parent.table.relation() + " parent ON "
                        + match + " WHERE child." + field(column).column() + " IS DISTINCT FROM parent."
                        + parent.field(parentColumn).column(),
                row -> row.getLong(1));
    }

    private static String columns(List<Field> fields) {
        return fields.stream().map(Field::column).collect(joining(", "));
    }
}
