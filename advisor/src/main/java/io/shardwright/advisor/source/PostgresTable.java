package io.shardwright.advisor.source;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import java.math.RoundingMode;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Copies the columns of one PostgreSQL table that could be keys, or a sample of them, into DuckDB. */
record PostgresTable(Connection connection, Table table, long heapBytes, long bytes, List<DataTable.Index> indexes) {
    /** A larger table is never scanned whole: pages are drawn from it. */
    private static final long MOST_SCANNED_BYTES = 2L << 30;

    private static final long BYTES_TO_ESTIMATE_ROWS = 32L << 20;
    private static final int LONGEST_TEXT = 512;
    private static final int DECIMAL_DIGITS = 38;
    private static final int DECIMAL_SCALE = 10;
    private static final int FETCH_ROWS = 5_000;
    private static final Pattern NOW =
            Pattern.compile("(?i)now\\(\\)|current_timestamp|localtimestamp|_timestamp\\(\\)");

    /** Exact for a table that can be scanned, and otherwise estimated from some of its pages. */
    long countRows() throws SQLException {
        double fraction = heapBytes <= MOST_SCANNED_BYTES ? 1 : (double) BYTES_TO_ESTIMATE_ROWS / heapBytes;
        return Math.round(Jdbc.number(connection, "SELECT pg_catalog.count(*)" + from(fraction)) / fraction);
    }

    RawTable load(Loading loading, long rows, long budget) throws SQLException {
        double fraction = rows <= budget ? 1 : (double) budget / rows;
        if (Loading.isLarge(rows)) {
            loading.progress(
                    String.format(Locale.ROOT, "reading %,d rows of %s", Math.min(rows, budget), table.name()));
        }
        List<RawField> fields = new ArrayList<>();
        List<KeyType> types = new ArrayList<>();
        List<String> selected = new ArrayList<>();

        for (Column column : table.columns()) {
            if (column.keyType().isEmpty()) {
                fields.add(
                        column.baseType().startsWith("_")
                                ? RawField.array(column.name())
                                : RawField.unusable(
                                        column.name(), "is of type " + column.type() + ", which no key can have"));
                continue;
            }
            KeyType type = column.keyType().get();
            String name = Quoting.identifier(column.name());
            fields.add(RawField.of(column.name(), RowWriter.column(types.size()), FieldType.of(type)));

            selected.add(type.isText() ? "pg_catalog.left(" + name + ", " + LONGEST_TEXT + ")" : name);
            types.add(type);
        }
        RowWriter writer = new RowWriter(
                loading.scratch(), types.stream().map(PostgresTable::storedType).toList());
        try (Statement statement = connection.createStatement()) {
            statement.setFetchSize(FETCH_ROWS);
            try (ResultSet row = statement.executeQuery("SELECT " + String.join(", ", selected) + from(fraction))) {
                while (row.next()) {
                    @Nullable Object[] cells = new Object[types.size()];
                    for (int index = 0; index < cells.length; index++) {
                        cells[index] = cell(types.get(index), row.getString(index + 1));
                    }
                    writer.add(cells);
                }
            }
        }
        RawTable whole = new RawTable(table.name(), writer.flush(), fields, bytes, arrival(), indexes);
        boolean byRow = heapBytes <= MOST_SCANNED_BYTES;
        String method = String.format(
                Locale.ROOT, "%.3g%% of the %s, drawn at random", 100 * fraction, byRow ? "rows" : "pages");
        return fraction == 1 ? whole : whole.sampled(rows, new DataTable.Sampling(method, byRow));
    }

    /** Tables that inherit from this one are tables of their own. Each table has its own seed. */
    private String from(double fraction) {
        String from = " FROM " + (table.kind() == Table.Kind.PARTITIONED ? "" : "ONLY ")
                + table.name().sql() + " AS " + Sources.MARK;
        String method = heapBytes <= MOST_SCANNED_BYTES ? "BERNOULLI" : "SYSTEM";
        return fraction == 1
                ? from
                : from + " TABLESAMPLE " + method + " (" + 100 * fraction + ") REPEATABLE ("
                        + table.name().sql().hashCode() + ")";
    }

    /** Updates move rows, so the stored order is the last resort. */
    private RawTable.Arrival arrival() {
        return orderOf(TableKeys::drawsFromSequence, "which a sequence fills")
                .or(() -> orderOf(column -> TableKeys.defaultsTo(column, NOW), "which defaults to the current time"))
                .orElse(new RawTable.Arrival(null, "the order in which they are stored, which updates disturb"));
    }

    private Optional<RawTable.Arrival> orderOf(Predicate<Column> fits, String why) {
        return table.columns().stream()
                .filter(column -> column.keyType().isPresent() && fits.test(column))
                .findFirst()
                .map(column -> new RawTable.Arrival(column.name(), "the order of " + column.name() + ", " + why));
    }

    private static String storedType(KeyType type) {
        return switch (FieldType.of(type)) {
            case TEXT, UUID -> "VARCHAR";
            case DECIMAL -> "DECIMAL(" + DECIMAL_DIGITS + ", " + DECIMAL_SCALE + ")";
            default -> "BIGINT";
        };
    }

    /** A numeric that is not finite, or has more than 28 digits before the point, counts as NULL. */
    private static @Nullable Object cell(KeyType type, @Nullable String text) {
        if (text == null || type.isText() || type == KeyType.UUID) {
            return text;
        }
        KeyValue value = type.parse(text).orElse(KeyValue.NULL);
        if (value instanceof KeyValue.Int number) {
            return number.value();
        }
        return value instanceof KeyValue.Decimal decimal
                        && decimal.value().precision() - decimal.value().scale() < DECIMAL_DIGITS - DECIMAL_SCALE
                ? decimal.value().setScale(DECIMAL_SCALE, RoundingMode.HALF_EVEN)
                : null;
    }
}
