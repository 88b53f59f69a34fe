package io.shardwright.core.schema;

import java.util.List;

/**
 * The code that PostgreSQL runs for the values of a type, though no statement names it.
 *
 * @param name without its schema; {@link #BUILT_IN} for what users have added to PostgreSQL's own types
 * @param parts the types inside it: a domain's base, a range's bounds, the fields of a composite type
 * @param checks a domain's constraints
 * @param defaults a domain's default, which a new column takes
 * @param implied calls, with no arguments, of the functions behind its casts, comparisons and operator classes
 */
public record TypeCode(
        String name, List<String> parts, List<String> checks, List<String> defaults, List<String> implied) {
    public static final String BUILT_IN = "";

    public TypeCode {
        parts = List.copyOf(parts);
        checks = List.copyOf(checks);
        defaults = List.copyOf(defaults);
        implied = List.copyOf(implied);
    }
}
