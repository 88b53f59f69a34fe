package io.shardwright.advisor.advice;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a table's rows say of a key, whatever the workload.
 *
 * @param distinctValues a missing value counts as one
 * @param mostCommonValues commonest first
 * @param missingShare of the rows that lack a field of the key
 * @param mostNodes the most nodes that can hold equal parts: the rows divided by those of the commonest value
 */
public record KeyProfile(
        Count distinctValues, List<CommonValue> mostCommonValues, double missingShare, long mostNodes) {

    /** A count, with the bounds within which it is known. All three are equal unless it comes from a sample. */
    public record Count(long value, long low, long high) {
        public static Count exactly(long value) {
            return new Count(value, value, value);
        }

        public boolean isExact() {
            return low == high;
        }
    }

    /** One of the commonest values, with its rows and their share of the table. */
    public record CommonValue(Value value, Count frequency, double share) {}

    /** A key's value: for each field in order, null, a Boolean, a Number or a String. */
    public record Value(Map<String, @Nullable Object> fields) {
        private static final int MOST_CHARACTERS = 48;

        /** Short, and on one line. */
        @Override
        public String toString() {
            String text = fields.values().stream().map(Value::shorten).collect(joining(", "));
            return fields.size() == 1 ? text : "(" + text + ")";
        }

        private static String shorten(@Nullable Object value) {
            String text = String.valueOf(value).replaceAll("\\p{Cntrl}", " ");
            if (text.codePointCount(0, text.length()) > MOST_CHARACTERS) {
                text = text.substring(0, text.offsetByCodePoints(0, MOST_CHARACTERS)) + "...";
            }
            return value instanceof String ? "'" + text + "'" : text;
        }
    }
}
