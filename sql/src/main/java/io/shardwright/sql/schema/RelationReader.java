package io.shardwright.sql.schema;

import static io.shardwright.sql.schema.SchemaReader.name;
import static io.shardwright.sql.schema.SchemaReader.texts;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Exclusion;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.Trigger;
import io.shardwright.core.schema.UniqueIndex;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Turns the relations in the schema query's result into tables. */
final class RelationReader {
    // The bits of pg_trigger.tgtype.
    private static final int ROW = 1;
    private static final int BEFORE = 2;
    private static final int INSTEAD = 64;
    private static final Map<Trigger.Event, Integer> EVENT_BITS = Map.of(
            Trigger.Event.INSERT, 4, Trigger.Event.DELETE, 8, Trigger.Event.UPDATE, 16, Trigger.Event.TRUNCATE, 32);

    private final JsonNode relations;
    private final Map<Long, TableName> namesByOid = new HashMap<>();

    RelationReader(JsonNode relations) {
        this.relations = relations;
        relations.forEach(relation -> namesByOid.put(relation.path("oid").asLong(), name(relation, "schema", "name")));
    }

    List<Table> tables() {
        return relations.valueStream().map(this::table).toList();
    }

    private Table table(JsonNode relation) {
        return new Table(
                name(relation, "schema", "name"),
                switch (relation.path("kind").asText()) {
                    case "p" -> Table.Kind.PARTITIONED;
                    case "v" -> Table.Kind.VIEW;
                    case "m" -> Table.Kind.MATERIALIZED_VIEW;
                    case "f" -> Table.Kind.FOREIGN;
                    case "S" -> Table.Kind.SEQUENCE;
                    default -> Table.Kind.TABLE;
                },
                relation.path("temporary").asBoolean(),
                relation.path("parents")
                        .valueStream()
                        .flatMap(oid -> named(oid).stream())
                        .toList(),
                relation.path("partition").asBoolean(),
                relation.path("columns").valueStream().map(this::column).toList(),
                relation.path("uniqueIndexes")
                        .valueStream()
                        .map(RelationReader::uniqueIndex)
                        .toList(),
                constraints(relation, "x")
                        .map(exclusion ->
                                new Exclusion(exclusion.path("name").asText(), texts(exclusion.path("columns"))))
                        .toList(),
                constraints(relation, "f")
                        .flatMap(key -> foreignKey(key).stream())
                        .toList(),
                relation.path("triggers")
                        .valueStream()
                        .map(RelationReader::trigger)
                        .toList(),
                relation.path("hasRules").asBoolean(),
                new Table.RowSecurity(
                        relation.path("rowSecurity").asBoolean(),
                        relation.path("forced").asBoolean(),
                        texts(relation.path("policies"))),
                constraints(relation, "c")
                        .flatMap(check -> text(check.path("check")).stream())
                        .toList(),
                texts(relation.path("indexCode")),
                Optional.of(relation.path("view")).filter(JsonNode::isObject).map(RelationReader::view),
                relation.path("owner").asText(),
                relation.path("rows").asLong());
    }

    private static Stream<JsonNode> constraints(JsonNode relation, String type) {
        return relation.path("constraints")
                .valueStream()
                .filter(constraint -> constraint.path("type").asText().equals(type));
    }

    private Column column(JsonNode column) {
        return new Column(
                column.path("name").asText(),
                column.path("type").asText(),
                column.path("base").asText(),
                column.path("modifier").asInt(),
                KeyType.ofOid(column.path("baseOid").asInt()),
                Optional.ofNullable(column.get("collation"))
                        .map(collation -> new Collation(
                                collation.path("name").asText(),
                                collation.path("deterministic").asBoolean(),
                                collation.path("byteOrdered").asBoolean())),
                column.path("notNull").asBoolean(),
                text(column.path("default")),
                switch (column.path("identity").asText()) {
                    case "a" -> Column.Identity.ALWAYS;
                    case "d" -> Column.Identity.BY_DEFAULT;
                    default -> Column.Identity.NONE;
                },
                column.path("generated").asBoolean(),
                named(column.path("sequence")));
    }

    private static UniqueIndex uniqueIndex(JsonNode index) {
        return new UniqueIndex(
                index.path("name").asText(),
                index.path("primary").asBoolean(),
                index.path("elements").findValuesAsText("column"),
                index.path("elements").findValuesAsText("expression"),
                text(index.path("predicate")),
                index.path("deferrable").asBoolean());
    }

    private Optional<ForeignKey> foreignKey(JsonNode key) {
        return named(key.path("target"))
                .map(target -> new ForeignKey(
                        key.path("name").asText(),
                        texts(key.path("columns")),
                        target,
                        texts(key.path("targetColumns")),
                        action(key.path("onUpdate")),
                        action(key.path("onDelete")),
                        key.path("deferrable").asBoolean()));
    }

    private static ForeignKey.Action action(JsonNode code) {
        return switch (code.asText()) {
            case "r" -> ForeignKey.Action.RESTRICT;
            case "c" -> ForeignKey.Action.CASCADE;
            case "n" -> ForeignKey.Action.SET_NULL;
            case "d" -> ForeignKey.Action.SET_DEFAULT;
            default -> ForeignKey.Action.NO_ACTION;
        };
    }

    private static Trigger trigger(JsonNode trigger) {
        int type = trigger.path("type").asInt();
        Set<Trigger.Event> events = EnumSet.noneOf(Trigger.Event.class);
        EVENT_BITS.forEach((event, bit) -> {
            if ((type & bit) != 0) {
                events.add(event);
            }
        });
        Trigger.Timing rowTiming = (type & BEFORE) != 0 ? Trigger.Timing.BEFORE : Trigger.Timing.AFTER;
        List<String> terminated = Splitter.on('\0')
                .splitToList(new String(
                        HexFormat.of().parseHex(trigger.path("arguments").asText()), UTF_8));
        return new Trigger(
                trigger.path("name").asText(),
                name(trigger, "schema", "function"),
                (type & INSTEAD) != 0 ? Trigger.Timing.INSTEAD_OF : rowTiming,
                events,
                (type & ROW) != 0,
                terminated.subList(0, terminated.size() - 1),
                trigger.path("condition").asText(""));
    }

    private static Table.View view(JsonNode view) {
        return new Table.View(
                CharMatcher.is(';')
                        .trimTrailingFrom(view.path("definition").asText("").strip()),
                view.path("barrier").asBoolean(),
                view.path("invoker").asBoolean(),
                view.path("checkOption").asBoolean());
    }

    private Optional<TableName> named(JsonNode oid) {
        return Optional.ofNullable(namesByOid.get(oid.asLong()));
    }

    private static Optional<String> text(JsonNode value) {
        return Optional.ofNullable(value.textValue());
    }
}
