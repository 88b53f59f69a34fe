package io.shardwright.advisor.source;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.base.Ascii;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import io.shardwright.advisor.file.InputFile;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.regex.Pattern;

/** Loads a data file, recognised by its content, or those in a folder that are named as data files are. */
final class FileSource {
    private static final Pattern DATA_FILE =
            Pattern.compile("(?i).*\\.(csv|tsv|json|jsonl|ndjson|parquet|bson|archive)");
    private static final Pattern DUMP_METADATA = Pattern.compile(".*\\.metadata\\.json|prelude\\.json");
    private static final Pattern SQL_DUMP =
            Pattern.compile("(?im)^(PGDMP|-- PostgreSQL database dump|CREATE TABLE |INSERT INTO )");
    private static final String FORMATS =
            "Data may be CSV or JSON in UTF-8, Parquet, or what mongodump writes, each gzipped or not.";

    private enum Format {
        ARCHIVE,
        BSON,
        PARQUET,
        JSON,
        CSV
    }

    private record Group(Format format, TableName name) {}

    private final Loading loading;
    private boolean fromMongo;

    FileSource(Loading loading) {
        this.loading = loading;
    }

    Dataset load(Path path) throws SQLException {
        if (!Files.exists(path)) {
            // It may be a mistyped URL or a list of settings, with a password in it.
            boolean secret = path.toString().contains("@") || path.toString().contains("password");
            throw ShardwrightException.badInput(
                    secret ? "the source is neither a URL nor a file" : "there is no file or folder " + path,
                    "Give a postgresql:// or mongodb:// URL, or the path of a file or folder.");
        }
        boolean inFolder = Files.isDirectory(path);
        ListMultimap<Group, InputFile> tables =
                MultimapBuilder.linkedHashKeys().arrayListValues().build();
        for (InputFile file : InputFile.under(path)) {
            boolean isData = DATA_FILE.matcher(file.name()).matches()
                    && !DUMP_METADATA.matcher(file.name()).matches();
            if (isData || !inFolder) {
                tables.put(new Group(format(file, inFolder), FileNames.table(file)), file);
            }
        }
        if (tables.isEmpty()) {
            throw ShardwrightException.badInput(path + " holds no data file", FORMATS);
        }
        for (Group group : tables.keySet()) {
            List<InputFile> files = tables.get(group);
            InputFile first = files.get(0);
            loading.progress(
                    "reading " + first + (files.size() > 1 ? " and " + (files.size() - 1) + " more parts" : ""));
            try {
                load(group, files);
            } catch (IOException failure) {
                throw first.unreadable(failure);
            }
        }
        return loading.finish(path.toString(), loading.target(fromMongo ? Target.MONGODB : Target.POSTGRES), List.of());
    }

    private void load(Group group, List<InputFile> files) throws IOException, SQLException {
        switch (group.format()) {
            case ARCHIVE, BSON -> {
                fromMongo = true;
                for (InputFile file : files) {
                    if (group.format() == Format.ARCHIVE) {
                        MongoDump.readArchive(file, loading);
                    } else {
                        MongoDump.readCollection(file, loading);
                    }
                }
            }
            case PARQUET -> loading.add(new TabularFiles(loading).parquet(group.name(), files));
            case CSV -> loading.add(new TabularFiles(loading).csv(group.name(), files));
            case JSON -> loading.add(json(group.name(), files));
        }
    }

    /** In MongoDB a string is a string, but JSON from elsewhere has no other way to write a time. */
    private RawTable json(TableName name, List<InputFile> files) throws IOException, SQLException {
        DocumentTable documents = new DocumentTable(loading, name);
        boolean extended = false;
        for (InputFile file : files) {
            extended |= JsonDocuments.read(file, documents);
        }
        boolean hasId = documents.root().children.containsKey("_id");
        fromMongo |= extended || hasId;
        RawTable table = documents.finish(RawTable.Arrival.FILE_ORDER, hasId ? List.of(MongoIndexes.ID) : List.of(), 1);
        if (documents.rows() == 1
                && !hasId
                && table.fields().stream()
                        .anyMatch(field -> field.array() && field.name().contains("."))) {
            throw ShardwrightException.badInput(
                    files.get(0) + " holds one object with the rows inside it",
                    "Save the array of rows alone, or one row to a line.");
        }
        boolean keepsStrings = extended || loading.target(hasId ? Target.MONGODB : Target.POSTGRES) == Target.MONGODB;
        return keepsStrings
                ? table
                : table.withFields(TextTypes.choose(loading, table.storage(), table.fields(), TextTypes.OF_STRINGS));
    }

    private static Format format(InputFile file, boolean inFolder) {
        if (file.startsWith(MongoDump.ARCHIVE_MAGIC)) {
            return Format.ARCHIVE;
        }
        if (file.startsWith("PAR1".getBytes(US_ASCII))) {
            return Format.PARQUET;
        }
        String name = Ascii.toLowerCase(file.name());
        if (name.endsWith(".bson")) {
            return Format.BSON;
        }
        String head = file.head().stripLeading();
        if (!name.endsWith("sv") && SQL_DUMP.matcher(head).find() && !head.startsWith("{")) {
            throw ShardwrightException.badInput(
                    file + " is a SQL script or a pg_dump file, not data that can be scanned",
                    "Restore it into PostgreSQL and give that database's URL. Give queries with --workload.");
        }
        if (head.contains("\0")) {
            throw ShardwrightException.badInput(
                    file + " has NUL bytes, so it is not UTF-8 text, and it is in no binary format that can be read",
                    FORMATS);
        }
        if (head.isEmpty() && !inFolder) {
            throw ShardwrightException.badInput(file + " is empty", "Export the table again.");
        }
        return head.startsWith("{") || head.matches("(?s)\\[\\s*[{\\]].*") || name.contains(".json")
                ? Format.JSON
                : Format.CSV;
    }
}
