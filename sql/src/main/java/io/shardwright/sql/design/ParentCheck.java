package io.shardwright.sql.design;

import static io.shardwright.sql.design.ConstraintCheck.list;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Collation;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.text.Quoting;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Checks that a link can place a child table: that it leads each row to one parent row at most, on any node alike. */
public final class ParentCheck {
    private ParentCheck() {}

    public static Optional<Obstacle> obstacle(Link link, Table child, Table parent) {
        if (link.columns().isEmpty()) {
            return refuse(
                    "%s has no foreign key to its parent %s, or has several.".formatted(child.name(), parent.name()),
                    "Name the columns that refer to it, as in {parent: %s, by: [COLUMN]}.".formatted(parent.name()));
        }
        if (link.columns().size() != link.parentColumns().size()) {
            return refuse(
                    "%s %s does not match a key of its parent %s."
                            .formatted(child.name(), list(link.columns()), parent.name()),
                    "Name as many of the parent's columns under references.");
        }
        return IntStream.range(0, link.columns().size())
                .mapToObj(n -> checkPair(
                        child,
                        link.columns().get(n),
                        parent,
                        link.parentColumns().get(n)))
                .flatMap(Optional::stream)
                .findFirst()
                .or(() -> checkUnique(link, parent));
    }

    private static Optional<Obstacle> checkPair(Table child, String own, Table parent, String theirs) {
        return checkColumn(child, own).or(() -> checkColumn(parent, theirs)).or(() -> {
            Column left = child.column(own).orElseThrow();
            Column right = parent.column(theirs).orElseThrow();
            return left.keyType().map(KeyType::widest).equals(right.keyType().map(KeyType::widest))
                            && left.collation().equals(right.collation())
                    ? Optional.empty()
                    : refuse(
                            "%s and %s differ in type or collation."
                                    .formatted(label(child, own), label(parent, theirs)),
                            "Make them the same, or place %s by other columns.".formatted(child.name()));
        });
    }

    private static Optional<Obstacle> checkColumn(Table table, String name) {
        Column column = table.column(name).orElse(null);
        if (column == null) {
            return refuse(
                    "There is no column " + label(table, name) + ".",
                    "Choose among " + String.join(", ", table.columnNames()) + ".");
        }
        return column.keyType().isEmpty()
                        || column.generated()
                        || !column.collation().map(Collation::deterministic).orElse(true)
                ? refuse(
                        label(table, name) + " cannot join a child table to its parent.",
                        "Use a column that could be a shard key: not generated, and an integer, text with a"
                                + " deterministic collation, uuid, date, timestamp, numeric or bool.")
                : Optional.empty();
    }

    private static Optional<Obstacle> checkUnique(Link link, Table parent) {
        return parent.uniqueIndexes().stream()
                        .anyMatch(index ->
                                index.isPlain() && Set.copyOf(index.columns()).equals(Set.copyOf(link.parentColumns())))
                ? Optional.empty()
                : refuse(
                        "%s %s is not unique, so a row of %s could have several parents."
                                .formatted(parent.name(), list(link.parentColumns()), link.child()),
                        "Give it a unique key that is not deferrable, or name other columns under references.");
    }

    private static String label(Table table, String column) {
        return table.name() + "." + Quoting.display(column);
    }

    private static Optional<Obstacle> refuse(String cause, String remedy) {
        return Optional.of(new Obstacle(cause, remedy));
    }
}
