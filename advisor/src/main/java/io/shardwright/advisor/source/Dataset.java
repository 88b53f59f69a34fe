package io.shardwright.advisor.source;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import java.sql.Connection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A source's tables in one private DuckDB database. Closing it deletes what the database spilled to disk. */
public final class Dataset implements AutoCloseable {
    private final Scratch scratch;
    private final Target target;
    private final ImmutableMap<TableName, DataTable> tables;
    private final Schema schema;
    private final Origin origin;

    /**
     * Where the data came from.
     *
     * @param description for a report, with no password
     * @param declaresSchema whether constraints, views and routines are known, as they are for PostgreSQL alone
     * @param notes sentences on what was left out or assumed
     * @param statements what a live server's pg_stat_statements holds, if it could be read
     */
    public record Origin(
            String description, boolean declaresSchema, List<String> notes, List<RecordedStatement> statements) {}

    /** A row of pg_stat_statements, or of a cluster's sample of its traffic. */
    public record RecordedStatement(String text, double calls, double totalMillis) {}

    Dataset(Scratch scratch, Target target, List<DataTable> tables, Schema schema, Origin origin) {
        this.scratch = scratch;
        this.target = target;
        this.tables = Maps.uniqueIndex(tables, DataTable::name);
        this.schema = schema;
        this.origin = origin;
    }

    /** For one thread at a time. It may hold temporary tables of its user's. */
    public Connection connection() {
        return scratch.connection();
    }

    public Target target() {
        return target;
    }

    public List<DataTable> tables() {
        return tables.values().asList();
    }

    public Optional<DataTable> table(TableName name) {
        return Optional.ofNullable(tables.get(name));
    }

    /** PostgreSQL's own, or else one made from the fields and unique indexes that were found. */
    public Schema schema() {
        return schema;
    }

    /** Where a workload's names are sought: in {@code public} first, then in every schema that has a table. */
    public List<String> searchPath() {
        return Stream.concat(
                        Stream.of(TableName.DEFAULT_SCHEMA),
                        tables.keySet().stream().map(TableName::schema))
                .distinct()
                .toList();
    }

    public Origin origin() {
        return origin;
    }

    @Override
    public void close() {
        scratch.close();
    }
}
