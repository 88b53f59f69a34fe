package io.shardwright.advisor.workload.postgres;

import io.shardwright.sql.lexer.Shape;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Spells statements for a reader, and respells those that drivers and tools write as no server would take them. */
final class SqlSpelling {
    /** Above any number that a statement of PostgreSQL's own is likely to use. */
    private static final int FIRST_NUMBER = 10_000;

    private static final Pattern VALUE = Pattern.compile("(?:(?<=[=<>(,+*/-] ?)-)?\\x00.|\\$\\d+");
    private static final Pattern LIST = Pattern.compile("(?i)(\\bin ?\\(|array ?\\[) ?\\?(?: ?, ?\\?)++");
    private static final Pattern ROWS = Pattern.compile("(\\((?:[^()]++|\\(\\))*+\\))(?: ?, ?\\1)++");
    private static final Pattern PYTHON = Pattern.compile("[=<>(,] ?%s\\b");
    private static final Pattern FOREIGN = Pattern.compile("(?is)'[^']*+'|\"[^\"]*+\"|--[^\\n]*+|/\\*.*?\\*/|::"
            + "|(?::'?(?<named>[a-z_]\\w*+)'?(?<!::)|%\\((?<python>\\w++)\\)s)"
            + "|(?<anonymous>\\?(?![|&?]| *')|%s\\b)"
            + "|\\b(?<type>interval|date|timestamp(?:tz| with(?:out)? time zone)?) (?<parameter>\\$\\d++)"
            + "|(?<extract>\\bextract ?\\( ?\\$\\d++)");

    private final Map<String, Integer> numbers = new HashMap<>();
    private int nextNumber = FIRST_NUMBER;

    /** PostgreSQL reads {@code id = %s} as an operator on a column named s. */
    static boolean hasPythonParameter(Shape shape) {
        return PYTHON.matcher(shape.key()).find();
    }

    /** With {@code ?} for each value, and lists of values cut short. */
    static String pattern(Shape shape) {
        if (shape.isMalformed()) {
            return shape.text().split("['$]", 2)[0];
        }
        String text = VALUE.matcher(shape.key()).replaceAll("?");
        return ROWS.matcher(LIST.matcher(text).replaceAll("$1?, ...")).replaceAll("$1, ...");
    }

    /**
     * Turns {@code :name}, {@code %(name)s}, {@code ?} and {@code %s} into parameters, giving one name one number, and
     * mends what pg_stat_statements makes of {@code interval '1 day'} and {@code extract(year from ...)}.
     */
    String withParameters(String text) {
        Matcher match = FOREIGN.matcher(text);
        StringBuilder result = new StringBuilder();
        while (match.find()) {
            String name = match.group("named") != null ? match.group("named") : match.group("python");
            String replacement = match.group();
            String mark = match.start() > 0 && Character.isLetterOrDigit(text.charAt(match.start() - 1)) ? " $" : "$";
            if (name != null) {
                replacement = mark + numbers.computeIfAbsent(name, unused -> nextNumber++);
            } else if (match.group("anonymous") != null) {
                replacement = mark + nextNumber++;
            } else if (match.group("type") != null) {
                replacement = match.group("parameter") + "::" + match.group("type");
            } else if (match.group("extract") != null) {
                replacement = "extract(epoch";
            }
            match.appendReplacement(result, Matcher.quoteReplacement(replacement));
        }
        return match.appendTail(result).toString();
    }
}
