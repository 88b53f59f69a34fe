package io.shardwright.sql.design;

import static io.shardwright.sql.design.DesignFinding.Kind.IGNORED;
import static io.shardwright.sql.design.DesignFinding.Kind.KEY_TYPE;
import static io.shardwright.sql.design.DesignFinding.Kind.MISSING_COLUMN;
import static io.shardwright.sql.design.DesignFinding.Kind.MISSING_FUNCTION;
import static io.shardwright.sql.design.DesignFinding.Kind.MISSING_TABLE;
import static io.shardwright.sql.design.DesignFinding.Kind.PARENT;
import static io.shardwright.sql.design.DesignFinding.Kind.SPLIT_POINT;
import static io.shardwright.sql.design.DesignFinding.Kind.TABLE_KIND;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.design.ParentDesign;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.key.KeyField;
import io.shardwright.core.key.KeyType;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Routine;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Checks a design against a schema, and finds all that the schema alone can tell. It reads no data. */
public final class DesignCheck {
    private final Design design;
    private final Schema schema;
    private final List<DesignFinding> findings = new ArrayList<>();
    private final Map<TableName, ShardedTable> sharded = new LinkedHashMap<>();
    private final Set<TableName> reference = new LinkedHashSet<>();
    private final Set<TableName> faulty = new LinkedHashSet<>();
    private final Map<String, List<KeyField>> fields = new LinkedHashMap<>();
    private final Map<String, Salt> salts = new LinkedHashMap<>();

    /**
     * What the check found.
     *
     * @param fields the key of each group that has a table without fault
     * @param salts of the groups that name salt columns
     */
    public record Result(List<DesignFinding> findings, Map<String, List<KeyField>> fields, Map<String, Salt> salts) {
        public List<DesignFinding> obstacles() {
            return findings.stream().filter(DesignFinding::isObstacle).toList();
        }

        public List<DesignFinding> notes() {
            return findings.stream().filter(finding -> !finding.isObstacle()).toList();
        }
    }

    /**
     * A group's salt.
     *
     * @param tables those of its tables that have the columns
     * @param obstacles what keeps its keys from being salted, though not the design from being applied
     */
    public record Salt(List<KeyField> fields, Set<TableName> tables, List<Obstacle> obstacles) {}

    private DesignCheck(Design design, Schema schema) {
        this.design = design;
        this.schema = schema;
    }

    public static Result check(Design design, Schema schema) {
        return new DesignCheck(design, schema).run();
    }

    private Result run() {
        design.groups().forEach(this::checkGroup);
        for (TableName name : design.reference()) {
            (placeable(name).isPresent() ? reference : faulty).add(name);
        }
        findings.addAll(new ConstraintCheck(schema, sharded, reference, faulty).run());
        findings.addAll(new CodeCheck(schema, sharded, reference, design.functions()).run());
        design.functions().forEach(this::checkFunction);
        return new Result(findings.stream().distinct().toList(), Map.copyOf(fields), Map.copyOf(salts));
    }

    private void checkGroup(GroupDesign group) {
        group.tables().forEach((name, key) -> {
            Optional<List<KeyField>> own = placeable(name).flatMap(table -> keyFields(table, key));
            if (own.isPresent() && agrees(group, name, own.get())) {
                sharded.put(name, new ShardedTable(group.name(), key.names()));
            } else {
                faulty.add(name);
            }
        });
        group.children().keySet().stream()
                .sorted(Comparator.comparing(
                        child -> group.ancestry(child).links().size()))
                .forEach(child -> checkChild(group, child)
                        .ifPresentOrElse(
                                link -> sharded.put(child, new ShardedTable(group.name(), link)),
                                () -> faulty.add(child)));
        List<KeyField> key = fields.get(group.name());
        if (key != null) {
            try {
                var unused = group.boundaries(key);
            } catch (ShardwrightException e) {
                findings.add(DesignFinding.of(
                        SPLIT_POINT, e.getMessage() + ".", e.remedy().orElse("")));
            }
        }
        if (key != null && !group.salt().isEmpty()) {
            checkSalt(group);
        }
    }

