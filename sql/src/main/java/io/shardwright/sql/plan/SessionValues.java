package io.shardwright.sql.plan;

import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Name;
import io.shardwright.sql.syntax.Query;
import io.shardwright.sql.syntax.QueryBody;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What is known of a client's session, for a statement that reads settings and changes none.
 *
 * @param settings the values of custom settings, by their names in lower case
 * @param getters the functions without arguments that only return an expression, each with that, cast to its type
 * @param secured the tables whose policies apply to the session's role
 */
public record SessionValues(Map<String, String> settings, Map<TableName, Expression> getters, Set<TableName> secured) {
    public static final SessionValues UNKNOWN = new SessionValues(Map.of(), Map.of(), Set.of());

    private static final Pattern GETTER = Pattern.compile(
            "(?is)\\s*(?:begin\\s+(?:atomic\\s+)?)?(?:select|return)\\b([^;]*)(?:;\\s*(?:end\\s*;?\\s*)?)?");

    /** A function counts only if no other has its name, so that no search path can change what the name means. */
    public static Map<TableName, Expression> gettersOf(Schema schema) {
        Map<String, Long> namesakes = schema.routines().stream()
                .collect(Collectors.groupingBy(routine -> routine.name().name(), Collectors.counting()));
        Map<TableName, Expression> getters = new HashMap<>();
        for (Routine routine : schema.routines()) {
            String name = routine.name().name();
            Matcher body = GETTER.matcher(routine.body());
            if (routine.arguments().isEmpty()
                    && routine.settings().isEmpty()
                    && !routine.returnsSet()
                    && Set.of("sql", "plpgsql").contains(routine.language())
                    && namesakes.getOrDefault(name, 0L) == 1
                    && !schema.builtIns().contains(name)
                    && body.matches()
                    && Parser.parse("SELECT CAST((%s\n) AS %s)"
                                    .formatted(
                                            body.group(1).replaceFirst("(?i)\\s+as\\s+\"?\\w+\"?\\s*$", ""),
                                            routine.returnType()))
                            instanceof Query query
                    && query.body() instanceof QueryBody.Select select) {
                select.items().item().ifPresent(item -> getters.put(routine.name(), item.expression()));
            }
        }
        return Map.copyOf(getters);
    }

    /** What a call without arguments returns, if it is that of a getter. */
    public Optional<Expression> returnedBy(Name function) {
        return getters.entrySet().stream()
                .filter(getter -> getter.getKey().name().equals(function.simple())
                        && function.schema()
                                .map(getter.getKey().schema()::equals)
                                .orElse(true))
                .map(Map.Entry::getValue)
                .findFirst();
    }
}
