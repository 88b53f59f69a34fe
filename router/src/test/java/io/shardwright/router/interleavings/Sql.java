package io.shardwright.router.interleavings;

import java.util.List;

/** A statement, with a question mark for each parameter. */
record Sql(String text, List<Object> parameters) {
    static Sql of(String text, Object... parameters) {
        return new Sql(text, List.of(parameters));
    }

    /** With the values in place, as psql would take it. */
    @Override
    public String toString() {
        String shown = text;
        for (Object value : parameters) {
            shown = shown.replaceFirst("\\?", value instanceof Number ? value.toString() : "'" + value + "'");
        }
        return shown;
    }
}
