package io.shardwright.sql.syntax;

/** The characters from {@code start} up to {@code end} of the text that was parsed. */
public record Span(int start, int end) {
    public String of(String text) {
        return text.substring(start, end);
    }

    public boolean isEmpty() {
        return start == end;
    }

    public boolean contains(Span other) {
        return start <= other.start && other.end <= end;
    }

    /** From the start of this span to the end of a later one. */
    public Span through(Span last) {
        return new Span(start, last.end);
    }
}
