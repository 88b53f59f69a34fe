package io.shardwright.advisor.source;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.DoublePredicate;
import java.util.stream.Collectors;

/**
 * Finds the type of columns of text. A column gets a type only if every one of its values can be read as that type. The
 * first rows narrow the choice, so that the whole file is tested against few.
 */
final class TextTypes {
    private static final int FIRST_ROWS = 2_000;
    private static final String VALUE = "@";

    /**
     * One way to read text.
     *
     * @param sql gives NULL for text that is not spelled this way, with {@code @} for the text
     * @param rival a spelling with the same rival reads some of the same text as another value
     */
    record Spelling(FieldType type, String sql, String rival) {
        String of(RawField field) {
            return sql.replace(VALUE, field.expression());
        }
    }

    private static final String ISO_DAY = "\\d{4}[-/]\\d\\d?[-/]\\d\\d?";
    private static final String ISO_TIME = "[ T]\\d\\d?:\\d\\d(:\\d\\d(\\.\\d+)?)?";
    private static final String DECIMAL = "DECIMAL(38, 10)";

    /** What spreadsheets and statistics programs write for a missing number or date. */
    private static final String NO_VALUE = "(?i)n/?a|nan|none|-|#[a-z0-9/]+[!?]?";

    private static final double MOSTLY = 0.9;

