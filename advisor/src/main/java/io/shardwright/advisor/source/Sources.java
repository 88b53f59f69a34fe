package io.shardwright.advisor.source;

import com.google.common.base.Ascii;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.schema.Schema;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Loads a live database, a file or a folder. Nothing is ever written to a source. */
public final class Sources {
    /** The name under which servers log the advisor's reads, which tells them from the application's. */
    public static final String APPLICATION = "shardwright advise";

    /** The alias of every table that is read from a live PostgreSQL. It tells those reads from the application's. */
    public static final String MARK = "shardwright_advise";

    private static final Pattern SCHEME = Pattern.compile("(?:jdbc:)?([A-Za-z][A-Za-z0-9+]+)://.*", Pattern.DOTALL);

    private Sources() {}

    private interface Loader {
        Dataset load(Loading loading) throws IOException, SQLException;
    }

    /**
     * @param source a PostgreSQL or MongoDB URL, or a path
     * @param progress is told of each long step
     */
    public static Dataset load(String source, LoadOptions options, Consumer<String> progress) {
        Matcher url = SCHEME.matcher(source);
        if (!url.matches()) {
            return run(loading -> new FileSource(loading).load(Path.of(source)), options, progress);
        }
        return switch (Ascii.toLowerCase(url.group(1))) {
            case "postgres", "postgresql" -> run(loading -> PostgresSource.load(source, loading), options, progress);
            case "mongodb", "mongodb+srv" -> run(loading -> MongoSource.load(source, loading), options, progress);
            default ->
                throw ShardwrightException.badInput(
                        "cannot read from " + url.group(1) + ":// URLs",
                        "Give a postgresql:// or mongodb:// URL, or a local file or folder.");
        };
    }

    /** Loads files as the tables of a PostgreSQL schema, which gives them its keys, views and routines. */
    public static Dataset withSchema(Path files, Schema schema) {
        return run(
                loading -> {
                    loading.declare(schema);
                    return new FileSource(loading).load(files);
                },
                new LoadOptions(Target.POSTGRES, null, LoadOptions.DEFAULT_SAMPLE_ROWS),
                step -> {});
    }

    private static Dataset run(Loader loader, LoadOptions options, Consumer<String> progress) {
        try {
            Scratch scratch = new Scratch();
            try {
                return loader.load(new Loading(scratch, options, progress));
            } catch (Throwable failure) {
                scratch.close();
                throw failure;
            }
        } catch (IOException | SQLException failure) {
            throw new ShardwrightException(
                    SqlState.IO_ERROR,
                    "cannot load the data: " + failure.getMessage(),
                    "Check that " + System.getProperty("java.io.tmpdir") + " has room for a copy of it.",
                    failure);
        }
    }
}
