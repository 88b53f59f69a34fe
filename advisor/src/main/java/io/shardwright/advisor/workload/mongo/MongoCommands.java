package io.shardwright.advisor.workload.mongo;

import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.workload.Omission;
import io.shardwright.advisor.workload.PatternTally;
import io.shardwright.advisor.workload.Run;
import io.shardwright.advisor.workload.WorkloadBuilder;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Turns a MongoDB command into runs of patterns: one for each write of a batch, and otherwise one. */
record MongoCommands(Dataset dataset, WorkloadBuilder builder) {
    private static final Set<String> NAMES = Set.of(
            "find", "count", "distinct", "aggregate", "insert", "update", "delete", "findAndModify", "findandmodify");
    private static final Set<String> SERVERS_DATABASES = Set.of("admin", "config", "local");

    /** The command with its name as the first field, wherever it was written; null if it is none on a collection. */
    static @Nullable BsonDocument nameFirst(BsonDocument written) {
        for (String name : written.keySet()) {
            if (NAMES.contains(name) && written.isString(name)) {
                BsonDocument command = new BsonDocument(name, written.getString(name));
                command.putAll(written);
                return command;
            }
        }
        return null;
    }

    /** A log can leave out the list of a write command's statements. */
    static boolean hasItsWrites(BsonDocument command) {
        return switch (command.getFirstKey()) {
            case "update" -> command.isArray("updates");
            case "delete" -> command.isArray("deletes");
            default -> true;
        };
    }

    /**
     * Counts what cannot be read as left out, but leaves it to the caller to count the runs.
     *
     * @param database empty if unknown
     * @param diff what an update really changed, if that was recorded
     */
    List<Run> runs(String database, BsonDocument command, @Nullable BsonDocument diff) {
        String name = command.isEmpty() ? "" : command.getFirstKey();
        if (!NAMES.contains(name) || !command.isString(name)) {
            builder.omit(
                    switch (name) {
                        case "getMore" -> Omission.CONTINUATION;
                        case "bulkWrite", "mapReduce" -> Omission.SYNTAX;
                        default -> Omission.NO_TABLE;
                    },
                    name);
            return List.of();
        }
        String collection = command.getString(name).getValue();
        Function<String, Optional<DataTable>> tables = other -> table(database, other);
        Optional<DataTable> table = tables.apply(collection);
        if (table.isEmpty() || !hasItsWrites(command)) {
            boolean own = SERVERS_DATABASES.contains(database) || collection.startsWith("system.");
            builder.omit(
                    table.isPresent() ? Omission.HIDDEN : own ? Omission.NO_TABLE : Omission.OTHER_TABLE,
                    name + " on " + collection);
            return List.of();
        }
        List<Run> runs = new ArrayList<>();
        BsonDocument variables = command.getDocument("let", new BsonDocument());
        for (BsonValue statement : command.getArray(name + "s", new BsonArray(List.of(command)))) {
            MongoStatement read =
                    new MongoStatement(name, table.get(), tables, statement.asDocument(), variables, diff);
            PatternTally.Form form = read.form();
            if (read.replacesUnseen()) {
                builder.caveat("Some updates replace whole documents; they are taken to leave the shard key as it is.");
            }
            builder.pattern(form)
                    .ifPresentOrElse(
                            pattern -> runs.add(new Run(pattern, read::conditions)),
                            () -> builder.omit(Omission.TOO_MANY_PATTERNS, form.text()));
        }
        return runs;
    }

    /** The database need not match where the data has none of that name, as an export or a restored copy has not. */
    private Optional<DataTable> table(String database, String collection) {
        return dataset.table(new TableName(database, collection)).or(() -> {
            boolean known = SERVERS_DATABASES.contains(database)
                    || dataset.tables().stream()
                            .anyMatch(table -> table.name().schema().equals(database));
            return dataset.tables().stream()
                    .filter(table -> !known && table.name().name().equalsIgnoreCase(collection))
                    .findFirst();
        });
    }
}
