package io.shardwright.core.schema;

import java.util.List;

/**
 * A function, procedure or aggregate that is not built into PostgreSQL.
 *
 * @param returnType as {@code format_type} gives it
 * @param arguments those that a caller passes, in order
 * @param defaultCount how many of the last arguments have defaults
 * @param variadic whether the last argument is {@code VARIADIC}
 * @param body the source text; for a body in standard SQL, as PostgreSQL prints it
 * @param settings its {@code SET} clauses, each as {@code name=value}
 * @param extension the extension that it belongs to, or an empty string
 * @param strict whether a NULL argument gives NULL without a call
 * @param results its {@code OUT} arguments, or the columns of {@code RETURNS TABLE}
 * @param argumentDefaults the expressions of its defaults, separated by commas
 */
public record Routine(
        TableName name,
        Kind kind,
        String language,
        Volatility volatility,
        String returnType,
        boolean returnsSet,
        boolean securityDefiner,
        List<Argument> arguments,
        int defaultCount,
        boolean variadic,
        String body,
        List<String> settings,
        String extension,
        boolean strict,
        List<Argument> results,
        String argumentDefaults) {
    public Routine {
        results = List.copyOf(results);
        arguments = List.copyOf(arguments);
        settings = List.copyOf(settings);
    }

    /** The routine's {@code prokind}. */
    public enum Kind {
        FUNCTION,
        PROCEDURE,
        AGGREGATE,
        WINDOW
    }

    /** What the routine declares of itself. */
    public enum Volatility {
        IMMUTABLE,
        STABLE,
        VOLATILE
    }

    /**
     * One argument.
     *
     * @param name empty if it has none
     */
    public record Argument(String name, String type) {}

    public boolean fromExtension() {
        return !extension.isEmpty();
    }

    /** Whether a call with this many arguments could be to this routine. */
    public boolean accepts(int argumentCount) {
        return argumentCount >= arguments.size() - defaultCount && (variadic || argumentCount <= arguments.size());
    }
}
