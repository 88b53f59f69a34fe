package io.shardwright.core.design;

import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;

/** Gives a design's names the letter case that they have in a database. */
final class Respelling {
    private final Schema schema;
    private final List<Link> inUse;
    private final List<TableName> tables;
    private final Set<TableName> placed = new HashSet<>();

    Respelling(Schema schema, List<Link> inUse) {
        this.inUse = inUse;
        this.schema = schema;
        this.tables = schema.tables().stream().map(Table::name).toList();
    }

    Design of(Design design) {
        return new Design(
                design.groups().stream().map(this::group).toList(),
                design.reference().stream().map(this::place).toList(),
                design.indexes().stream().map(this::index).toList(),
                design.functions().stream().map(this::function).toList(),
                design.cache().stream()
                        .map(cache -> cache.withTable(match(cache.table(), tables, Respelling::alike)))
                        .toList());
    }

    private GroupDesign group(GroupDesign group) {
        Map<TableName, ShardKey> keys = new LinkedHashMap<>();
        group.tables().forEach((written, key) -> {
            TableName table = place(written);
            keys.put(
                    table,
                    new ShardKey(key.fields().stream()
                            .map(field -> new ShardKey.Field(column(table, field.name()), field.hashed()))
                            .toList()));
        });
        List<String> columns = keys.keySet().stream()
                .flatMap(table -> schema.table(table).stream())
                .flatMap(table -> table.columnNames().stream())
                .toList();
        List<String> salt = group.salt().stream()
                .map(name -> match(name, columns, String::equalsIgnoreCase))
                .toList();
        Map<TableName, ParentDesign> children = new LinkedHashMap<>();
        group.children().forEach((written, parent) -> {
            TableName child = place(written);
            children.put(child, parent(child, parent));
        });
        return new GroupDesign(group.name(), group.placement(), keys, group.splitAt(), salt, children);
    }

    private ParentDesign parent(TableName child, ParentDesign written) {
        TableName table = match(written.parent(), tables, Respelling::alike);
        ParentDesign parent = new ParentDesign(
                table,
                written.by().stream().map(name -> column(child, name)).toList(),
                written.references().stream().map(name -> column(table, name)).toList());
        return inUse.stream()
                .filter(link -> link.child().equals(child) && parent.allows(link))
                .findFirst()
                .map(ParentDesign::of)
                .orElseGet(() -> parent.completed(child, schema));
    }

    private IndexDesign index(IndexDesign index) {
        TableName table = match(index.table(), tables, Respelling::alike);
        List<String> columns =
                index.columns().stream().map(name -> column(table, name)).toList();
        return new IndexDesign(index.name(), table, columns, index.unique(), index.mode(), index.ranged());
    }

    private LocalFunction function(LocalFunction function) {
        TableName name = match(
                function.name(), schema.routines().stream().map(Routine::name).toList(), Respelling::alike);
        List<String> declared = schema.routines(name).stream()
                .flatMap(routine -> routine.arguments().stream().map(Routine.Argument::name))
                .toList();
        return new LocalFunction(
                name,
                function.group(),
                function.arguments().stream()
                        .map(argument -> match(argument, declared, String::equalsIgnoreCase))
                        .toList());
    }

    private TableName place(TableName written) {
        TableName table = match(written, tables, Respelling::alike);
        if (!placed.add(table)) {
            throw ShardwrightException.badInput(
                    "the design names " + table + " twice, in different letter case", "Keep one.");
        }
        return table;
    }

    private String column(TableName table, String written) {
        return match(written, schema.table(table).map(Table::columnNames).orElse(List.of()), String::equalsIgnoreCase);
    }

    private static boolean alike(TableName left, TableName right) {
        return left.schema().equalsIgnoreCase(right.schema()) && left.name().equalsIgnoreCase(right.name());
    }

    private static <T> T match(T written, List<T> known, BiPredicate<T, T> alike) {
        List<T> candidates = known.stream()
                .filter(name -> alike.test(name, written))
                .distinct()
                .toList();
        return candidates.size() == 1 ? candidates.get(0) : written;
    }
}
