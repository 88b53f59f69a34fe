package io.shardwright.advisor.workload;

import com.google.common.base.Ascii;
import io.shardwright.core.error.ShardwrightException;
import java.util.OptionalDouble;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads weights, counts and times as people and spreadsheets write them. */
public final class Amounts {
    private static final double GREATEST = 1e18;
    private static final Pattern WITH_REMARK = Pattern.compile("(.*?\\d)\\s*%?(?:\\s+[^\\d\\s].*|;)?");
    private static final Pattern GROUPED =
            Pattern.compile("[1-9]\\d{0,2}([,_' \u00a0\u202f])\\d{3}(?:\\1\\d{3})*(?:[.,]\\d+)?");
    private static final Pattern GROUPED_BY_POINTS =
            Pattern.compile("[1-9]\\d{0,2}(?:(?:\\.\\d{3}){2,}(?:,\\d+)?|\\.\\d{3},\\d+)");
    private static final Pattern PLAIN = Pattern.compile("\\+?(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][+-]?\\d+)?");

    private Amounts() {}

    /** Takes 1500, 1,500, 1 500, 1.5 and 1,5. Empty for anything else, and for a negative number. */
    public static OptionalDouble parse(String written) {
        String text = written.strip();
        Matcher grouped = GROUPED.matcher(text);
        if (grouped.matches()) {
            text = text.replace(grouped.group(1), "");
        } else if (GROUPED_BY_POINTS.matcher(text).matches()) {
            text = text.replace(".", "");
        }
        text = text.replace(',', '.');
        return PLAIN.matcher(text).matches() && Double.parseDouble(text) <= GREATEST
                ? OptionalDouble.of(Double.parseDouble(text))
                : OptionalDouble.empty();
    }

    /** A count is whole, so 1.500 is fifteen hundred. */
    public static OptionalDouble count(String written) {
        return parse(written.strip().matches("[1-9]\\d{0,2}\\.\\d{3}") ? written.replace(".", "") : written);
    }

    /** A weight, which may be a percentage and may be followed by a remark. */
    public static double weight(String written, String place) {
        Matcher number = WITH_REMARK.matcher(written.strip());
        return parse(number.matches() ? number.group(1) : written)
                .orElseThrow(() -> ShardwrightException.badInput(
                        place + ": the weight \"" + Ascii.truncate(written, 40, "...")
                                + "\" is not a number from 0 to 1e18",
                        "Write how often the statement runs, such as 250 or 0.5."));
    }
}