    /** Its parent has been checked. */
    private Optional<Link> checkChild(GroupDesign group, TableName name) {
        Table child = placeable(name).orElse(null);
        ParentDesign parent = requireNonNull(group.children().get(name)).completed(name, schema);
        if (child == null || faulty.contains(parent.parent())) {
            return Optional.empty();
        } else if (!group.members().contains(parent.parent())) {
            return refuse(
                    PARENT,
                    name,
                    "The parent of %s, %s, is not in group %s.".formatted(name, parent.parent(), group.name()),
                    "Name a child table in the group of its parent.");
        } else if (!sharded.containsKey(parent.parent())) {
            return refuse(
                    PARENT,
                    name,
                    "The parents of " + name + " run in a circle, and reach no table with a key.",
                    "Give one of those tables a key, or another parent.");
        }
        Link link = parent.linkFrom(name);
        Optional<Obstacle> obstacle =
                ParentCheck.obstacle(link, child, schema.table(link.parent()).orElseThrow());
        return obstacle.isEmpty()
                ? Optional.of(link)
                : refuse(PARENT, name, obstacle.get().cause(), obstacle.get().remedy());
    }

    private void checkSalt(GroupDesign group) {
        List<String> salt = group.salt();
        Map<TableName, ShardedTable> members =
                new LinkedHashMap<>(Maps.filterKeys(sharded, group.tables()::containsKey));
        Map<TableName, List<KeyField>> types = new LinkedHashMap<>();
        for (Map.Entry<TableName, ShardedTable> member : members.entrySet()) {
            Table table = schema.table(member.getKey()).orElseThrow();
            ShardedTable salted =
                    new ShardedTable(group.name(), member.getValue().keyColumns(), salt);
            if (!table.columnNames().containsAll(salt)) {
                continue;
            } else if (Set.copyOf(salted.tokenColumns()).size()
                            < salted.tokenColumns().size()
                    || salted.tokenColumns().size() > ShardKey.MOST_FIELDS) {
                refuse(
                        KEY_TYPE,
                        table.name(),
                        "The key and salt of %s are %s.".formatted(table.name(), salted.tokenColumns()),
                        "Name each column once, and " + ShardKey.MOST_FIELDS
                                + " at most. Salt tells apart the rows of one key.");
                return;
            }
            Optional<List<KeyField>> own = keyFields(
                    table, new ShardKey(salt.stream().map(ShardKey::hashed).toList()));
            if (own.isEmpty()) {
                return;
            }
            types.put(table.name(), own.get());
            member.setValue(salted);
        }
        if (Set.copyOf(types.values()).size() != 1) {
            findings.add(DesignFinding.of(
                    types.isEmpty() ? MISSING_COLUMN : KEY_TYPE,
                    types.isEmpty()
                            ? "No table of group %s has the salt columns %s.".formatted(group.name(), salt)
                            : "The salt of group %s differs among its tables: %s."
                                    .formatted(group.name(), Maps.transformValues(types, DesignCheck::describe)),
                    "Choose columns that have the same names and types in the tables whose rows are to be spread."));
            return;
        }
        List<Obstacle> obstacles = SaltCheck.obstacles(schema, group.name(), members, design.functions());
        salts.put(group.name(), new Salt(types.values().iterator().next(), Set.copyOf(types.keySet()), obstacles));
        Sets.difference(members.keySet(), types.keySet())
                .forEach(table -> findings.add(DesignFinding.of(
                        IGNORED,
                        table,
                        "%s lacks the salt columns %s.".formatted(table, salt),
                        "Its rows of a salted key stay together.")));
        obstacles.forEach(obstacle -> findings.add(DesignFinding.of(
                IGNORED,
                "No key of group " + group.name() + " can be salted yet. " + obstacle.cause(),
                obstacle.remedy())));
    }

