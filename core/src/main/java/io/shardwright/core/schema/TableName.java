package io.shardwright.core.schema;

import com.google.common.base.Ascii;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.text.Quoting;
import java.util.Comparator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The schema and name of a relation, sequence or routine, exactly as the catalogs spell them. */
public record TableName(String schema, String name) implements Comparable<TableName> {
    public static final String DEFAULT_SCHEMA = "public";

    private static final String PART = "(\"(?:[^\"]++|\"\")++\"|[^\".\\s](?:[^\".]*[^\".\\s])?)";
    private static final Pattern QUALIFIED = Pattern.compile("(?:" + PART + "\\s*\\.\\s*)?" + PART);
    private static final Comparator<TableName> ORDER =
            Comparator.comparing(TableName::schema).thenComparing(TableName::name);

    /** The name in schema {@code public}. */
    public static TableName of(String name) {
        return new TableName(DEFAULT_SCHEMA, name);
    }

    /** Reads {@code name} or {@code schema.name} as SQL does: parts without double quotes fold to lower case. */
    public static TableName parse(String text) {
        return parse(text, true);
    }

    /** As {@link #parse}, but keeps the letter case of every part. */
    public static TableName parseKeepingCase(String text) {
        return parse(text, false);
    }

    private static TableName parse(String text, boolean fold) {
        Matcher matcher = QUALIFIED.matcher(text.strip());
        if (!matcher.matches()) {
            throw ShardwrightException.badInput(
                    "\"" + text + "\" is not a name",
                    "Write name or schema.name, with double quotes around a part that holds a dot.");
        }
        String schema = matcher.group(1);
        return new TableName(schema == null ? DEFAULT_SCHEMA : unquote(schema, fold), unquote(matcher.group(2), fold));
    }

    private static String unquote(String part, boolean fold) {
        if (part.startsWith("\"")) {
            return part.substring(1, part.length() - 1).replace("\"\"", "\"");
        }
        return fold ? Ascii.toLowerCase(part) : part;
    }

    /** Qualified and quoted, for use in SQL. */
    public String sql() {
        return Quoting.identifier(schema) + "." + Quoting.identifier(name);
    }

    /** For messages and files: without {@code public.}, and quoted only where needed. {@link #parse} reads it back. */
    @Override
    public String toString() {
        return (schema.equals(DEFAULT_SCHEMA) ? "" : Quoting.display(schema) + ".") + Quoting.display(name);
    }

    @Override
    public int compareTo(TableName other) {
        return ORDER.compare(this, other);
    }
}
