package io.shardwright.core.design;

import com.google.common.base.Ascii;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.util.LinkedHashMap;
import java.util.Map;
import org.yaml.snakeyaml.DumperOptions;
import org.yaml.snakeyaml.Yaml;

/** Turns a design into the maps and lists of its file, and those into YAML. */
final class DesignWriter {
    private DesignWriter() {}

    static Map<String, Object> tree(Design design) {
        Map<String, Object> groups = new LinkedHashMap<>();
        design.groups().forEach(group -> groups.put(group.name(), group(group)));
        Map<String, Object> indexes = new LinkedHashMap<>();
        design.indexes().forEach(index -> indexes.put(index.name(), index(index)));
        Map<String, Object> functions = new LinkedHashMap<>();
        design.functions().forEach(function -> functions.put(name(function.name()), function(function)));

        Map<String, Object> file = new LinkedHashMap<>();
        file.put("version", DesignFile.VERSION);
        file.put("groups", groups);
        file.put(
                "reference", design.reference().stream().map(DesignWriter::name).toList());
        if (!indexes.isEmpty()) {
            file.put("indexes", indexes);
        }
        if (!functions.isEmpty()) {
            file.put("functions", functions);
        }
        if (!design.cache().isEmpty()) {
            Map<String, Object> cache = new LinkedHashMap<>();
            design.cache().forEach(table -> cache.put(name(table.table()), cache(table)));
            file.put("cache", cache);
        }
        return file;
    }

    /** Each key, boundary and list of names stands on one line. */
    static String yaml(Design design) {
        DumperOptions options = new DumperOptions();
        options.setSplitLines(false);
        options.setDereferenceAliases(true);
        options.setIndicatorIndent(2);
        options.setIndentWithIndicator(true);
        options.setNonPrintableStyle(DumperOptions.NonPrintableStyle.ESCAPE);
        return new Yaml(options).dump(tree(design));
    }

    private static Map<String, Object> group(GroupDesign group) {
        Map<String, Object> fields = new LinkedHashMap<>();
        Placement placement = group.placement();
        fields.put("placement", placement.kind().label());
        placement
                .size()
                .ifPresent(
                        size -> fields.put(placement.kind() == Placement.Kind.RING ? "virtualNodes" : "shards", size));
        if (!group.splitAt().isEmpty()) {
            fields.put(
                    "splitAt",
                    group.splitAt().stream()
                            .map(boundary -> boundary.stream()
                                    .map(value -> value.orElse(null))
                                    .toList())
                            .toList());
        }
        if (!group.salt().isEmpty()) {
            fields.put("salt", group.salt());
        }
        Map<String, Object> tables = new LinkedHashMap<>();
        group.tables().forEach((table, key) -> tables.put(name(table), key.toMap()));
        group.children().forEach((table, parent) -> tables.put(name(table), parent(parent)));
        fields.put("tables", tables);
        return fields;
    }

    private static Map<String, Object> parent(ParentDesign parent) {
        Map<String, Object> fields = new LinkedHashMap<>();
        String name = name(parent.parent());
        fields.put("parent", ShardKey.isFieldKind(name) ? parent.parent().sql() : name);
        if (!parent.by().isEmpty()) {
            fields.put("by", parent.by());
        }
        if (!parent.references().isEmpty()) {
            fields.put("references", parent.references());
        }
        return fields;
    }

    private static Map<String, Object> index(IndexDesign index) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("table", name(index.table()));
        fields.put("columns", index.columns());
        fields.put("unique", index.unique());
        fields.put("mode", Ascii.toLowerCase(index.mode().name()));
        if (index.ranged()) {
            fields.put("ranged", true);
        }
        return fields;
    }

    private static Map<String, Object> function(LocalFunction function) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("group", function.group());
        if (!function.arguments().isEmpty()) {
            fields.put(
                    "argument",
                    function.arguments().size() == 1 ? function.arguments().get(0) : function.arguments());
        }
        return fields;
    }

    private static Map<String, Object> cache(CacheDesign cache) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("staleness", cache.staleness());
        cache.redis().ifPresent(url -> fields.put("redis", url.toString()));
        return fields;
    }

    /** A design keeps letter case, so capitals alone need no quotes. */
    private static String name(TableName table) {
        String bare =
                table.schema().equals(TableName.DEFAULT_SCHEMA) ? table.name() : table.schema() + "." + table.name();
        return (table.schema() + table.name()).matches("\\w+") ? bare : table.toString();
    }
}
