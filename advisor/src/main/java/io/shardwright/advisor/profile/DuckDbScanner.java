package io.shardwright.advisor.profile;

import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.Jdbc;
import io.shardwright.advisor.source.Jdbc.RowReader;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.SQLException;
import java.util.List;

/** Runs queries on a data set's DuckDB database. */
record DuckDbScanner(Dataset dataset) {

    <T> List<T> rows(String query, RowReader<T> reader) {
        try {
            return Jdbc.rows(dataset.connection(), query, reader);
        } catch (SQLException failure) {
            throw new ShardwrightException(
                    SqlState.IO_ERROR,
                    "cannot scan the loaded data: " + failure.getMessage(),
                    "Check that the folder for temporary files has room.",
                    failure);
        }
    }

    <T> T row(String query, RowReader<T> reader) {
        return rows(query, reader).get(0);
    }
}
