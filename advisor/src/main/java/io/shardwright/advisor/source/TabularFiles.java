package io.shardwright.advisor.source;

import static java.util.stream.Collectors.joining;

import io.shardwright.advisor.file.CsvLayout;
import io.shardwright.advisor.file.InputFile;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Has DuckDB load the CSV or Parquet files of one table. */
record TabularFiles(Loading loading) {
    private static final int MOST_COLUMNS = 2_000;
    private static final Pattern DATUM = Pattern.compile("[+-]?\\d[\\d.,:/ TZ+-]*");

    RawTable csv(TableName name, List<InputFile> files) {
        List<String> parts = new ArrayList<>();
        List<String> header = List.of();
        for (InputFile file : files) {
            CsvLayout layout = CsvLayout.of(file.head())
                    .orElseThrow(() -> ShardwrightException.badInput(file + " is empty", "Export the table again."));
            List<String> names = names(file, layout);
            if (!parts.isEmpty() && !names.equals(header)) {
                throw ShardwrightException.badInput(
                        file + " has other columns than " + files.get(0),
                        "Give every part of a table the same header.");
            }
            header = names;
            parts.add(cells(file, layout));
        }
        List<RawField> fields = new ArrayList<>();
        for (int index = 0; index < header.size(); index++) {
            if (!header.get(index).isEmpty()) {
                fields.add(RawField.of(header.get(index), "c" + index, FieldType.TEXT));
            }
        }
        String filled = fields.stream().map(RawField::expression).collect(joining(", ", "coalesce(", ") IS NOT NULL"));
        String relation = "(FROM (" + String.join(" UNION ALL ", parts) + ") WHERE " + filled + ")";
        try {
            return store(name, relation, TextTypes.choose(loading, relation, fields, TextTypes.OF_CELLS));
        } catch (SQLException malformed) {
            throw unreadable(
                    files, malformed, "Save it as UTF-8 CSV, with one header row and as many cells in every row.");
        }
    }

    private static List<String> names(InputFile file, CsvLayout layout) {
        List<String> names = layout.header().stream().map(FileNames::identifier).toList();
        List<String> given = names.stream().filter(name -> !name.isEmpty()).toList();
        if (names.size() > MOST_COLUMNS) {
            throw ShardwrightException.badInput(file + " has more than " + MOST_COLUMNS + " columns", "Export fewer.");
        }
        if (DATUM.matcher(layout.header().get(0)).matches()
                || layout.header().stream().filter(DATUM.asMatchPredicate()).count() * 3 >= given.size()) {
            throw ShardwrightException.badInput(
                    file + " has no header: line " + (layout.linesBefore() + 1) + " holds values",
                    "Add a first row with the columns' names, or export with HEADER.");
        }
        for (String name : given) {
            if (given.indexOf(name) != given.lastIndexOf(name)) {
                throw ShardwrightException.badInput(file + " has two columns named " + name, "Rename one of them.");
            }
        }
        return names;
    }

    /**
     * A query for a file's cells as trimmed text. Short rows are padded, and the usual spellings of NULL are null. DuckDB
     * takes mixed line ends only if it also drops surplus cells, so one more column is read to find those.
     */
    private static String cells(InputFile file, CsvLayout layout) {
        int width = layout.header().size();
        return """
                SELECT %s FROM read_csv(%s, auto_detect = false, header = false, skip = %d, delim = %s, quote = '"',
                    escape = '"', columns = {%s}, compression = '%s', null_padding = true, strict_mode = false,
                    parallel = false, nullstr = ['', 'NULL', 'null', '\\N'])
                WHERE t%7$d IS NULL OR error('the row that starts with "' || coalesce(t0, '') || '" has more than %7$d cells')""".formatted(
                        IntStream.range(0, width)
                                .mapToObj("nullif(trim(t%1$d), '') AS c%1$d"::formatted)
                                .collect(joining(", ")),
                        path(file.path()),
                        layout.linesBefore() + 1,
                        Scratch.literal(String.valueOf(layout.separator())),
                        IntStream.rangeClosed(0, width)
                                .mapToObj("t%d: 'VARCHAR'"::formatted)
                                .collect(joining(", ")),
                        file.gzipped() ? "gzip" : "none",
                        width);
    }

    RawTable parquet(TableName name, List<InputFile> files) throws IOException {
        List<String> paths = new ArrayList<>();
        for (InputFile file : files) {
            paths.add(path(file.gzipped() ? unzip(file) : file.path()));
        }
        String relation = "read_parquet([" + String.join(", ", paths) + "], union_by_name = true)";
        try {
            List<RawField> fields = new ArrayList<>();
            addFields(relation, "", "", fields);
            return store(name, relation, fields);
        } catch (SQLException malformed) {
            throw unreadable(files, malformed, "Copy or export it again.");
        }
    }

