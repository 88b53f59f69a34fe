package io.shardwright.sql.bind;

import io.shardwright.sql.plan.SqlText;
import io.shardwright.sql.syntax.Name;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Stand-ins for the gaps of a {@link SqlText}, which let a rewritten statement be parsed again. Each is a quoted name
 * with a zero character, which no client's text and no value can hold.
 */
public final class Markers {
    /** An expression for the start of the transaction. */
    public static final String NOW = "\"\0now\"()";

    private static final String ROWS = "\0rows";
    private static final Pattern ANY = Pattern.compile("\"\0(?:now\"\\(\\)|rows(\\d+)\")");

    private Markers() {}

    /** An item of FROM, which must be given an alias, for the rows of a step. */
    public static String rows(int step) {
        return '"' + ROWS + step + '"';
    }

    public static boolean isMarker(Name name) {
        return name.simple().startsWith("\0");
    }

    /** The steps whose rows the SQL uses. */
    public static List<Integer> stepsIn(String sql) {
        return sql.indexOf('\0') < 0
                ? List.of()
                : ANY.matcher(sql)
                        .results()
                        .filter(match -> match.group(1) != null)
                        .map(match -> Integer.valueOf(match.group(1)))
                        .toList();
    }

    /** Turns the markers into gaps, giving each step its final number. */
    public static SqlText resolve(String sql, IntUnaryOperator renumber) {
        List<SqlText.Part> parts = new ArrayList<>();
        Matcher matcher = ANY.matcher(sql);
        int done = 0;
        while (matcher.find()) {
            parts.add(new SqlText.Text(sql.substring(done, matcher.start())));
            String step = matcher.group(1);
            parts.add(step == null ? new SqlText.Now() : new SqlText.Rows(renumber.applyAsInt(Integer.parseInt(step))));
            done = matcher.end();
        }
        parts.add(new SqlText.Text(sql.substring(done)));
        return new SqlText(parts);
    }
}