    private static final List<Spelling> STANDARD = List.of(
            matching(FieldType.DATE, ISO_DAY, "TRY_CAST(@ AS DATE)"),
            matching(FieldType.TIMESTAMP, ISO_DAY + "(" + ISO_TIME + ")?", "TRY_CAST(@ AS TIMESTAMP)"),
            matching(
                    FieldType.INSTANT,
                    ISO_DAY + ISO_TIME + "(Z| UTC| ?[+-]\\d\\d(:?\\d\\d)?)?",
                    "TRY_CAST(replace(replace(@, ' +', '+'), ' -', '-') AS TIMESTAMPTZ)"),
            matching(FieldType.UUID, "(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "lower(@)"));

    /** What a string in JSON may stand for. */
    static final List<Spelling> OF_STRINGS = stringSpellings();

    /** What a cell of a delimited file may stand for. */
    static final List<Spelling> OF_CELLS = cellSpellings();

    private TextTypes() {}

    private static Spelling matching(FieldType type, String pattern, String value) {
        return matching(type, pattern, value, "");
    }

    private static Spelling matching(FieldType type, String pattern, String value, String rival) {
        return new Spelling(type, "CASE WHEN regexp_full_match(@, '" + pattern + "') THEN " + value + " END", rival);
    }

    /** A number with a leading zero is a code, such as a postal one, and stays text. */
    private static List<Spelling> cellSpellings() {
        List<Spelling> spellings = new ArrayList<>();
        spellings.add(matching(FieldType.INTEGER, "[+-]?(0|[1-9]\\d*)", "TRY_CAST(@ AS BIGINT)"));
        for (String marks : List.of(".,", ",.")) {
            String point = marks.substring(0, 1);
            String group = "[" + marks.substring(1) + " \u00a0\u202f'']";
            String whole = "[+-]?(0|[1-9]\\d*|[1-9]\\d{0,2}(" + group + "\\d{3})+)";
            String digits = "replace(regexp_replace(@, '" + group + "', '', 'g'), '" + point + "', '.')";
            spellings.add(matching(
                    FieldType.INTEGER, whole + "([" + point + "]0{1,2})?", "TRY_CAST(" + digits + " AS BIGINT)"));
            spellings.add(matching(
                    FieldType.DECIMAL,
                    "(" + whole + "([" + point + "]\\d*)?|[+-]?[" + point + "]\\d+)([eE][+-]?\\d\\d?)?",
                    "TRY_CAST(" + digits + " AS " + DECIMAL + ")"));
        }
        spellings.add(matching(FieldType.BOOLEAN, "(?i)true|false|t|f", "TRY_CAST(@ AS BOOLEAN)::BIGINT"));
        spellings.add(matching(FieldType.OBJECT_ID, "ObjectI[dD]\\([0-9a-f]{24}\\)", "unhex(substr(@, 10, 24))"));
        spellings.addAll(OF_STRINGS);
        return spellings;
    }

    private static List<Spelling> stringSpellings() {
        List<Spelling> spellings = new ArrayList<>(STANDARD);
        spellings.addAll(dates(
                "",
                "%Y.%m.%d",
                "%d.%m.%y",
                "%d.%m.%Y",
                "%d-%b-%y",
                "%d-%b-%Y",
                "%d %b %Y",
                "%d %B %Y",
                "%b %d, %Y",
                "%B %d, %Y"));
        spellings.addAll(dates("day", "%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y"));
        spellings.addAll(dates("day", "%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"));
        return spellings;
    }

    private static List<Spelling> dates(String rival, String... days) {
        List<String> dayFormats = List.of(days);
        List<String> timeFormats = dayFormats.stream()
                .flatMap(day -> List.of("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p").stream()
                        .map(day::concat))
                .toList();
        String shape = "\\w+[-/. ]\\w+[-/., ]+\\d.*";
        return List.of(
                matching(FieldType.DATE, shape, strptime(dayFormats), rival),
                matching(FieldType.TIMESTAMP, shape, strptime(timeFormats), rival));
    }

    private static String strptime(List<String> formats) {
        return formats.stream().map(Scratch::literal).collect(Collectors.joining(", ", "try_strptime(@, [", "])"));
    }

    /** Gives each field of text the type of a spelling that reads all its values. Other fields stay as they are. */
    static List<RawField> choose(Loading loading, String relation, List<RawField> fields, List<Spelling> all)
            throws SQLException {
        Scratch scratch = loading.scratch();
        String first = scratch.newName();
        scratch.execute("CREATE TABLE " + first + " AS FROM " + relation + " LIMIT " + FIRST_ROWS);
        List<List<Spelling>> possible = fields.stream()
                .map(field -> field.type() == FieldType.TEXT ? all : List.<Spelling>of())
                .toList();
        List<Map<Spelling, Double>> shares = shares(scratch, first, fields, possible);
        possible = fitting(shares, share -> share == 1 || Double.isNaN(share));
        boolean hasMore = scratch.number("SELECT count(*) FROM " + first) == FIRST_ROWS;
        scratch.execute("DROP TABLE " + first);

        // The first spelling that fits nearly always holds. Only where it fails, or has a rival, are the others tried.
        List<List<Spelling>> likely = possible.stream()
                .map(spellings ->
                        spellings.isEmpty() || !spellings.get(0).rival().isEmpty()
                                ? spellings
                                : spellings.subList(0, 1))
                .toList();
        List<List<Spelling>> confirmed = fitting(shares(scratch, relation, fields, likely), share -> share == 1);
        List<List<Spelling>> others = new ArrayList<>();
        for (int index = 0; index < fields.size(); index++) {
            others.add(hasMore && confirmed.get(index).isEmpty() ? possible.get(index) : List.of());
        }
        others = fitting(shares(scratch, relation, fields, others), share -> share == 1);
        List<RawField> typed = new ArrayList<>();
        for (int index = 0; index < fields.size(); index++) {
            List<Spelling> fitting = confirmed.get(index).isEmpty() ? others.get(index) : confirmed.get(index);
            if (fitting.isEmpty()) {
                noteMisfit(loading, relation, fields.get(index), shares.get(index));
            }
            typed.add(typed(loading, fields.get(index), fitting));
        }
        return typed;
    }

    private static List<List<Spelling>> fitting(List<Map<Spelling, Double>> shares, DoublePredicate enough) {
        return shares.stream()
                .map(field -> field.entrySet().stream()
                        .filter(share -> enough.test(share.getValue()))
                        .map(Map.Entry::getKey)
                        .toList())
                .toList();
    }

    /** For each field, the share of its values that each of its spellings reads; NaN if it has no values. */
    private static List<Map<Spelling, Double>> shares(
            Scratch scratch, String relation, List<RawField> fields, List<List<Spelling>> spellings)
            throws SQLException {
        List<String> counts = new ArrayList<>();
        for (int index = 0; index < fields.size(); index++) {
            RawField field = fields.get(index);
            if (!spellings.get(index).isEmpty()) {
                counts.add("count(" + value(field) + ")");
                spellings.get(index).forEach(spelling -> counts.add("count(" + spelling.of(field) + ")"));
            }
        }
        String query = counts.isEmpty() ? "SELECT 0" : "SELECT " + String.join(", ", counts) + " FROM " + relation;
        try (Statement statement = scratch.connection().createStatement();
                ResultSet result = statement.executeQuery(query)) {
            result.next();
            List<Map<Spelling, Double>> shares = new ArrayList<>();
            int column = 0;
            for (List<Spelling> tried : spellings) {
                double values = tried.isEmpty() ? 0 : result.getDouble(++column);
                Map<Spelling, Double> field = new LinkedHashMap<>();
                for (Spelling spelling : tried) {
                    field.put(spelling, result.getDouble(++column) / values);
                }
                shares.add(field);
            }
            return shares;
        }
    }

    private static String value(RawField field) {
        return "CASE WHEN NOT regexp_full_match(%1$s, '%2$s') THEN %1$s END".formatted(field.expression(), NO_VALUE);
    }

    /** A row of totals or of units, or one mistyped cell, turns a whole column to text, which sorts otherwise. */
    private static void noteMisfit(Loading loading, String relation, RawField field, Map<Spelling, Double> shares)
            throws SQLException {
        Optional<Spelling> nearest = shares.entrySet().stream()
                .filter(share -> share.getValue() >= MOSTLY)
                .max(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey);
        if (nearest.isEmpty()) {
            return;
        }
        String query = "SELECT left(%1$s, 40) FROM %2$s WHERE %1$s IS NOT NULL AND %3$s IS NULL LIMIT 1"
                .formatted(value(field), relation, nearest.get().of(field));
        for (String misfit : Jdbc.rows(loading.scratch().connection(), query, row -> row.getString(1))) {
            if (!misfit.matches("0\\d+")) {
                loading.note("The column " + field.name() + " is read as text, because of the value \"" + misfit
                        + "\". If that is no data, such as a row of totals, remove it.");
            }
        }
    }

    private static RawField typed(Loading loading, RawField field, List<Spelling> fitting) {
        if (fitting.isEmpty()) {
            return field;
        }
        Spelling spelling = fitting.get(0);
        long readings = fitting.stream()
                .filter(other -> other.type() == spelling.type())
                .count();
        if (!spelling.rival().isEmpty() && readings > 1) {
            String obstacle = "has dates that could be day/month or month/day; save them as 2025-01-31";
            loading.note("The column " + field.name() + " was left out: it " + obstacle + ".");
            return RawField.unusable(field.name(), obstacle);
        }
        return spelling.type().isTime()
                ? RawField.time(field.name(), spelling.of(field), spelling.type())
                : RawField.of(field.name(), spelling.of(field), spelling.type());
    }
}
