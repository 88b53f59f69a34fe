package io.shardwright.advisor.profile;

import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The profiles of all tables of a data set, which share one budget of rows to simulate with. */
public final class Profiler {
    /** The standard error of a correlation is then under 0.005. */
    private static final int MOST_SAMPLE_ROWS = 50_000;

    private static final int FEWEST_SAMPLE_ROWS = 2_000;
    private static final int SAMPLE_BUDGET = 120_000;

    private final Dataset dataset;
    private final Map<TableName, TableProfile> tables = new LinkedHashMap<>();

    public Profiler(Dataset dataset) {
        this.dataset = dataset;
        DuckDbScanner scanner = new DuckDbScanner(dataset);
        double allRows = Math.max(
                1, dataset.tables().stream().mapToLong(DataTable::loadedRows).sum());
        List<DataTable> largestFirst = new ArrayList<>(dataset.tables());
        largestFirst.sort(Comparator.comparingLong(DataTable::rows)
                .thenComparingLong(DataTable::bytes)
                .reversed()
                .thenComparing(DataTable::name));
        for (DataTable table : largestFirst) {
            int share = (int) (SAMPLE_BUDGET * (table.loadedRows() / allRows));
            int sampleRows = Math.max(FEWEST_SAMPLE_ROWS, Math.min(MOST_SAMPLE_ROWS, share));
            tables.put(table.name(), new TableProfile(scanner, table, sampleRows));
        }
    }

    public Dataset dataset() {
        return dataset;
    }

    /** Largest first. */
    public List<TableProfile> tables() {
        return List.copyOf(tables.values());
    }

    public TableProfile table(TableName name) {
        return Objects.requireNonNull(tables.get(name));
    }
}
