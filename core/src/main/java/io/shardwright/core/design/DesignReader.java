package io.shardwright.core.design;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.google.common.base.Ascii;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.placement.Placement;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns a design file's tree into a design, and checks all that can be checked without a database. */
final class DesignReader {
    private static final String TABLES = "{customers: {customer_id: hashed}}";

    private final Map<TableName, String> tablePlaces = new HashMap<>();
    private final Map<String, GroupDesign> groups = new LinkedHashMap<>();

    private DesignReader() {}

    static Design read(Section file) {
        return new DesignReader().design(file);
    }

    private Design design(Section file) {
        // Before the other fields, since those of a newer version may be unknown.
        checkVersion(new Section("version", file.node().path("version")));
        Section.Fields fields = file.fields(
                "groups: {customer: {tables: " + TABLES + "}}",
                "version",
                "groups",
                "reference",
                "indexes",
                "functions",
                "cache");
        checkVersion(fields.get("version"));
        fields.get("groups")
                .entries("{customer: {tables: " + TABLES + "}}")
                .forEach((name, group) -> groups.put(name, group(name, group)));
        List<TableName> reference = fields.get("reference").items().stream()
                .map(item -> place(item.text(), item))
                .toList();
        List<IndexDesign> indexes = new ArrayList<>();
        fields.get("indexes")
                .entries("{by_id: {table: transactions, columns: [txn_id]}}")
                .forEach((name, index) -> indexes.add(index(name, index)));
        Map<TableName, LocalFunction> functions = new LinkedHashMap<>();
        fields.get("functions")
                .entries("{add_credit: {group: customer, argument: id}}")
                .forEach((name, section) -> {
                    LocalFunction function = function(name, section);
                    if (functions.put(function.name(), function) != null) {
                        throw section.error(function.name() + " is given twice", "Keep one.");
                    }
                });
        return new Design(
                List.copyOf(groups.values()),
                reference,
                indexes,
                List.copyOf(functions.values()),
                cache(fields.get("cache")));
    }

    /** A list of tables, or a mapping from each to its settings. */
    private static List<CacheDesign> cache(Section section) {
        Map<String, Section> entries = new LinkedHashMap<>();
        if (section.node().isObject()) {
            entries.putAll(section.entries("{customers: {staleness: 5}}"));
        } else {
            section.names().forEach(name -> entries.put(name, new Section(section.path(), MissingNode.getInstance())));
        }
        Map<TableName, CacheDesign> tables = new LinkedHashMap<>();
        entries.forEach((name, entry) -> {
            Section.Fields fields = entry.fields("{staleness: 5, redis: \"redis://HOST:6379\"}", "staleness", "redis");
            Section staleness = fields.get("staleness");
            Section redis = fields.get("redis");
            CacheDesign cache = new CacheDesign(
                    entry.locate(() -> TableName.parseKeepingCase(name)),
                    staleness.isAbsent()
                            ? CacheDesign.USUAL_STALENESS
                            : staleness.number(1, CacheDesign.MOST_STALENESS),
                    redis.optionalText().map(url -> redis.locate(() -> RedisUrl.parse(url))));
            if (tables.put(cache.table(), cache) != null) {
                throw entry.error(cache.table() + " is given twice", "Keep one.");
            }
        });
        return List.copyOf(tables.values());
    }

    private static void checkVersion(Section version) {
        if (!version.isAbsent() && version.number(1, Integer.MAX_VALUE) > DesignFile.VERSION) {
            throw version.error(
                    "the file is of version " + version.text() + ", and this release reads up to " + DesignFile.VERSION,
                    "Use a newer release of Shardwright.");
        }
    }

    private TableName place(String text, Section section) {
        TableName table = section.locate(() -> TableName.parseKeepingCase(text));
        String earlier = tablePlaces.put(table, section.path());
        if (earlier != null) {
            throw section.error(
                    table + " is already named at " + earlier,
                    "A table is in one group, or is a reference table. Keep one.");
        }
        return table;
    }

    private GroupDesign group(String name, Section section) {
        Section.Fields fields = section.fields(
                "{tables: " + TABLES + "}", "tables", "placement", "splitAt", "shards", "virtualNodes", "salt");
        if (name.isBlank() || name.chars().anyMatch(Character::isISOControl)) {
            throw section.error(
                    "a group needs a printable name", "Name it for what its key identifies, such as customer.");
        }
        Map<TableName, ShardKey> tables = new LinkedHashMap<>();
        Map<TableName, ParentDesign> children = new LinkedHashMap<>();
        fields.get("tables").entries(TABLES).forEach((table, entry) -> {
            if (namesParent(entry)) {
                children.put(place(table, entry), parent(entry));
                return;
            }
            ShardKey key = key(entry);
            ShardKey first = tables.values().stream().findFirst().orElse(key);
            if (!key.hashedFlags().equals(first.hashedFlags())) {
                throw entry.error(
                        key + " does not match the group's first key, " + first,
                        "Keys in a group have as many fields, hashed in the same places. Change it, or give the table its own group.");
            }
            tables.put(place(table, entry), key);
        });
        ShardKey key = tables.values().stream()
                .findFirst()
                .orElseThrow(() -> section.error(
                        children.isEmpty() ? "the group has no tables" : "no table of the group has a key",
                        "Add tables: " + TABLES));
        Placement placement = placement(fields, key);
        return new GroupDesign(
                name,
                placement,
                tables,
                splitAt(fields.get("splitAt"), key, placement),
                fields.get("salt").names(),
                children);
    }

