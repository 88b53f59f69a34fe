package io.shardwright.sql.design;

import static io.shardwright.sql.design.DesignFinding.Kind.EXCLUSION;
import static io.shardwright.sql.design.DesignFinding.Kind.FOREIGN_KEY;
import static io.shardwright.sql.design.DesignFinding.Kind.FOREIGN_KEY_BY_ID;
import static io.shardwright.sql.design.DesignFinding.Kind.GENERATED_ID;
import static io.shardwright.sql.design.DesignFinding.Kind.UNIQUE_KEY;

import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.ShardedTable;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Exclusion;
import io.shardwright.core.schema.ForeignKey;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.sql.effects.ForeignKeyReach;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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
    /** The foreign keys that are links unless the rows say otherwise. */
    private final List<Link> likelyLinks = new ArrayList<>();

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

    private void checkUnique(Table table, TableName root, List<String> key, UniqueIndex index) {
        List<String> elements = Stream.concat(index.columns().stream(), index.expressions().stream())
                .toList();
        boolean linked = likelyLinks.stream()
                .anyMatch(link -> link.child().equals(root) && index.columns().containsAll(link.columns()));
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
        if (to == null && from == null && !reference.contains(root)) {
            return;
        }
        Link link = new Link(root, key.columns(), targetRoot, key.targetColumns());
        String subject = "%s %s points at %s".formatted(root, list(key.columns()), key.target());
        if (from == null || to == null || !from.group().equals(to.group())) {
            noteCrossNode(root, subject);
        } else if (from.parent().equals(Optional.of(link))
                || (from.parent().isEmpty()
                        && to.parent().isEmpty()
                        && ForeignKeyReach.pairs(link, from.keyColumns(), to.keyColumns()))) {
            return;
        } else if (!to.keyColumns().isEmpty()
                && key.targetColumns().containsAll(to.keyColumns())
                && from.parent().isEmpty()) {
            noteCrossNode(root, subject);
        } else {
            if (table.name().equals(root)) {
                likelyLinks.add(link);
            }
            findings.add(
                    DesignFinding.of(
                            FOREIGN_KEY_BY_ID,
                            root,
                            subject + " without the shard key.",
                            "Joins on it run on the nodes for as long as each row has the shard key of the row that it points at."));
        }
    }

    private void noteCrossNode(TableName root, String subject) {
        findings.add(DesignFinding.of(
                FOREIGN_KEY,
                root,
                subject + ", whose rows may be on another node.",
                "The foreign key is enforced across nodes, which takes a write to more of them."));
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
