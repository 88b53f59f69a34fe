package io.shardwright.advisor;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.output.Summary;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Sources;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.advisor.workload.read.Workloads;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Generated tables to advise on. A table is a DuckDB select list over {@code i}, which counts its rows from 0. There,
 * {@code pick(i, salt, n)} is a seeded number below n, and {@code moment(i)} is the i-th minute of 2025.
 */
final class Scenario implements AutoCloseable {
    private static final Map<String, String> TYPES =
            Map.of("VARCHAR", "text", "TIMESTAMP", "timestamp", "BOOLEAN", "boolean");

    private final Path folder;
    private final Connection generator = DriverManager.getConnection("jdbc:duckdb:");
    private final List<Table> tables = new ArrayList<>();
    private Dataset dataset;

    Scenario(Path temporary) throws IOException, SQLException {
        folder = Files.createDirectory(temporary.resolve("data"));
        try (Statement statement = generator.createStatement()) {
            statement.execute(
                    "CREATE MACRO pick(i, salt, n) AS (md5_number_lower(i || '/' || salt) % n::UBIGINT)::BIGINT");
            statement.execute("CREATE MACRO moment(i) AS TIMESTAMP '2025-01-01' + to_minutes(i)");
        }
    }

    /** A column named {@code id} is filled by a sequence. */
    Scenario table(String name, int rows, String selectList, Consumer<Table.Builder> constraints) throws SQLException {
        String query = "SELECT " + selectList + " FROM range(" + rows + ") AS generated(i) ORDER BY i";
        Table.Builder table = Table.builder(TableName.of(name));
        try (Statement statement = generator.createStatement()) {
            statement.execute("COPY (" + query + ") TO '" + folder.resolve(name + ".csv") + "'");
            try (ResultSet columns = statement.executeQuery("DESCRIBE " + query)) {
                while (columns.next()) {
                    Column column = Column.of(columns.getString(1), TYPES.getOrDefault(columns.getString(2), "bigint"));
                    table.column(
                            column.name().equals("id")
                                    ? column.withSequence(TableName.of(name + "_id_seq"), Column.Identity.NONE)
                                    : column);
                }
            }
        }
        constraints.accept(table);
        tables.add(table.build());
        return this;
    }

    static Table.Builder refers(Table.Builder table, String columns, String target, String targetColumns) {
        return table.foreignKey(List.of(columns.split(", ")), TableName.of(target), List.of(targetColumns.split(", ")));
    }

    Schema schema() {
        return Schema.of(tables);
    }

    /** @param workload the text of a SQL workload file, or nothing */
    Advice advise(String workload, int nodes, String... keys) throws IOException {
        Workload statements = read(workload);
        Advice advice = Advisor.advise(
                dataset,
                statements,
                new Question(Stream.of(keys).map(ShardKey::parse).toList(), nodes),
                step -> {});
        if (Boolean.getBoolean("showAdvice")) {
            System.out.println("=".repeat(100) + "\n" + Summary.render(advice));
        }
        return advice;
    }

    /** @param design the text of a design file */
    Forecast predict(String workload, String design, int nodes) throws IOException {
        Workload statements = read(workload);
        return Advisor.predict(dataset, statements, DesignFile.parse(design), nodes)
                .forecast();
    }

    private Workload read(String workload) throws IOException {
        if (dataset == null) {
            dataset = Sources.withSchema(folder, schema());
        }
        List<Path> files = workload.isEmpty()
                ? List.of()
                : List.of(Files.writeString(folder.resolveSibling("workload.sql"), workload));
        return Workloads.read(files, dataset, step -> {});
    }

    static Candidate candidate(Advice advice, String key) {
        return advice.tables().get(0).candidates().stream()
                .filter(candidate -> candidate.key().equals(ShardKey.parse(key)))
                .findFirst()
                .orElseThrow();
    }

    /** The kinds of its obstacles and warnings. */
    static Set<Finding.Kind> faults(Candidate candidate) {
        return candidate.findings().stream()
                .filter(finding -> finding.severity() != Finding.Severity.NOTE)
                .map(Finding::kind)
                .collect(Collectors.toSet());
    }

    /** The share of one-node runs of the one pattern whose text has these words. */
    static double singleNodeShare(Candidate candidate, String words) {
        return candidate.forecast().patterns().stream()
                .filter(pattern -> pattern.text().toLowerCase(Locale.ROOT).contains(words))
                .reduce((one, other) -> {
                    throw new IllegalArgumentException("several patterns have " + words);
                })
                .orElseThrow()
                .reach()
                .single();
    }

    @Override
    public void close() throws SQLException {
        generator.close();
        if (dataset != null) {
            dataset.close();
        }
    }
}
