package io.shardwright.advisor.source;

import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A PostgreSQL table's keys, with its partitions taken as part of it. */
final class TableKeys {
    private static final Pattern MAKES_UUID =
            Pattern.compile("(?:gen_random_uuid|uuid_generate_v[147]\\w*|uuidv[47])\\(\\)");

    private static final Pattern NEXTVAL = Pattern.compile("^nextval\\(");

    private TableKeys() {}

    static List<DataTable.Index> uniqueKeys(Schema schema, Table table) {
        Map<List<String>, DataTable.Index> keys = new LinkedHashMap<>();
        withPartitions(schema, table)
                .flatMap(part -> part.uniqueIndexes().stream())
                .forEach(index -> keys.putIfAbsent(
                        Stream.concat(index.columns().stream(), index.expressions().stream())
                                .toList(),
                        new DataTable.Index(index.name(), index.columns(), true, isGeneratedId(table, index))));
        return List.copyOf(keys.values());
    }

    static List<ForeignKey> foreignKeys(Schema schema, Table table, Set<TableName> loaded) {
        Map<List<Object>, ForeignKey> keys = new LinkedHashMap<>();
        withPartitions(schema, table)
                .flatMap(part -> part.foreignKeys().stream())
                .forEach(key -> {
                    TableName target = schema.table(key.target())
                            .map(schema::root)
                            .map(Table::name)
                            .orElse(key.target());
                    if (loaded.contains(target)) {
                        keys.putIfAbsent(
                                List.of(key.columns(), target, key.targetColumns()),
                                new ForeignKey(
                                        key.name(),
                                        key.columns(),
                                        target,
                                        key.targetColumns(),
                                        key.onUpdate(),
                                        key.onDelete(),
                                        key.deferrable()));
                    }
                });
        return List.copyOf(keys.values());
    }

    static boolean drawsFromSequence(Column column) {
        return column.sequence().isPresent() || defaultsTo(column, NEXTVAL);
    }

    static boolean defaultsTo(Column column, Pattern expression) {
        return column.defaultExpression().filter(expression.asPredicate()).isPresent();
    }

    private static boolean isGeneratedId(Table table, UniqueIndex index) {
        return index.primary()
                && index.columns().stream()
                        .flatMap(name -> table.column(name).stream())
                        .anyMatch(column -> drawsFromSequence(column) || defaultsTo(column, MAKES_UUID));
    }

    static Stream<Table> withPartitions(Schema schema, Table table) {
        return Stream.concat(
                Stream.of(table), schema.descendants(table.name()).stream().filter(Table::partition));
    }
}
