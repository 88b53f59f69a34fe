package io.shardwright.advisor.source;

import org.jspecify.annotations.Nullable;

/**
 * How to load a source.
 *
 * @param target null for MongoDB if the source is MongoDB's, and otherwise PostgreSQL
 * @param arrivalField the field whose order is the order of arrival, in every table that has it; {@code table.field}
 *     names it for one table
 * @param sampleRows about the most rows to read from one table of a live database. Files are read whole.
 */
public record LoadOptions(@Nullable Target target, @Nullable String arrivalField, long sampleRows) {
    public static final long DEFAULT_SAMPLE_ROWS = 500_000;
    public static final LoadOptions DEFAULTS = new LoadOptions(null, null, DEFAULT_SAMPLE_ROWS);
}
