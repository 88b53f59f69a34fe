package io.shardwright.advisor.source;

import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A table as a loader left it.
 *
 * @param storage the DuckDB table that holds the rows in the order in which they were read
 * @param sourceRows how many the source has, if only a sample was read
 */
record RawTable(
        TableName name,
        String storage,
        List<RawField> fields,
        long bytes,
        Arrival arrival,
        List<DataTable.Index> indexes,
        long sourceRows,
        Optional<DataTable.Sampling> sampling) {

    /** A table that was read whole. */
    RawTable(
            TableName name,
            String storage,
            List<RawField> fields,
            long bytes,
            Arrival arrival,
            List<DataTable.Index> indexes) {
        this(name, storage, fields, bytes, arrival, indexes, 0, Optional.empty());
    }

    /** @param field the field to sort by, or null for the order of reading */
    record Arrival(@Nullable String field, String description) {
        static final Arrival FILE_ORDER = new Arrival(null, "the order of the file");
    }

    RawTable sampled(long rows, DataTable.Sampling how) {
        return new RawTable(name, storage, fields, bytes, arrival, indexes, rows, Optional.of(how));
    }

    RawTable withFields(List<RawField> others) {
        return new RawTable(name, storage, others, bytes, arrival, indexes, sourceRows, sampling);
    }

    Optional<RawField> field(String fieldName) {
        return fields.stream().filter(field -> field.name().equals(fieldName)).findFirst();
    }
}
