package io.shardwright.advisor.advice;

import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Numbers and lists as they stand in a sentence. */
public final class Words {
    private static final int MOST_LISTED = 12;

    private Words() {}

    /** Never rounds a part to nothing or to all. */
    public static String percent(double share) {
        if (share > 1e-9 && share < 0.0095) {
            return share < 0.00095 ? "<0.1%" : String.format(Locale.ROOT, "%.1f%%", 100 * share);
        }
        return share >= 0.995 && share < 1 - 1e-6 ? ">99%" : Math.round(100 * share) + "%";
    }

    public static String number(long count) {
        return String.format(Locale.ROOT, "%,d", count);
    }

    /** The number with a noun whose plural ends in s. */
    public static String count(long count, String noun) {
        return number(count) + " " + noun + (count == 1 ? "" : "s");
    }

    /** Marked with a tilde if it is an estimate. */
    public static String number(KeyProfile.Count count) {
        return (count.isExact() ? "" : "~") + number(count.value());
    }

    /** Speed-up, share on one node, distinct values, commonest value's share, monotonicity and hottest insert share. */
    public static List<String> figures(Candidate key) {
        KeyProfile profile = key.profile();
        return List.of(
                times(key.speedup()),
                percent(key.forecast().reach().single()),
                number(profile.distinctValues()),
                profile.mostCommonValues().isEmpty()
                        ? "-"
                        : percent(profile.mostCommonValues().get(0).share()),
                String.format(Locale.ROOT, "%.2f", Math.round(100 * key.monotonicity()) / 100.0),
                percent(key.hottestInsertShare()));
    }

    public static String times(double speedup) {
        return String.format(Locale.ROOT, speedup < 10 ? "%.1fx" : "%,.0fx", speedup);
    }

    /** Separated by commas, and cut short if there are many. */
    public static String list(Collection<?> items) {
        List<String> shown =
                items.stream().limit(MOST_LISTED).map(String::valueOf).toList();
        return String.join(", ", shown)
                + (items.size() > shown.size() ? " and " + (items.size() - shown.size()) + " more" : "");
    }

    public static <T> String list(Collection<T> items, Function<T, Object> spelling) {
        return list(items.stream().map(spelling).toList());
    }

    /** A statement on one line, cut to a length. */
    public static String excerpt(String text, int length) {
        String line = text.replaceAll("[\\s\\p{Cntrl}]+", " ").strip();
        if (line.length() <= length) {
            return line;
        }
        // The end of a statement tells more of its routing than its list of columns.
        int head = length / 4;
        return line.substring(0, head) + "..." + line.substring(line.length() - (length - head - 3));
    }
}
