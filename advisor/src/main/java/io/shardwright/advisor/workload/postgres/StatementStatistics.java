package io.shardwright.advisor.workload.postgres;

import com.google.common.base.Ascii;
import com.google.common.collect.Streams;
import io.shardwright.advisor.file.CsvLayout;
import io.shardwright.advisor.file.InputFile;
import io.shardwright.advisor.workload.Amounts;
import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.WorkloadBuilder;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.sql.lexer.Shape;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** Reads rows of pg_stat_statements, or any table of queries and their weights. */
public record StatementStatistics(SqlStatements sql, WorkloadBuilder builder, String format) {
    public static final String FORMAT = "pg_stat_statements";

    private static final String EXPORT =
            "Export it with: \\copy (SELECT query, calls, total_exec_time FROM pg_stat_statements) TO 'statements.csv' CSV HEADER";

    public static boolean fits(CsvLayout layout) {
        return layout.header().size() > 1
                && names(layout).contains("query")
                && layout.header().stream().allMatch(name -> name.matches("[\\w %()./-]*"));
    }

    private static List<String> names(CsvLayout layout) {
        return layout.header().stream()
                .map(name -> Ascii.toLowerCase(name).replace(' ', '_'))
                .toList();
    }

    public void read(InputFile file, CsvLayout layout) throws IOException {
        List<String> names = names(layout);
        if (!names.contains("calls") && !names.contains("weight")) {
            throw ShardwrightException.badInput(
                    file + " has a column of queries, but none named calls or weight", EXPORT);
        }
        try (BufferedReader text = file.text()) {
            for (int line = 0; line <= layout.linesBefore(); line++) {
                text.readLine();
            }
            CSVParser rows = CsvLayout.format(layout.separator()).parse(text);
            for (CSVRecord row : rows) {
                if (row.get(0).matches("-+(\\+-+)+")) {
                    throw ShardwrightException.badInput(
                            file + " is a table as psql draws it, which breaks up queries", EXPORT);
                }
                if (row.stream().anyMatch(cell -> !cell.isBlank())) {
                    Map<String, String> cells = new HashMap<>();
                    Streams.forEachPair(names.stream(), row.stream(), cells::putIfAbsent);
                    add(
                            name -> Optional.ofNullable(cells.get(name)),
                            "line " + (layout.linesBefore() + 1 + rows.getCurrentLineNumber()));
                }
            }
        }
    }

    /** @param cell gives a row's text for a column's name in lower case */
    public void add(Function<String, Optional<String>> cell, String place) {
        OptionalDouble calls = cell.apply("calls")
                .map(Amounts::count)
                .or(() -> cell.apply("weight").map(Amounts::parse))
                .orElse(OptionalDouble.empty());
        Optional<String> query = cell.apply("query");
        if (calls.isEmpty() || query.isEmpty()) {
            builder.omit(Omission.MALFORMED, place + " has no query, or no number of calls");
            return;
        }
        double total = number(cell, "total_exec_time", "total_time");
        add(
                query.get(),
                calls.getAsDouble(),
                Double.isNaN(total) ? number(cell, "mean_exec_time", "mean_time") * calls.getAsDouble() : total);
    }

    private static double number(Function<String, Optional<String>> cell, String... names) {
        return Stream.of(names)
                .flatMap(name -> cell.apply(name).stream())
                .flatMapToDouble(text -> Amounts.parse(text).stream())
                .findFirst()
                .orElse(Double.NaN);
    }

    /** @param totalMillis NaN if unknown */
    public void add(String query, double calls, double totalMillis) {
        builder.caveat("Neither values nor transactions are in " + format
                + ", so hot keys and transactions that span nodes are unknown.");
        if (query.startsWith("<insufficient privilege>")) {
            builder.omit(
                    Omission.HIDDEN,
                    "<insufficient privilege>: grant pg_read_all_stats to see other roles' statements");
            return;
        }
        for (Shape written : sql.split(query.replace('\u00a0', ' '))) {
            Shape shape = sql.parsable(written, new SqlSpelling());
            SqlStatements.Meaning meaning = sql.meaning(shape);
            meaning = meaning instanceof SqlStatements.Prepare prepare ? prepare.body() : meaning;
            sql.keep(new ReplaySample.Line(shape, List.of(), meaning, calls));
            if (meaning instanceof SqlStatements.Rows rows) {
                builder.weighted(rows.run(shape, List.of()), calls);
                if (!Double.isNaN(totalMillis)) {
                    rows.pattern().addTime(calls, totalMillis);
                }
            } else if (meaning instanceof SqlStatements.Omitted omitted) {
                builder.omit(omitted.reason(), omitted.example());
            }
        }
    }
}