    private Path unzip(InputFile file) throws IOException {
        Path copy = loading.scratch().newFile();
        try (InputStream bytes = file.open()) {
            Files.copy(bytes, copy);
        }
        return copy;
    }

    /** Adds the relation's columns, or the fields of one of its structs. */
    private void addFields(String relation, String path, String struct, List<RawField> fields) throws SQLException {
        String query = "DESCRIBE SELECT " + (struct.isEmpty() ? "*" : "unnest(" + struct + ")") + " FROM " + relation;
        for (Map.Entry<String, String> column : Jdbc.rows(
                loading.scratch().connection(), query, row -> Map.entry(row.getString(1), row.getString(2)))) {
            String name = path + column.getKey();
            String value = struct.isEmpty()
                    ? Quoting.identifier(column.getKey())
                    : struct + "[" + Scratch.literal(column.getKey()) + "]";
            if (column.getValue().endsWith("]")) {
                fields.add(RawField.array(name));
            } else if (column.getValue().startsWith("STRUCT")) {
                fields.add(RawField.nested(name));
                addFields(relation, name + ".", value, fields);
            } else {
                fields.add(scalar(name, value, column.getValue()));
            }
        }
    }

    private static RawField scalar(String name, String value, String type) {
        return switch (type.replaceFirst("\\(.*", "")) {
            case "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER" ->
                RawField.of(name, value + "::BIGINT", FieldType.INTEGER);
            case "UBIGINT" -> RawField.of(name, value + "::DECIMAL(38, 0)", FieldType.DECIMAL);
            case "DECIMAL" -> RawField.of(name, value, FieldType.DECIMAL);
            case "FLOAT", "DOUBLE" -> RawField.of(name, value + "::DOUBLE", FieldType.DOUBLE);
            case "VARCHAR" -> RawField.of(name, value, FieldType.TEXT);
            case "UUID" -> RawField.of(name, value + "::VARCHAR", FieldType.UUID);
            case "BOOLEAN" -> RawField.of(name, value + "::BIGINT", FieldType.BOOLEAN);
            case "DATE" -> RawField.time(name, value, FieldType.DATE);
            case "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS" ->
                RawField.time(name, value + "::TIMESTAMP", FieldType.TIMESTAMP);
            case "TIMESTAMP WITH TIME ZONE" -> RawField.time(name, value, FieldType.INSTANT);
            default -> RawField.unusable(name, "is of type " + type + ", which no key can have");
        };
    }

    private RawTable store(TableName name, String relation, List<RawField> fields) throws SQLException {
        String storage = loading.scratch().newName();
        List<RawField> stored = new ArrayList<>();
        List<String> columns = new ArrayList<>();
        for (RawField field : fields) {
            String column = "stored" + stored.size();
            columns.add(field.expression() + " AS " + column);
            stored.add(new RawField(field.name(), column, field.type(), field.obstacle(), field.array()));
        }
        loading.scratch()
                .execute("CREATE TABLE " + storage + " AS SELECT " + String.join(", ", columns) + " FROM " + relation);
        String rowBytes = stored.stream()
                .map(field ->
                        field.type() == FieldType.TEXT ? "coalesce(strlen(" + field.expression() + "), 0) + 1" : "8")
                .collect(joining(", ", "list_sum([", "])"));
        long bytes = loading.scratch()
                .number("SELECT coalesce(avg(%s), 0) * (SELECT count(*) FROM %2$s) FROM (FROM %2$s LIMIT 10000)"
                        .formatted(rowBytes, storage));
        return new RawTable(name, storage, stored, bytes, RawTable.Arrival.FILE_ORDER, List.of());
    }

    /** DuckDB takes a path as a pattern. */
    private static String path(Path file) {
        return Scratch.literal(file.toAbsolutePath().toString().replaceAll("[*?\\[]", "[$0]"));
    }

    /** DuckDB's message goes on to suggest its own options, which a user cannot set. */
    private static ShardwrightException unreadable(List<InputFile> files, SQLException failure, String remedy) {
        String cause = String.valueOf(failure.getMessage())
                .replaceFirst("(?s)\\s*Possible (fixes|Solution).*", "")
                .replaceFirst("(?s).*Invalid Input Error: ", "")
                .lines()
                .filter(line -> !line.isBlank() && !line.startsWith("Original Line"))
                .limit(2)
                .collect(joining(": "));
        return ShardwrightException.badInput(
                "cannot read " + files.get(0) + (files.size() > 1 ? " or a later part" : "") + ": " + cause, remedy);
    }
}
