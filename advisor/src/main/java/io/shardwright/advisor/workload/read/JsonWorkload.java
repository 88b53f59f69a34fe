package io.shardwright.advisor.workload.read;

import com.google.common.collect.Lists;
import io.shardwright.advisor.file.InputFile;
import io.shardwright.advisor.mongo.MongoValue;
import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.advisor.workload.WorkloadBuilder;
import io.shardwright.advisor.workload.mongo.MongoEntries;
import io.shardwright.advisor.workload.postgres.PostgresLog;
import io.shardwright.advisor.workload.postgres.SqlStatements;
import io.shardwright.advisor.workload.postgres.StatementStatistics;
import io.shardwright.core.error.ShardwrightException;
import java.io.BufferedReader;
import java.io.IOException;
import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.bson.BSONException;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.json.JsonParseException;

/** Reads a file of JSON objects, each recognised by its fields. MongoDB's shell spelling is accepted. */
final class JsonWorkload {
    private static final Pattern ONE_TO_A_LINE = Pattern.compile("(?m)\\{\"(?:t|timestamp|level|op|_id)\":.*\\}\\s*$");
    private static final Pattern LOG_TIME = Pattern.compile("\"(?:log_time|timestamp)\":\"([^\"]+)\"");

    /** A log with its newest entry first, as log collectors export it, is turned round in runs of this many. */
    private static final int MOST_REVERSED = 200_000;

    private final InputFile file;
    private final MongoEntries mongo;
    private final WorkloadBuilder builder;
    private final PostgresLog log;
    private final StatementStatistics statistics;
    private final Set<String> formats = new LinkedHashSet<>();
    private final List<Runnable> reversed = new ArrayList<>();
    private boolean newestFirst;

    JsonWorkload(InputFile file, SqlStatements sql, MongoEntries mongo, WorkloadBuilder builder) {
        this.file = file;
        this.mongo = mongo;
        this.builder = builder;
        this.log = new PostgresLog(sql, builder);
        this.statistics = new StatementStatistics(sql, builder, StatementStatistics.FORMAT);
    }

    /** @return the name of its format */
    String read(String head) throws IOException {
        List<String> times =
                LOG_TIME.matcher(head).results().map(time -> time.group(1)).toList();
        newestFirst = !times.isEmpty() && times.get(0).compareTo(times.get(times.size() - 1)) > 0;
        boolean oneToALine = head.lines()
                        .filter(line -> !line.isBlank())
                        .limit(2)
                        .anyMatch(line -> ONE_TO_A_LINE.matcher(line).find())
                && !head.contains("\"weight\"");
        try (BufferedReader text = file.text()) {
            JsonObjects.read(text, oneToALine, this::add);
        }
        flushReversed();
        log.finish();
        mongo.finish();
        return formats.isEmpty() ? "JSON" : String.join(", ", formats);
    }

    private void add(String json, int line) {
        if (json.isEmpty()) {
            builder.omit(Omission.TOO_LARGE, "line " + line);
            return;
        }
        if (json.startsWith("{\"t\":{\"$date\"") && !json.contains("\"Slow query\"")) {
            formats.add(MongoEntries.LOG);
            return;
        }
        try {
            BsonDocument entry = BsonDocument.parse(json);
            Optional<String> format = recognise(entry, line);
            format.ifPresent(formats::add);
            if (format.isEmpty()) {
                builder.omit(Omission.MALFORMED, "line " + line + " has the fields " + entry.keySet());
            }
        } catch (JsonParseException | BSONException | IllegalArgumentException | DateTimeException malformed) {
            // A slip in a hand-written list would silently change the weights.
            if (json.contains("weight") && (formats.isEmpty() || formats.contains(MongoEntries.LIST))) {
                throw ShardwrightException.badInput(
                        file + ": cannot read the entry at line " + line + ": " + malformed.getMessage(),
                        Workload.FORMATS);
            }
            builder.omit(Omission.MALFORMED, "line " + line + " is damaged");
        }
    }

    private Optional<String> recognise(BsonDocument entry, int line) {
        if (entry.containsKey("level") && entry.containsKey("msg")) {
            addLogged(entry.getDocument("record", entry));
            return Optional.of("CloudNativePG log");
        }
        if (entry.containsKey("error_severity")) {
            addLogged(entry);
            return Optional.of("PostgreSQL jsonlog");
        }
        if (entry.isString("query")) {
            statistics.add(name -> text(entry, name), "line " + line);
            return Optional.of(StatementStatistics.FORMAT);
        }
        return mongo.add(entry, file + ", line " + line);
    }

    private void addLogged(BsonDocument entry) {
        if (text(entry, "error_severity").equals(Optional.of("LOG"))) {
            String session =
                    text(entry, "session_id").or(() -> text(entry, "pid")).orElse(null);
            String message = text(entry, "message").orElse("");
            String detail = text(entry, "detail").orElse("");
            reversed.add(() -> log.add(session, message, detail));
        }
        if (!newestFirst || reversed.size() == MOST_REVERSED) {
            flushReversed();
        }
    }

    private void flushReversed() {
        Lists.reverse(reversed).forEach(Runnable::run);
        reversed.clear();
    }

    private static Optional<String> text(BsonDocument entry, String name) {
        BsonValue value = entry.get(name);
        return value == null || value.isNull()
                ? Optional.empty()
                : Optional.of(value.isString() ? value.asString().getValue() : new MongoValue(value).toString());
    }
}
