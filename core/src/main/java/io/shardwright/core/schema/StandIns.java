package io.shardwright.core.schema;

import com.google.common.base.Ascii;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The functions of schema {@code shardwright} that stored code calls in place of the built-in functions and keywords of
 * the same names, whose answers would differ from node to node. The nodes put them in, by {@code stand-ins.sql}.
 */
public final class StandIns {
    public static final String SCHEMA = "shardwright";

    private static final String KEYWORDS = "current_timestamp|localtimestamp|current_date|current_time|localtime";
    private static final String FUNCTIONS = "now|transaction_timestamp|statement_timestamp|age"
            + "|txid_current|pg_current_xact_id|current_query|pg_notify|nextval|currval|lastval";
    private static final Set<String> NAMES = Set.of((KEYWORDS + "|" + FUNCTIONS + "|next_identity").split("\\|"));

    /** PostgreSQL prints a keyword's stand-in in quotes, which JSON escapes. */
    private static final Pattern CALL = Pattern.compile(
            "(?:/\\*(pg_catalog)\\*/)?shardwright\\.(?:(%s)(?=\\s*\\()|(\\\\?\")?(%s)(?:\\\\?\")?(?:\\(\\)|(?=\\s*\\()))"
                    .formatted(FUNCTIONS, KEYWORDS),
            Pattern.CASE_INSENSITIVE);

    private static final Pattern NOTIFY =
            Pattern.compile("PERFORM shardwright\\.notify\\(\\$notify\\$(.*?)\\$notify\\$\\)", Pattern.DOTALL);

    /** The query that {@code views.sql} gives a materialized view: the one that was written, and the names of its columns. */
    private static final Pattern FILLABLE = Pattern.compile(
            "WITH \"?shardwright_query\"? AS \\(\\s+(.*?)\\s+\\)\\s+SELECT ([^()]*?)FROM \"?shardwright_query\\b.*?shardwright_rows\"?\\(\"?value\"?\\)",
            Pattern.DOTALL);

    private static final Pattern ORIGINAL = Pattern.compile(
            "(?<!shardwright\\.\"?)\\b(?:(?:%s)\\b|(?:now|(?:transaction|statement)_timestamp|txid_current|pg_current_xact_id)\\s*\\(\\s*\\))"
                    .formatted(KEYWORDS),
            Pattern.CASE_INSENSITIVE);

    private StandIns() {}

    public static boolean is(@Nullable String schema, String name) {
        return SCHEMA.equals(schema) && NAMES.contains(name);
    }

    /** The names of those that some code calls, also in statements that it puts together. */
    public static List<String> calledIn(String code) {
        return CALL.matcher(NOTIFY.matcher(code).replaceAll("shardwright.pg_notify()"))
                .results()
                .map(call -> Ascii.toLowerCase(call.group(2) != null ? call.group(2) : call.group(4)))
                .toList();
    }

    /** Whether any text in some code, such as a piece of dynamic SQL, reads the clock or the id without one. */
    public static boolean areMissingFrom(String code) {
        return ORIGINAL.matcher(code).find();
    }

    /** The query that was written for a materialized view, if a router can fill that view. */
    public static Optional<String> queryOfFillable(String definition) {
        return FILLABLE.matcher(definition).results().findFirst().map(view -> view.group(1));
    }

    /** Code as its author wrote it. */
    public static String original(String code) {
        // The written query would not show that a column has been renamed since.
        String unfilled = FILLABLE.matcher(code)
                .replaceAll(view ->
                        Matcher.quoteReplacement(view.group(view.group(2).contains(" AS ") ? 0 : 1)));
        return CALL.matcher(NOTIFY.matcher(unfilled).replaceAll("$1"))
                .replaceAll(call -> Matcher.quoteReplacement(original(call)));
    }

    private static String original(MatchResult call) {
        if (call.group(2) != null) {
            return (call.group(1) == null ? "" : call.group(1) + ".") + call.group(2);
        }
        return call.group(3) == null ? call.group(4) : Ascii.toUpperCase(call.group(4));
    }
}
