package io.shardwright.sql.schema;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ImmutableMap;
import io.shardwright.core.schema.BuiltIns;
import io.shardwright.core.schema.Operator;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.TypeCode;
import io.shardwright.core.text.Json;
import io.shardwright.core.text.Resource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads a database's schema with one query, which the caller runs on a connection of its choice. */
public final class SchemaReader {
    /** The settings that shape how PostgreSQL prints definitions. */
    private static final ImmutableMap<String, String> PRINTING = ImmutableMap.of(
            "search_path", "",
            "DateStyle", "ISO",
            "IntervalStyle", "postgres",
            "TimeZone", "UTC",
            "extra_float_digits", "1",
            "quote_all_identifiers", "off");

    /**
     * One SELECT that returns one JSON text. Any role can run it, in any transaction, and finds its settings as they
     * were. Every name outside {@code pg_catalog} and {@code pg_temp} is qualified in the definitions. It sees the
     * caller's uncommitted DDL and temporary tables, and takes the locks of a SELECT on the tables that views name.
     */
    public static final String QUERY = printing("schema.sql");

    private SchemaReader() {}

    /** @param json the result of {@link #QUERY} */
    public static Schema parse(String json) {
        JsonNode root = Json.tree(json);
        JsonNode builtIns = root.path("builtIns");
        return new Schema(
                new RelationReader(root.path("relations")).tables(),
                root.path("routines").valueStream().map(SchemaReader::routine).toList(),
                root.path("operators").valueStream().map(SchemaReader::operator).toList(),
                root.path("types").valueStream().map(SchemaReader::type).toList(),
                new BuiltIns(
                        Set.copyOf(texts(builtIns.path("aggregates"))),
                        Set.copyOf(texts(builtIns.path("setReturning"))),
                        Set.copyOf(texts(builtIns.path("volatiles"))),
                        Set.copyOf(texts(builtIns.path("stables"))),
                        Set.copyOf(texts(builtIns.path("immutables")))));
    }

    private static Operator operator(JsonNode operator) {
        return new Operator(
                operator.path("schema").asText(),
                operator.path("symbol").asText(),
                name(operator, "functionSchema", "function"));
    }

    private static TypeCode type(JsonNode type) {
        return new TypeCode(
                type.path("name").asText(),
                texts(type.path("parts")),
                texts(type.path("checks")),
                texts(type.path("defaults")),
                texts(type.path("implied")));
    }

    private static Routine routine(JsonNode routine) {
        Routine.Kind kind = switch (routine.path("kind").asText()) {
            case "p" -> Routine.Kind.PROCEDURE;
            case "a" -> Routine.Kind.AGGREGATE;
            case "w" -> Routine.Kind.WINDOW;
            default -> Routine.Kind.FUNCTION;
        };
        List<Routine.Argument> arguments = new ArrayList<>();
        List<Routine.Argument> results = new ArrayList<>();
        for (int i = 0; i < routine.path("types").size(); i++) {
            String mode = routine.path("modes").path(i).asText("i");
            Routine.Argument argument = new Routine.Argument(
                    routine.path("names").path(i).asText(""),
                    routine.path("types").path(i).asText());
            boolean onlyOut = mode.equals("o") || mode.equals("t");
            // CALL passes a procedure's OUT arguments too.
            if (kind == Routine.Kind.PROCEDURE || !onlyOut) {
                arguments.add(argument);
            }
            if (onlyOut || mode.equals("b")) {
                results.add(argument);
            }
        }
        return new Routine(
                name(routine, "schema", "name"),
                kind,
                routine.path("language").asText(),
                switch (routine.path("volatility").asText()) {
                    case "i" -> Routine.Volatility.IMMUTABLE;
                    case "s" -> Routine.Volatility.STABLE;
                    default -> Routine.Volatility.VOLATILE;
                },
                routine.path("returnType").asText(),
                routine.path("returnsSet").asBoolean(),
                routine.path("securityDefiner").asBoolean(),
                arguments,
                routine.path("defaults").asInt(),
                routine.path("variadic").asBoolean(),
                routine.path("body").asText(""),
                texts(routine.path("settings")),
                routine.path("extension").asText(""),
                routine.path("strict").asBoolean(),
                results,
                routine.path("argumentDefaults").asText(""));
    }

    static TableName name(JsonNode object, String schemaField, String nameField) {
        return new TableName(
                object.path(schemaField).asText(), object.path(nameField).asText());
    }

    /** A list that is SQL's NULL counts as empty. */
    static List<String> texts(JsonNode list) {
        return list.valueStream()
                .filter(JsonNode::isTextual)
                .map(JsonNode::asText)
                .toList();
    }

    /** An array's elements are evaluated in order: change the settings, run the query, put the settings back. */
    static String printing(String resource) {
        String query = Resource.text(SchemaReader.class, resource);
        List<String> change = new ArrayList<>();
        List<String> restore = new ArrayList<>();
        for (Map.Entry<String, String> setting : PRINTING.entrySet()) {
            change.add("pg_catalog.set_config('%s', '%s', true)".formatted(setting.getKey(), setting.getValue()));
            restore.add("pg_catalog.set_config('%1$s', saved.\"%1$s\", true)".formatted(setting.getKey()));
        }
        String saved = PRINTING.keySet().stream()
                .map("pg_catalog.current_setting('%1$s') AS \"%1$s\""::formatted)
                .collect(joining(", "));
        return "WITH saved AS MATERIALIZED (SELECT %s) SELECT (ARRAY[%s, (%s), %s])[%d] FROM saved"
                .formatted(saved, String.join(", ", change), query, String.join(", ", restore), change.size() + 1);
    }
}
