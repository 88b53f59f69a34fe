package io.shardwright.sql.bind;

import io.shardwright.sql.bind.Reference.Kind;
import io.shardwright.sql.syntax.Expression;
import io.shardwright.sql.syntax.Node;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The names that an expression can see: those of one query, then those of the queries around it.
 *
 * @param commonTables each is bound when it is first asked for, since under RECURSIVE one may use a later one
 */
record Scope(@Nullable Scope outer, List<Exposed> items, Map<String, Supplier<CommonTable>> commonTables) {
    static final Scope EMPTY = new Scope(null, List.of(), Map.of());

    Scope with(List<Exposed> exposed) {
        return new Scope(this, exposed, Map.of());
    }

    @Nullable
    CommonTable commonTable(String name) {
        for (Scope scope = this; scope != null; scope = scope.outer) {
            Supplier<CommonTable> found = scope.commonTables.get(name);
            if (found != null) {
                return found.get();
            }
        }
        return null;
    }

    Exposed.@Nullable Range range(List<String> qualifier) {
        String name = qualifier.get(qualifier.size() - 1);
        String schema = qualifier.size() > 1 ? qualifier.get(qualifier.size() - 2) : null;
        for (Scope scope = this; scope != null; scope = scope.outer) {
            for (Exposed item : scope.items) {
                for (Exposed.Range range : item.ranges()) {
                    if (range.name().equals(name) && (schema == null || schema.equals(range.schema()))) {
                        return range;
                    }
                }
            }
        }
        return null;
    }

    /** The column of this name in the innermost query alone. */
    @Nullable
    Field ownColumn(String name) {
        for (Exposed item : items) {
            Field field = find(item.columns(), name);
            if (field != null) {
                return field;
            }
        }
        return items.stream()
                .flatMap(item -> item.ranges().stream())
                .filter(range -> range.sources().size() == 1)
                .map(range -> range.sources().get(0).systemField(name))
                .filter(field -> field != null)
                .findFirst()
                .orElse(null);
    }

    @Nullable
    Reference resolve(Expression.ColumnRef node) {
        List<String> parts = node.name().parts();
        String name = node.name().simple();
        if (parts.size() == 1) {
            return resolveBare(node, name);
        }
        Exposed.Range range = range(parts.subList(0, parts.size() - 1));
        if (range == null) {
            return null;
        }
        Field field = find(range.columns(), name);
        field = field != null ? field : range.sources().get(0).systemField(name);
        return field != null
                ? Reference.to(Kind.COLUMN, node, field)
                : new Reference(Kind.UNCERTAIN, node, range.sources(), null);
    }

    private @Nullable Reference resolveBare(Node node, String name) {
        List<Source> candidates = new ArrayList<>();
        for (Scope scope = this; scope != null; scope = scope.outer) {
            Field field = scope.ownColumn(name);
            if (field != null && candidates.isEmpty()) {
                return Reference.to(Kind.COLUMN, node, field);
            } else if (field != null) {
                candidates.add(field.source());
                return new Reference(Kind.UNCERTAIN, node, candidates, null);
            }
            scope.items.forEach(item -> candidates.addAll(item.open()));
        }
        // A column that is not known could still have this name, but one that is named like a table beside it is too
        // unlikely to give up the table's row type for.
        Exposed.Range range = range(List.of(name));
        if (range != null) {
            return wholeRow(Kind.ROW, node, range);
        }
        return candidates.isEmpty() ? null : new Reference(Kind.UNCERTAIN, node, candidates, null);
    }

    static Reference wholeRow(Kind kind, Node node, Exposed.Range range) {
        return new Reference(range.sources().size() == 1 ? kind : Kind.UNCERTAIN, node, range.sources(), null);
    }

    static @Nullable Field find(List<Visible> columns, String name) {
        for (Visible column : columns) {
            if (column.name().equals(name)) {
                return column.field();
            }
        }
        return null;
    }
}
