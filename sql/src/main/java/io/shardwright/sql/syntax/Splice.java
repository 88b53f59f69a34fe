package io.shardwright.sql.syntax;

/** Copies a text with some spans replaced. The spans must come from left to right, and must not overlap. */
public final class Splice {
    private final String text;
    private final StringBuilder result = new StringBuilder();
    private int copied;

    public Splice(String text) {
        this.text = text;
    }

    public void replace(Span span, String replacement) {
        result.append(text, copied, span.start()).append(replacement);
        copied = span.end();
    }

    @Override
    public String toString() {
        return result + text.substring(copied);
    }
}
