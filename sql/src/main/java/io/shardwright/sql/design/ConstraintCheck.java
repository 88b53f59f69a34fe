package io.shardwright.sql.design;

import static io.shardwright.sql.design.DesignFinding.Kind.EXCLUSION;
import static io.shardwright.sql.design.DesignFinding.Kind.FOREIGN_KEY;
import static io.shardwright.sql.design.DesignFinding.Kind.FOREIGN_KEY_BY_ID;
import static io.shardwright.sql.design.DesignFinding.Kind.GENERATED_ID;
import static io.shardwright.sql.design.DesignFinding.Kind.UNIQUE_KEY;

import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Exclusion;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the constraints that nodes could not enforce, each seeing only its own rows. A fault that many partitions share
 * is reported once, for their root.
 */
final class ConstraintCheck {
    private final Schema schema;
    private final Map<TableName, ShardedTable> sharded;
    private final Set<TableName> reference;
    private final Set<TableName> faulty;
    private final List<DesignFinding> findings = new ArrayList<>();
    private final List<LinkById> linksById = new ArrayList<>();
    private final Set<List<Object>> reported = new HashSet<>();

    /** @param faulty tables that are in the design but cannot be placed, and of which nothing more is to be said */
    ConstraintCheck(
            Schema schema, Map<TableName, ShardedTable> sharded, Set<TableName> reference, Set<TableName> faulty) {
        this.schema = schema;
        this.sharded = sharded;
        this.reference = reference;
        this.faulty = faulty;
    }

    List<DesignFinding> run() {
        for (Table table : schema.tables()) {
            TableName root = schema.root(table).name();
            ShardedTable placed = sharded.get(root);
            table.foreignKeys().forEach(key -> checkForeignKey(table, root, key));
            if (placed != null) {
                table.uniqueIndexes().forEach(index -> checkUnique(table, root, placed.decidingColumns(), index));
                table.exclusions().forEach(exclusion -> checkExclusion(root, placed.decidingColumns(), exclusion));
            }
        }
        return findings;
    }

    List<LinkById> linksById() {
        return List.copyOf(linksById);
    }

    private void checkUnique(Table table, TableName root, List<String> key, UniqueIndex index) {
        List<String> elements = Stream.concat(index.columns().stream(), index.expressions().stream())
                .toList();
        boolean linked = linksById.stream()
                .anyMatch(link -> link.holder().equals(root)
                        && index.columns().containsAll(link.foreignKey().columns()));
        if (index.columns().containsAll(key) || linked || !reported.add(List.of(root, elements))) {
            return;
        }
        String subject = "%s %s on %s %s"
                .formatted(index.primary() ? "Primary key" : "Unique key", index.name(), root, list(elements));
        Optional<String> id = generatedId(table, index.columns());
        if (id.isPresent()) {
            findings.add(DesignFinding.of(
                    GENERATED_ID,
                    root,
                    root + "." + id.get() + " is generated, and so needs no global index.",
                    "A value that a client gives is checked on every node."));
        } else {
            findings.add(DesignFinding.of(
                    UNIQUE_KEY,
                    root,
                    subject + " lacks the shard key " + list(key) + ", so two nodes could each accept the same value.",
                    "Add the shard key's columns to it, drop it, shard by its columns, or make " + root
                            + " a reference table."));
        }
    }

    private void checkExclusion(TableName root, List<String> key, Exclusion exclusion) {
        if (!exclusion.equalColumns().containsAll(key)) {
            findings.add(DesignFinding.of(
                    EXCLUSION,
                    root,
                    "Exclusion constraint " + exclusion.name() + " on " + root + " does not compare the shard key "
                            + list(key) + " with =, so rows on two nodes could conflict unseen.",
                    "Add the shard key's columns to it WITH =, or leave the table unsharded."));
        }
    }

    private void checkForeignKey(Table table, TableName root, ForeignKey key) {
        Table target = schema.table(key.target()).orElse(null);
        if (target == null) {
            return;
        }
        TableName targetRoot = schema.root(target).name();
        if (faulty.contains(root) || faulty.contains(targetRoot) || reference.contains(targetRoot)) {
            return;
        }
        ShardedTable from = sharded.get(root);
        ShardedTable to = sharded.get(targetRoot);
        if (to == null) {
            if (from != null || reference.contains(root)) {
                refuse(
                        root,
                        key,
                        "an unsharded table, whose rows only the home node has",
                        "Make " + targetRoot + " a reference table");
            }
        } else if (from == null) {
            refuse(
                    root,
                    key,
                    "a sharded table, but " + root + " is not sharded with it",
                    "Put " + root + " in group " + to.group() + ", with the columns of its key");
        } else if (!from.group().equals(to.group())) {
            refuse(
                    root,
                    key,
                    "a table of another group",
                    "Put both in one group, or make " + targetRoot + " a reference table");
        } else if (from.parent().isEmpty() && to.parent().isEmpty()) {
            checkWithinGroup(new LinkById(table.name(), from.keyColumns(), key, to.keyColumns()), root, target);
        }
    }

    private void checkWithinGroup(LinkById link, TableName root, Table target) {
        ForeignKey key = link.foreignKey();
        List<Integer> named = IntStream.range(0, link.targetKey().size())
                .filter(field -> key.targetColumns().contains(link.targetKey().get(field)))
                .boxed()
                .toList();
        boolean pairsUp = named.stream()
                .allMatch(field -> key.columns()
                        .get(key.targetColumns().indexOf(link.targetKey().get(field)))
                        .equals(link.holderKey().get(field)));
        if (pairsUp && named.size() == link.targetKey().size()) {
            return;
        }
        if (pairsUp && generatedId(target, key.targetColumns()).isPresent()) {
            if (!isInherited(link)) {
                linksById.add(link);
            }
            findings.add(DesignFinding.of(
                    FOREIGN_KEY_BY_ID,
                    root,
                    "%s %s points at %s without the shard key.".formatted(root, list(key.columns()), key.target()),
                    "Each row must have the same %s as the row that it points at."
                            .formatted(String.join(" and ", link.holderKey()))));
        } else {
            refuse(
                    root,
                    key,
                    "rows that may lie on another node, as it does not pair " + list(link.holderKey()) + " with "
                            + list(link.targetKey()),
                    "Make the foreign key pair the two shard keys");
        }
    }

    private boolean isInherited(LinkById link) {
        return schema.table(link.holder()).flatMap(Table::partitionOf).flatMap(schema::table).stream()
                .flatMap(parent -> parent.foreignKeys().stream())
                .anyMatch(other -> other.target().equals(link.foreignKey().target())
                        && other.columns().equals(link.foreignKey().columns()));
    }

    private void refuse(TableName root, ForeignKey key, String target, String remedy) {
        if (reported.add(List.of(root, key.columns(), key.target()))) {
            findings.add(DesignFinding.of(
                    FOREIGN_KEY,
                    root,
                    "Foreign key %s on %s %s points at %s, %s."
                            .formatted(key.name(), root, list(key.columns()), key.target(), target),
                    remedy + "; or drop the foreign key."));
        }
    }

    /** The first of these columns whose values come from a sequence or are random UUIDs. */
    private Optional<String> generatedId(Table table, List<String> columns) {
        return columns.stream()
                .filter(name -> Stream.of(table, schema.root(table))
                        .flatMap(holder -> holder.column(name).stream())
                        .anyMatch(Column::isGeneratedId))
                .findFirst();
    }

    static String list(List<String> columns) {
        return "(" + String.join(", ", columns) + ")";
    }
}
