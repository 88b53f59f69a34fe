package io.shardwright.core.error;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A failure that a user is meant to read: the cause as a sentence, the way out, and a SQLSTATE for SQL clients. */
public final class ShardwrightException extends RuntimeException {
    private final SqlState state;
    private final @Nullable String remedy;

    public ShardwrightException(SqlState state, String message) {
        this(state, message, null, null);
    }

    public ShardwrightException(SqlState state, String message, String remedy) {
        this(state, message, remedy, null);
    }

    public ShardwrightException(SqlState state, String message, @Nullable String remedy, @Nullable Throwable cause) {
        super(message, cause);
        this.state = state;
        this.remedy = remedy;
    }

    /** A statement that one PostgreSQL would run, but whose answer a cluster cannot guarantee. */
    public static ShardwrightException refusal(String message, String remedy) {
        return new ShardwrightException(SqlState.FEATURE_NOT_SUPPORTED, message, remedy);
    }

    /** A file, flag or URL that cannot be used as given. */
    public static ShardwrightException badInput(String message, String remedy) {
        return new ShardwrightException(SqlState.INVALID_PARAMETER_VALUE, message, remedy);
    }

    /** A cluster or node that must first be brought into another state. */
    public static ShardwrightException notReady(String message, String remedy) {
        return new ShardwrightException(SqlState.NOT_IN_PREREQUISITE_STATE, message, remedy);
    }

    public SqlState state() {
        return state;
    }

    public Optional<String> remedy() {
        return Optional.ofNullable(remedy);
    }

    /** The same failure, with one more line after its way out. */
    public ShardwrightException followedBy(String advice) {
        return new ShardwrightException(state, getMessage(), remedy == null ? advice : remedy + "\n" + advice, this);
    }

    /** The cause and the way out, on one line. */
    public String withRemedy() {
        return remedy == null ? getMessage() : getMessage() + " " + remedy;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
