package io.shardwright.advisor.workload.read;

import static java.util.stream.Collectors.joining;

import io.shardwright.advisor.file.CsvLayout;
import io.shardwright.advisor.file.InputFile;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Sources;
import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.advisor.workload.WorkloadBuilder;
import io.shardwright.advisor.workload.mongo.MongoEntries;
import io.shardwright.advisor.workload.postgres.CsvLog;
import io.shardwright.advisor.workload.postgres.PostgresLog;
import io.shardwright.advisor.workload.postgres.ReplaySample;
import io.shardwright.advisor.workload.postgres.SqlScript;
import io.shardwright.advisor.workload.postgres.SqlStatements;
import io.shardwright.advisor.workload.postgres.StatementStatistics;
import io.shardwright.advisor.workload.postgres.StderrLog;
import io.shardwright.core.error.ShardwrightException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads workload files, each recognised by its content, and streamed. */
public final class Workloads {
    /** Fewer statements may be just those that loaded the data. */
    private static final int FEWEST_SAMPLED = 20;

    private static final Pattern JSON = Pattern.compile("(?:\\s|(?://|```)[^\\n]*+)*+(?:\\[(?:\\s|//[^\\n]*+)*+)?\\{");
    private static final Pattern JSON_LOG_LINE = Pattern.compile("\\{\"t\":\\{\"\\$date\"|\"error_severity\":\"");
    private static final Pattern OLD_MONGO_LOG = Pattern.compile("(?m)^\\S+ [IWE] +[A-Z]+ +\\[\\w+\\] ");

    private final Dataset dataset;
    private final WorkloadBuilder builder = new WorkloadBuilder();
    private final SqlStatements sql;
    private final MongoEntries mongo;

    private Workloads(Dataset dataset, @Nullable ReplaySample replay) {
        this.dataset = dataset;
        this.sql = new SqlStatements(dataset, builder, replay);
        this.mongo = new MongoEntries(dataset, builder);
    }

    /**
     * @param paths files, or folders of them. With none, a live PostgreSQL source's pg_stat_statements is read, and
     *     if that has nothing on the data, the result is {@link Workload#NONE}
     */
    public static Workload read(List<Path> paths, Dataset dataset, Consumer<String> progress) {
        Workloads reader = new Workloads(dataset, null);
        return paths.isEmpty()
                ? reader.readRecorded(dataset.origin().statements(), StatementStatistics.FORMAT)
                        .orElse(Workload.NONE)
                : reader.readFiles(paths, progress);
    }

    /** As {@link #read}, and keeps the statements so that they can be run. */
    public static Workload read(
            List<Path> paths, Dataset dataset, ReplaySample replaySample, Consumer<String> progress) {
        return new Workloads(dataset, replaySample).readFiles(paths, progress);
    }

    /** The workload of what a cluster's routers have sampled; empty if too little of that is the application's use of the data. */
    public static Optional<Workload> sampled(List<Dataset.RecordedStatement> statements, Dataset dataset) {
        var applications = statements.stream()
                .filter(row -> !row.text().contains(Sources.MARK))
                .toList();
        return new Workloads(dataset, null)
                .readRecorded(applications, "the routers' sample")
                .filter(workload -> workload.totalWeight() >= FEWEST_SAMPLED);
    }

    private Optional<Workload> readRecorded(List<Dataset.RecordedStatement> rows, String format) {
        StatementStatistics statistics = new StatementStatistics(sql, builder, format);
        rows.forEach(row -> statistics.add(row.text(), row.calls(), row.totalMillis()));
        builder.endInput(dataset.origin().description(), format);
        return Optional.of(builder.build())
                .filter(workload -> !workload.patterns().isEmpty());
    }

    private Workload readFiles(List<Path> paths, Consumer<String> progress) {
        List<InputFile> files = new ArrayList<>();
        paths.forEach(path -> files.addAll(InputFile.under(path)));
        // Diffs explain the updates of other files.
        files.sort(Comparator.comparing(file -> !MongoEntries.holdsDiffs(file.head())));
        for (InputFile file : files) {
            progress.accept("reading " + file);
            try {
                builder.endInput(file.toString(), readFile(file));
            } catch (IOException failure) {
                throw file.unreadable(failure);
            } catch (UncheckedIOException failure) {
                throw file.unreadable(Objects.requireNonNull(failure.getCause()));
            }
        }
        Workload workload = builder.build();
        if (workload.patterns().isEmpty()) {
            throw nothingRead(paths, workload);
        }
        return workload;
    }

    /** @return the name of its format */
    private String readFile(InputFile file) throws IOException {
        String head = file.head();
        if (head.contains("\0")) {
            throw ShardwrightException.badInput(
                    file + " has NUL bytes, so it is not UTF-8 text",
                    "Save it as UTF-8. Turn a .bson file into JSON with bsondump.");
        }
        if (JSON.matcher(head).lookingAt() || JSON_LOG_LINE.matcher(head).find()) {
            return new JsonWorkload(file, sql, mongo, builder).read(head);
        }
        Optional<Character> logSeparator = CsvLog.separator(head);
        if (logSeparator.isPresent()) {
            CsvLog.read(file, logSeparator.get(), new PostgresLog(sql, builder));
            return "PostgreSQL csvlog";
        }
        Optional<CsvLayout> statistics = CsvLayout.of(head).filter(StatementStatistics::fits);
        if (statistics.isPresent()) {
            new StatementStatistics(sql, builder, StatementStatistics.FORMAT).read(file, statistics.get());
            return StatementStatistics.FORMAT;
        }
        if (StderrLog.fits(head)) {
            StderrLog.read(file, new PostgresLog(sql, builder));
            return "PostgreSQL log";
        }
        if (OLD_MONGO_LOG.matcher(head).find()) {
            throw ShardwrightException.badInput(
                    file + " is a log of MongoDB before 4.4", "Export system.profile with mongoexport instead.");
        }
        new SqlScript(file, sql, builder).read();
        return "SQL file";
    }

    private ShardwrightException nothingRead(List<Path> paths, Workload workload) {
        String names = paths.stream().map(Path::toString).collect(joining(", "));
        Optional<Workload.Unread> cause =
                workload.unread().stream().min(Comparator.comparing(Workload.Unread::harmless));
        if (cause.isEmpty()) {
            return ShardwrightException.badInput(
                    "found no statement in " + names,
                    "A server logs every statement with log_min_duration_statement = 0, or with slowms 0. "
                            + Workload.FORMATS);
        }
        String tables = dataset.tables().stream()
                .limit(10)
                .map(table -> table.name().toString())
                .collect(joining(", "));
        boolean unrecognised = List.of(Omission.SYNTAX.reason, Omission.MALFORMED.reason)
                .contains(cause.get().reason());
        return ShardwrightException.badInput(
                "no statement in %s could be used: %s. For example: %s"
                        .formatted(
                                names,
                                cause.get().reason(),
                                cause.get().examples().get(0)),
                unrecognised
                        ? Workload.FORMATS
                        : "The data has " + tables + ". A data file's table is named after the file.");
    }
}