    private Optional<Table> placeable(TableName name) {
        Table table = schema.table(name).orElse(null);
        if (table == null) {
            String remedy = schema.tables().stream()
                    .map(Table::name)
                    .filter(other -> Ascii.equalsIgnoreCase(other.name(), name.name()))
                    .findFirst()
                    .map(other -> "Did you mean " + other + "?")
                    .orElse("Create it through a router first, or take it out of the design.");
            return refuse(MISSING_TABLE, name, "There is no table " + name + ".", remedy);
        }
        if (!table.isTable()) {
            String kind =
                    Ascii.toLowerCase(table.kind().name()).replace('_', ' ').replace("foreign", "foreign table");
            return refuse(TABLE_KIND, name, name + " is a " + kind + ".", "Name only tables in the design.");
        }
        if (table.partition()) {
            return refuse(
                    TABLE_KIND,
                    name,
                    name + " is a partition.",
                    "Name " + schema.root(table).name() + " instead; its partitions follow it.");
        }
        List<Table> below = schema.descendants(name);
        if (!table.parents().isEmpty() || below.stream().anyMatch(heir -> !heir.partition())) {
            return refuse(
                    TABLE_KIND,
                    name,
                    name + " takes part in table inheritance.",
                    "Turn the family into a partitioned table, or leave it unsharded.");
        }
        if (below.stream().anyMatch(partition -> !partition.isTable())) {
            return refuse(
                    TABLE_KIND, name, name + " has a foreign table as a partition.", "Detach that partition first.");
        }
        return Optional.of(table);
    }

    private Optional<List<KeyField>> keyFields(Table table, ShardKey key) {
        List<KeyField> found = key.fields().stream()
                .flatMap(field ->
                        keyType(table, field.name()).map(type -> new KeyField(type.widest(), field.hashed())).stream())
                .toList();
        return found.size() == key.fields().size() ? Optional.of(found) : Optional.empty();
    }

    private Optional<KeyType> keyType(Table table, String name) {
        String label = table.name() + "." + Quoting.display(name);
        Column column = table.column(name).orElse(null);
        if (column == null) {
            return refuse(
                    MISSING_COLUMN,
                    table.name(),
                    "There is no column " + label + ".",
                    "Choose the key among " + String.join(", ", table.columnNames())
                            + "; or add the column and fill it.");
        }
        if (column.keyType().isEmpty()) {
            return refuse(
                    KEY_TYPE,
                    table.name(),
                    "The key column " + label + " is of type " + column.type()
                            + ". A key is an integer, text, uuid, date,"
                            + " timestamp, numeric or bool; an enum is none of them, as each node hashes it differently.",
                    "Choose another key, or change the column to one of those types.");
        }
        if (column.collation().filter(collation -> !collation.deterministic()).isPresent()) {
            return refuse(
                    KEY_TYPE,
                    table.name(),
                    "The key column " + label + " has a nondeterministic collation, so equal values could lie apart.",
                    "Give it a deterministic collation and store the values normalized, or choose another key.");
        }
        if (column.generated()) {
            return refuse(
                    KEY_TYPE,
                    table.name(),
                    "The key column " + label + " is generated, so a router cannot know its value when a row comes.",
                    "Use the columns that it is computed from, or make it plain with ALTER COLUMN ... DROP EXPRESSION.");
        }
        return column.keyType();
    }

    private boolean agrees(GroupDesign group, TableName table, List<KeyField> own) {
        List<KeyField> shared = fields.computeIfAbsent(group.name(), name -> own);
        if (!shared.equals(own)) {
            refuse(
                    KEY_TYPE,
                    table,
                    "The key of %s is %s, but group %s has the key %s."
                            .formatted(table, describe(own), group.name(), describe(shared)),
                    "Give the columns the same types, or put the table in a group of its own.");
        }
        return shared.equals(own);
    }

    /** A key's types, as in {@code (int8 hashed, date)}. */
    public static String describe(List<KeyField> key) {
        return ConstraintCheck.list(
                Lists.transform(key, field -> field.type().catalogName() + (field.hashed() ? " hashed" : "")));
    }

    private void checkFunction(LocalFunction function) {
        List<Routine> overloads = schema.routines(function.name());
        if (overloads.isEmpty()) {
            findings.add(DesignFinding.of(
                    MISSING_FUNCTION,
                    "There is no function " + function.name() + ".",
                    "Create it through a router first, or take it out of the design."));
        } else if (overloads.stream()
                .noneMatch(routine -> routine.arguments().stream()
                        .map(Routine.Argument::name)
                        .toList()
                        .containsAll(function.arguments()))) {
            findings.add(DesignFinding.of(
                    MISSING_FUNCTION,
                    "Function " + function.name() + " has no argument " + String.join(" and ", function.arguments())
                            + ".",
                    "Name the arguments that hold the key of group " + function.group() + "."));
        }
    }

    private <T> Optional<T> refuse(DesignFinding.Kind kind, TableName table, String cause, String remedy) {
        findings.add(DesignFinding.of(kind, table, cause, remedy));
        return Optional.empty();
    }
}
