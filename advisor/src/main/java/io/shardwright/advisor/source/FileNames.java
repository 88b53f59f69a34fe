package io.shardwright.advisor.source;

import io.shardwright.advisor.file.InputFile;
import io.shardwright.core.schema.TableName;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;

/** Names of tables and columns, from the names of files and the cells of headers. */
final class FileNames {
    private static final Pattern CAMEL_CASE = Pattern.compile("\\p{Ll}\\p{Lu}");

    /** How Spark, Hive, DuckDB and cloud exports name the pieces of a table. */
    private static final Pattern PART = Pattern.compile("(part|data|chunk)[-_.]\\d.*|\\d[\\d_-]*(_part.*)?");

    private FileNames() {}

    /** As a query would spell it: "Customer ID" is {@code customer_id}. A name in camel case is taken to be exact. */
    static String identifier(String label) {
        return CAMEL_CASE.matcher(label).find() && !label.contains(" ")
                ? label
                : label.toLowerCase(Locale.ROOT).replaceAll("\\s+", "_");
    }

    /** A file's own name, or its folder's if it is a numbered piece. {@code sales.orders.csv} names a schema too. */
    static TableName table(InputFile file) {
        String stem = file.name().replaceFirst("(\\.(snappy|zstd|gz))?\\.[^.]*$", "");
        if (PART.matcher(stem).matches()) {
            Path path = file.path().toAbsolutePath().normalize();
            for (int index = path.getNameCount() - 2; index >= 0; index--) {
                if (!path.getName(index).toString().contains("=")) {
                    return TableName.of(
                            identifier(path.getName(index).toString().replaceFirst("\\.(parquet|csv|json)$", "")));
                }
            }
        }
        String[] parts = identifier(stem).split("\\.");
        return parts.length == 2 && !parts[0].isEmpty()
                ? new TableName(parts[0], parts[1])
                : TableName.of(identifier(stem));
    }
}