    /** {@code {parent: hashed}} and {@code {parent: 1}} are keys, of a column with that name. */
    private static boolean namesParent(Section entry) {
        JsonNode parent = entry.node().path("parent");
        return parent.isTextual() && !ShardKey.isFieldKind(parent.asText());
    }

    private static ParentDesign parent(Section entry) {
        Section.Fields fields = entry.fields("{parent: orders, by: [order_id]}", "parent", "by", "references");
        Section parent = fields.get("parent");
        return new ParentDesign(
                parent.locate(() -> TableName.parseKeepingCase(parent.text())),
                fields.get("by").names(),
                fields.get("references").names());
    }

    private static ShardKey key(Section entry) {
        if (entry.isAbsent()) {
            throw entry.error("the table has no key", "Give one, as in " + TABLES);
        }
        return entry.locate(() -> entry.node().isTextual() ? ShardKey.parse(entry.text()) : ShardKey.of(entry.node()));
    }

    private static Placement placement(Section.Fields fields, ShardKey key) {
        Section named = fields.get("placement");
        Placement.Kind kind = named.optionalText()
                .map(text -> Placement.Kind.named(text)
                        .orElseThrow(() -> named.error(
                                "there is no placement \"" + text + "\"",
                                "Choose range, hash-range, fixed, ring, rendezvous or jump.")))
                .orElseGet(() -> fields.get("splitAt").items().isEmpty()
                        ? Placement.defaultFor(key.startsHashed()).kind()
                        : Placement.Kind.RANGE);
        if (kind.needsHashedStart() && !key.startsHashed()) {
            throw named.error(
                    kind.label() + " needs a key that starts with a hashed field, which " + key + " does not",
                    "Hash the first field, or use the range placement.");
        }
        boolean ring = kind == Placement.Kind.RING;
        Section misplaced = fields.get(ring ? "shards" : "virtualNodes");
        if (!misplaced.isAbsent()) {
            throw misplaced.error(
                    "this does not apply to the " + kind.label() + " placement",
                    "Use " + (ring ? "virtualNodes." : "shards."));
        }
        Section size = fields.get(ring ? "virtualNodes" : "shards");
        return size.isAbsent()
                ? Placement.of(kind)
                : Placement.of(kind, size.number(1, ring ? Placement.MOST_VIRTUAL_NODES : Placement.MOST_SHARDS));
    }

    private static List<List<Optional<String>>> splitAt(Section section, ShardKey key, Placement placement) {
        List<Section> items = section.items();
        if (!items.isEmpty()
                && (placement.kind() != Placement.Kind.RANGE || placement.size().isPresent())) {
            throw section.error(
                    "this works only with the range placement, and in place of shards", "Remove one or the other.");
        }
        if (items.size() >= Placement.MOST_SHARDS) {
            throw section.error(
                    "there are " + items.size() + " boundaries",
                    "A group has at most " + Placement.MOST_SHARDS + " shards.");
        }
        List<List<Optional<String>>> boundaries = new ArrayList<>();
        for (Section item : items) {
            List<Section> values = item.isAbsent() ? List.of(item) : item.items();
            if (values.isEmpty() || values.size() > key.fields().size()) {
                throw item.error(
                        "the boundary has " + values.size() + " values",
                        "Give values for the first one or more fields of " + key + ", as one list for each boundary.");
            }
            boundaries.add(values.stream().map(Section::optionalText).toList());
        }
        return boundaries;
    }

    private static IndexDesign index(String name, Section section) {
        Section.Fields fields = section.fields(
                "{table: transactions, columns: [txn_id]}", "table", "columns", "unique", "mode", "ranged");
        String table = fields.get("table").text();
        List<String> columns = fields.get("columns").names();
        if (columns.isEmpty()) {
            throw section.error("the index has no columns", "Add columns: [txn_id]");
        }
        Section mode = fields.get("mode");
        IndexDesign index = new IndexDesign(
                name,
                fields.get("table").locate(() -> TableName.parseKeepingCase(table)),
                columns,
                fields.get("unique").flag(),
                switch (Ascii.toLowerCase(mode.optionalText().orElse("sync"))) {
                    case "sync" -> IndexDesign.Mode.SYNC;
                    case "async" -> IndexDesign.Mode.ASYNC;
                    default -> throw mode.error("there is no mode \"" + mode.text() + "\"", "Choose sync or async.");
                },
                fields.get("ranged").flag());
        if (index.unique() && index.mode() == IndexDesign.Mode.ASYNC) {
            throw mode.error("an index that follows its rows later cannot keep them unique", "Use mode: sync.");
        }
        return index;
    }

    private LocalFunction function(String name, Section section) {
        Section.Fields fields = section.fields("{group: customer, argument: id}", "group", "argument");
        GroupDesign group = groups.get(fields.get("group").text());
        if (group == null) {
            throw fields.get("group")
                    .error(
                            "there is no group \"" + fields.get("group").text() + "\"",
                            "Choose one of " + groups.keySet() + ".");
        }
        List<String> arguments = fields.get("argument").names();
        if (!arguments.isEmpty() && arguments.size() != group.key().fields().size()) {
            throw fields.get("argument")
                    .error(
                            arguments + " does not give one argument for each field of " + group.key(),
                            "Name the argument that holds each field, in order.");
        }
        return new LocalFunction(section.locate(() -> TableName.parseKeepingCase(name)), group.name(), arguments);
    }
}
