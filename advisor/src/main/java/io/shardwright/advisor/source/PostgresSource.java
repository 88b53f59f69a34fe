package io.shardwright.advisor.source;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ListMultimap;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.schema.SchemaReader;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads a live PostgreSQL database in one read-only transaction, so that all its tables are seen at one moment. */
record PostgresSource(Connection connection, Loading loading) {
    private static final List<String> SETTINGS = List.of(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            "SET LOCAL lock_timeout = '10s'",
            // Rows must come in the order in which they are stored.
            "SET LOCAL synchronize_seqscans = off",
            "SET LOCAL max_parallel_workers_per_gather = 0");

    private static final String SIZES = """
            SELECT n.nspname, c.relname, pg_catalog.pg_relation_size(c.oid), pg_catalog.pg_table_size(c.oid),
                   pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_schema_privilege(n.oid, 'USAGE'),
                   pg_catalog.row_security_active(c.oid)
            FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't'""";

    private static final String PLAIN_INDEXES = """
            SELECT n.nspname, t.relname, c.relname,
                   ARRAY(SELECT a.attname::text FROM pg_catalog.unnest(i.indkey) WITH ORDINALITY k (number, place)
                         JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.number
                         WHERE k.place <= i.indnkeyatts ORDER BY k.place)
            FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
            JOIN pg_catalog.pg_class t ON t.oid = i.indrelid JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
            WHERE NOT i.indisunique AND i.indisvalid AND i.indexprs IS NULL ORDER BY 1, 2, 3""";

    private static final String STATEMENTS_SCHEMA = """
            SELECT extnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_extension WHERE extname = 'pg_stat_statements'""";

    /** Leaves out what earlier runs of the advisor read, which carries {@link Sources#MARK}. */
    private static final String STATEMENTS = """
            SELECT query, calls, total_exec_time FROM %s.pg_stat_statements
            WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
              AND query IS NOT NULL AND calls > 0 AND pg_catalog.strpos(query, '%s') = 0""";

    private record Size(long heapBytes, long bytes, boolean readable, boolean filtered) {}

    static Dataset load(String url, Loading loading) {
        PostgresLogin login = new PostgresLogin(url);
        try (Connection connection = login.connect()) {
            connection.setAutoCommit(false);
            PostgresSource source = new PostgresSource(connection, loading);
            for (String setting : SETTINGS) {
                Jdbc.execute(connection, setting);
            }
            List<Dataset.RecordedStatement> statements = source.recordedStatements();
            source.loadTables();
            connection.rollback();
            return loading.finish(login.address(), loading.target(Target.POSTGRES), statements);
        } catch (SQLException failure) {
            throw new ShardwrightException(
                    SqlState.IO_ERROR,
                    "cannot read " + login.address() + ": " + failure.getMessage(),
                    "Try again with a role that may read every table, or on a restored copy.",
                    failure);
        }
    }

    private void loadTables() throws SQLException {
        Schema schema = SchemaReader.parse(texts(SchemaReader.QUERY).get(0));
        loading.declare(schema);
        Map<TableName, Size> sizes = ImmutableMap.copyOf(Jdbc.rows(connection, SIZES, PostgresSource::size));
        ListMultimap<TableName, DataTable.Index> indexes =
                ImmutableListMultimap.copyOf(Jdbc.rows(connection, PLAIN_INDEXES, PostgresSource::index));

        Map<PostgresTable, Long> rows = new LinkedHashMap<>();
        for (Table table : schema.tables()) {
            Size own = sizes.get(table.name());
            if (own == null || table.partition() || table.name().schema().equals("shardwright")) {
                continue;
            }
            if (!own.readable()) {
                loading.note("Table " + table.name() + " was left out: this role may not read it.");
                continue;
            }
            if (own.filtered()) {
                loading.note(
                        "Row security hides rows of " + table.name() + " from this role; the figures cover the rest.");
            }
            List<Size> parts = TableKeys.withPartitions(schema, table)
                    .map(part -> sizes.getOrDefault(part.name(), own))
                    .toList();
            PostgresTable source = new PostgresTable(
                    connection,
                    table,
                    parts.stream().mapToLong(Size::heapBytes).sum(),
                    parts.stream().mapToLong(Size::bytes).sum(),
                    indexes.get(table.name()));
            rows.put(source, source.countRows());
        }
        long budget = loading.rowBudget(
                rows.values().stream().filter(Loading::isLarge).count());
        for (Map.Entry<PostgresTable, Long> table : rows.entrySet()) {
            loading.add(table.getKey().load(loading, table.getValue(), budget));
        }
    }

    private List<Dataset.RecordedStatement> recordedStatements() throws SQLException {
        for (String schema : texts(STATEMENTS_SCHEMA)) {
            Savepoint before = connection.setSavepoint();
            try {
                return Jdbc.rows(
                        connection,
                        STATEMENTS.formatted(schema, Sources.MARK),
                        row -> new Dataset.RecordedStatement(row.getString(1), row.getDouble(2), row.getDouble(3)));
            } catch (SQLException unavailable) {
                connection.rollback(before);
                String cause = String.valueOf(unavailable.getMessage());
                loading.note("pg_stat_statements could not be read: "
                        + cause.lines().findFirst().orElse(""));
            }
        }
        return List.of();
    }

    private static TableName name(ResultSet row) throws SQLException {
        return new TableName(row.getString(1), row.getString(2));
    }

    private static Map.Entry<TableName, Size> size(ResultSet row) throws SQLException {
        return Map.entry(name(row), new Size(row.getLong(3), row.getLong(4), row.getBoolean(5), row.getBoolean(6)));
    }

    private static Map.Entry<TableName, DataTable.Index> index(ResultSet row) throws SQLException {
        List<String> columns = List.of((String[]) row.getArray(4).getArray());
        return Map.entry(name(row), new DataTable.Index(row.getString(3), columns, false, false));
    }

    private List<String> texts(String query) throws SQLException {
        return Jdbc.rows(connection, query, row -> row.getString(1));
    }
}
