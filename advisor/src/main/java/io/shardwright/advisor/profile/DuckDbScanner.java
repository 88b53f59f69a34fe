package io.shardwright.advisor.profile;

import io.shardwright.advisor.source.Dataset;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Runs queries on a data set's DuckDB database. */
record DuckDbScanner(Dataset dataset) {
    /** Reads the current row. */
    interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    <T> List<T> rows(String query, RowReader<T> reader) {
        try (Statement statement = dataset.connection().createStatement();
                ResultSet result = statement.executeQuery(query)) {
            List<T> rows = new ArrayList<>();
            while (result.next()) {
                rows.add(reader.read(result));
            }
            return rows;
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
