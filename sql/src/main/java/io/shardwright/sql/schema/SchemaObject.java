package io.shardwright.sql.schema;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.shardwright.core.schema.StandIns;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An object on one node, with the DDL that makes and removes it on another.
 *
 * @param relation the table, view or sequence that it is or belongs to
 * @param name words that tell it from every other object
 * @param definition only for comparing
 * @param make null if there is no such DDL; likewise {@code remove}
 */
public record SchemaObject(
        Kind kind,
        @Nullable TableName relation,
        String name,
        String definition,
        @Nullable String make,
        @Nullable String remove) {
    /** Takes {@link #parameter}, and lists those relations' objects, and all schemas and types, in the order of making. */
    public static final String QUERY = SchemaReader.printing("objects.sql");

    // PostgreSQL moves casts and parentheses about when it reads an expression that it has printed.
    private static final Pattern RESPELLED = Pattern.compile("::(?:character varying|text)(?:\\[])?|[()]");

    /** What the object is. */
    public enum Kind {
        SCHEMA,
        RELATION,
        /** A unique index or constraint. */
        KEY,
        /** A table's being a partition or an heir. */
        PARENT,
        GRANT,
        PART
    }

    public static String parameter(Collection<TableName> relations) {
        ArrayNode names = JsonNodeFactory.instance.arrayNode();
        relations.forEach(name -> names.addArray().add(name.schema()).add(name.name()));
        return names.toString();
    }

    public static List<SchemaObject> parse(String json) {
        // Each node puts in the stand-ins that it needs.
        return Json.tree(StandIns.original(json))
                .valueStream()
                .map(object -> new SchemaObject(
                        Kind.valueOf(object.path("kind").asText()),
                        object.path("relation").isNull() ? null : SchemaReader.name(object, "schema", "relation"),
                        object.path("name").asText(),
                        RESPELLED.matcher(object.path("definition").asText("")).replaceAll(""),
                        object.path("make").textValue(),
                        object.path("remove").textValue()))
                .toList();
    }

    /** Equal for objects of the same name and definition. */
    public List<String> identity() {
        return List.of(name, definition);
    }
}
