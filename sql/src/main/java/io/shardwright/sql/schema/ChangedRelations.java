package io.shardwright.sql.schema;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Json;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What a transaction has done to the lasting relations of one node.
 *
 * @param changed every relation that it has changed, and perhaps others
 * @param created those whose OIDs are above a given one
 */
public record ChangedRelations(Set<TableName> all, Set<TableName> changed, Set<TableName> created) {
    public static final String QUERY = SchemaReader.printing("changed.sql");

    /** @param json the result of {@link #QUERY} */
    public static ChangedRelations parse(String json, long lastOid) {
        JsonNode relations = Json.tree(json);
        return new ChangedRelations(
                names(relations, any -> true),
                names(relations, relation -> relation.path("changed").asBoolean()),
                names(relations, relation -> relation.path("oid").asLong() > lastOid));
    }

    private static Set<TableName> names(JsonNode relations, Predicate<JsonNode> test) {
        return relations
                .valueStream()
                .filter(test)
                .map(relation -> SchemaReader.name(relation, "schema", "name"))
                .collect(toSet());
    }
}
