package io.shardwright.sql.parser;

/** The text is not what the grammar expects. It is common and always caught, so it has no stack trace. */
public final class SyntaxException extends RuntimeException {
    private final int position;

    SyntaxException(String problem, int position) {
        super(problem, null, false, false);
        this.position = position;
    }

    /** The index of the character at which parsing stopped. */
    int position() {
        return position;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
