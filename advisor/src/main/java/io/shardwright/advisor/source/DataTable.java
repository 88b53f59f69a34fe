package io.shardwright.advisor.source;

import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Optional;

/**
 * A table or collection as loaded. A partitioned table is one table.
 *
 * @param name for a collection, the schema is its database; {@code public} where that is unknown
 * @param relation the DuckDB table or view, ready for use in SQL, with each field's column and {@link #ARRIVAL}
 * @param rows in the source; an estimate if it was sampled
 * @param loadedRows in the relation
 * @param bytes of all rows in the source, without indexes; for files, as uncompressed text
 * @param arrivalOrder completes "rows are taken to have arrived in ..."
 * @param sampling empty if every row was loaded
 * @param indexes those known, unique constraints among them
 * @param foreignKeys between tables of the data set, with those of partitions given to their roots
 */
public record DataTable(
        TableName name,
        String relation,
        List<Field> fields,
        long rows,
        long loadedRows,
        long bytes,
        String arrivalOrder,
        Optional<Sampling> sampling,
        List<Index> indexes,
        List<ForeignKey> foreignKeys) {
    /** A BIGINT column of every relation that numbers its rows from 0 to {@code loadedRows - 1} as they arrived. */
    public static final String ARRIVAL = "arrival";

    public DataTable {
        fields = List.copyOf(fields);
        indexes = List.copyOf(indexes);
        foreignKeys = List.copyOf(foreignKeys);
    }

    /**
     * @param method completes "a sample of ..."
     * @param independentRows false if whole pages were drawn, so that errors can exceed those of a random sample
     */
    public record Sampling(String method, boolean independentRows) {}

    /**
     * @param generatedId whether it is a primary key that the database fills, or MongoDB's {@code _id}: unique without
     *     being checked, and so no obstacle to any shard key
     */
    public record Index(String name, List<String> fields, boolean unique, boolean generatedId) {}

    public Optional<Field> field(String fieldName) {
        return fields.stream().filter(field -> field.name().equals(fieldName)).findFirst();
    }

    /** The field with this name, if a key can have it. */
    public Optional<Field> keyField(String fieldName) {
        return field(fieldName).filter(Field::canBeKey);
    }

    public boolean isSampled() {
        return sampling.isPresent();
    }

    public List<Index> uniqueKeys() {
        return indexes.stream().filter(Index::unique).toList();
    }

    /** The share of the rows that was loaded. */
    public double sampleFraction() {
        return rows == 0 ? 1 : (double) loadedRows / rows;
    }
}
