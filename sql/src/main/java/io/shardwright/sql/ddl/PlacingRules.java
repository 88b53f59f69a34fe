package io.shardwright.sql.ddl;

import static io.shardwright.core.error.ShardwrightException.refusal;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.layout.Distribution;
import io.shardwright.core.layout.Layout;
import io.shardwright.core.layout.Link;
import io.shardwright.core.schema.Column;
import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Name;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps DDL from changing what decides a row's node: a shard key, and either end of a child table's link. */
final class PlacingRules {
    private static final String PLACE_OTHERWISE =
            "First place the table in another way, as with CALL shardwright.make_unsharded.";

    private PlacingRules() {}

    static Stream<Link> placingLinks(Layout layout) {
        return layout.shardedTables().values().stream().flatMap(table -> table.parent().stream());
    }

    /** The placing links that have this column at either end. */
    static Stream<Link> linksThrough(DdlContext context, TableName root, String column) {
        return placingLinks(context.layout())
                .filter(link -> (link.child().equals(root) && link.columns().contains(column))
                        || (link.parent().equals(root) && link.parentColumns().contains(column)));
    }

    /** Refuses a change of a column, if it places rows. */
    static void checkColumn(DdlContext context, Subject subject, String column, String change) {
        SaltRules.checkColumnChange(subject, column, change);
        if (subject.keyColumns().contains(column)) {
            throw refusal(
                    "The column %s is in the shard key of %s, so it cannot be %s."
                            .formatted(Quoting.display(column), subject, change),
                    PLACE_OTHERWISE);
        }
        links(context, subject, column).findFirst().ifPresent(link -> {
            throw refusal(
                    "The column %s of %s joins the child table %s to its parent, so it cannot be %s."
                            .formatted(Quoting.display(column), subject.name(), link.child(), change),
                    PLACE_OTHERWISE);
        });
    }

    /**
     * A column that places rows can get a type that gives each value the same token, provided that no value changes.
     *
     * @param type as it was written, with any collation
     * @param using the expression of USING
     */
    static void checkNewType(
            DdlPlanBuilder builder, Subject subject, String column, String type, @Nullable String using) {
        boolean places = subject.distribution() instanceof Distribution.Sharded sharded
                && (sharded.keyColumns().contains(column)
                        || sharded.saltColumns().contains(column)
                        || links(builder.context, subject, column).findAny().isPresent());
        if (!places) {
            return;
        }
        Table table = subject.table().orElseThrow();
        Column old = table.column(column).orElseThrow();
        Optional<KeyType> wanted = KeyType.named(type).filter(old.keyType().orElseThrow()::agreesWith);
        if (wanted.isEmpty()) {
            checkColumn(builder.context, subject, column, "given a type of another kind, or a collation");
        } else if (using != null && !isPlainCast(using, column, type)) {
            checkColumn(builder.context, subject, column, "given other values");
        } else if (type.contains("(") || wanted.get() == KeyType.BPCHAR) {
            builder.refuseIfRows(
                    table,
                    "true",
                    "%1$s::%2$s OPERATOR(pg_catalog.<>) %1$s".formatted(Quoting.identifier(column), type),
                    "As %s, values of %s would be rounded or cut, and they place the rows of %s."
                            .formatted(type, Quoting.display(column), subject),
                    "Choose a type that holds them all, or change those rows with UPDATE first.");
        }
    }

    private static boolean isPlainCast(String using, String column, String type) {
        Expression value = Parser.parseExpression(using);
        if (value instanceof Expression.Cast cast) {
            String castType = cast.type().span().of(using);
            boolean whole = !castType.contains("(")
                    && KeyType.named(castType)
                            .filter(own -> own != KeyType.BPCHAR)
                            .isPresent()
                    && KeyType.named(castType)
                            .map(KeyType::widest)
                            .equals(KeyType.named(type).map(KeyType::widest));
            value = whole || castType.equalsIgnoreCase(type) ? cast.operand() : value;
        }
        return value instanceof Expression.ColumnRef reference
                && reference.name().simple().equals(column);
    }

    /** Refuses to drop a parent without its children, or a partition whose rows may be parents. */
    static void checkDrop(DdlPlanBuilder builder, List<Table> dropped) {
        List<TableName> names = dropped.stream().map(Table::name).toList();
        for (Table table : dropped) {
            TableName root = builder.context.schema().root(table).name();
            placingLinks(builder.context.layout())
                    .filter(link -> link.parent().equals(root) && !names.contains(link.child()))
                    .findFirst()
                    .ifPresent(link -> {
                        String cause = "%s has the parents of the rows of %s.".formatted(table.name(), link.child());
                        if (names.contains(root)) {
                            throw refusal(
                                    cause, "Drop that table too, or first call shardwright.make_unsharded for it.");
                        }
                        builder.refuseUnlessEmpty(table, cause, "Delete the partition's rows first.");
                    });
        }
    }

    /** For a drop that could not be undone once it had run: refuses it if the index keeps a link's parents unique. */
    static void checkDropIndex(DdlContext context, Name index) {
        placingLinks(context.layout()).forEach(link -> {
            List<String> keys = context.schema().table(link.parent()).orElseThrow().uniqueIndexes().stream()
                    .filter(key -> key.isPlain() && Set.copyOf(key.columns()).equals(Set.copyOf(link.parentColumns())))
                    .map(UniqueIndex::name)
                    .toList();
            if (keys.equals(List.of(index.simple()))
                    && index.schema()
                            .map(List::of)
                            .orElse(context.searchPath())
                            .contains(link.parent().schema())) {
                throw refusal(
                        "Without %s, a row of %s could have several parents.".formatted(index, link.child()),
                        "Make another such index first.");
            }
        });
    }

    private static Stream<Link> links(DdlContext context, Subject subject, String column) {
        return subject.table().stream()
                .flatMap(table ->
                        linksThrough(context, context.schema().root(table).name(), column));
    }
}
