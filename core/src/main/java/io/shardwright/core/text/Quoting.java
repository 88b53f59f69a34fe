package io.shardwright.core.text;

import static java.util.stream.Collectors.joining;

import java.util.Collection;
import java.util.regex.Pattern;

/** Turns names and text into SQL that means just that name or text, whatever it holds. */
public final class Quoting {
    private static final Pattern PLAIN = Pattern.compile("[a-z_][a-z0-9_]*");

    private Quoting() {}

    /** The name in double quotes, always, so that no keyword of any release can be mistaken for it. */
    public static String identifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    /** Quoted names, separated by commas. */
    public static String identifiers(Collection<String> names) {
        return names.stream().map(Quoting::identifier).collect(joining(", "));
    }

    /** The name for a message, quoted only if its characters need it. Not for SQL: keywords stay bare. */
    public static String display(String name) {
        return PLAIN.matcher(name).matches() ? name : identifier(name);
    }

    /** The text as an element in the text form of an array. */
    public static String element(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    /** A string constant that reads the same under either value of {@code standard_conforming_strings}. */
    public static String literal(String text) {
        String doubled = text.replace("'", "''");
        return text.indexOf('\\') < 0 ? "'" + doubled + "'" : "E'" + doubled.replace("\\", "\\\\") + "'";
    }
}
