package io.shardwright.advisor.profile;

import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Field;
import io.shardwright.core.key.KeyValue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A random sample of a table's rows in arrival order, the same on every run. A column is fetched when first used. */
public final class RowSample {
    private static final long BUCKETS = 1L << 32;

    private final DuckDbScanner scanner;
    private final DataTable table;
    private final String rowsQuery;
    private final int size;
    private final Map<String, List<KeyValue>> columns = new HashMap<>();
    private final Map<String, RankedColumn> rankedColumns = new HashMap<>();

    RowSample(DuckDbScanner scanner, DataTable table, int wanted) {
        this.scanner = scanner;
        this.table = table;
        this.rowsQuery = " FROM " + table.relation()
                + (table.loadedRows() <= wanted
                        ? ""
                        : " WHERE hash(" + DataTable.ARRIVAL + ") % " + BUCKETS + " < "
                                + BUCKETS * wanted / table.loadedRows());
        this.size = table.loadedRows() <= wanted
                ? (int) table.loadedRows()
                : scanner.row("SELECT count(*)" + rowsQuery, row -> row.getInt(1));
    }

    public int size() {
        return size;
    }

    /** Its share of all the table's rows in the source. */
    public double fraction() {
        return size >= table.rows() ? 1 : (double) size / table.rows();
    }

    /** One value for each row, oldest first. */
    public List<KeyValue> column(Field field) {
        return columns.computeIfAbsent(
                field.name(),
                name -> scanner.rows(
                        "SELECT " + field.column() + rowsQuery + " ORDER BY " + DataTable.ARRIVAL,
                        row -> field.read(row, 1)));
    }

    public RankedColumn ranked(Field field) {
        return rankedColumns.computeIfAbsent(field.name(), name -> RankedColumn.of(column(field), value -> value));
    }
}
