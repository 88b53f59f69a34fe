package io.shardwright.advisor.source;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.common.util.concurrent.MoreExecutors;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.ExecutorService;
import org.duckdb.DuckDBConnection;

/** A DuckDB database that keeps within a memory limit by spilling to a folder that only its user can read. */
final class Scratch implements AutoCloseable {
    private static final String MEMORY_LIMIT = "1GB";

    /** Each thread needs its own share of the memory. */
    private static final int MOST_THREADS = 4;

    private final Path folder;
    private final DuckDBConnection connection;
    private final DuckDBConnection writingConnection;
    private final ExecutorService writingThread = Threads.scheduler("advise-writer");
    private final Thread cleanUpOnExit;
    private int names;

    Scratch() throws IOException, SQLException {
        folder = Files.createTempDirectory("shardwright-advise");
        cleanUpOnExit = Threads.atExit("advise-cleanup", this::deleteFolder);
        Properties settings = new Properties();
        settings.setProperty("memory_limit", MEMORY_LIMIT);
        settings.setProperty(
                "threads",
                Integer.toString(Math.min(MOST_THREADS, Runtime.getRuntime().availableProcessors())));
        settings.setProperty("temp_directory", folder.resolve("spill").toString());
        settings.setProperty("autoinstall_known_extensions", "false");
        settings.setProperty("autoload_known_extensions", "false");
        connection = DriverManager.getConnection("jdbc:duckdb:", settings).unwrap(DuckDBConnection.class);
        writingConnection = connection.duplicate().unwrap(DuckDBConnection.class);
    }

    /** A string constant in DuckDB's SQL. */
    static String literal(String text) {
        return "'" + text.replace("'", "''") + "'";
    }

    DuckDBConnection connection() {
        return connection;
    }

    /** For use on the {@link #writingThread} alone. */
    DuckDBConnection writingConnection() {
        return writingConnection;
    }

    ExecutorService writingThread() {
        return writingThread;
    }

    /** A name for a relation or a file that nothing else has. */
    String newName() {
        return "data" + ++names;
    }

    Path newFile() {
        return folder.resolve(newName());
    }

    void execute(String sql) throws SQLException {
        Jdbc.execute(connection, sql);
    }

    long number(String query) throws SQLException {
        return Jdbc.number(connection, query);
    }

    @Override
    public void close() {
        MoreExecutors.shutdownAndAwaitTermination(writingThread, Duration.ofMinutes(1));
        try {
            writingConnection.close();
            connection.close();
        } catch (SQLException failure) {
            throw new ShardwrightException(SqlState.IO_ERROR, "cannot close the scratch database", null, failure);
        } finally {
            Runtime.getRuntime().removeShutdownHook(cleanUpOnExit);
            deleteFolder();
        }
    }

    private void deleteFolder() {
        try {
            MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
        } catch (IOException failure) {
            throw new ShardwrightException(SqlState.IO_ERROR, "cannot delete " + folder, "Delete it by hand.", failure);
        }
    }
}
