package io.shardwright.core.design;

import io.shardwright.core.layout.Link;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.stream.Stream;

/** How a user wants a database sharded: the content of a design file. Tables that it does not name stay at home. */
public record Design(
        List<GroupDesign> groups,
        List<TableName> reference,
        List<IndexDesign> indexes,
        List<LocalFunction> functions,
        List<CacheDesign> cache) {
    public Design {
        groups = List.copyOf(groups);
        reference = List.copyOf(reference);
        indexes = List.copyOf(indexes);
        functions = List.copyOf(functions);
        cache = List.copyOf(cache);
    }

    /** A design that caches no table. */
    public Design(
            List<GroupDesign> groups,
            List<TableName> reference,
            List<IndexDesign> indexes,
            List<LocalFunction> functions) {
        this(groups, reference, indexes, functions, List.of());
    }

    /** The sharded and reference tables. */
    public List<TableName> placedTables() {
        return Stream.concat(groups.stream().flatMap(group -> group.members().stream()), reference.stream())
                .toList();
    }

    /** The links that place its child tables. */
    public List<Link> placingLinks() {
        return groups.stream()
                .flatMap(group -> group.children().entrySet().stream())
                .map(child -> child.getValue().linkFrom(child.getKey()))
                .toList();
    }

    /**
     * The design with each table, column, function and argument in the database's own letter case. A name that matches
     * none there, or several, stays as written. Child tables get the columns that the design leaves to the schema.
     */
    public Design spelledAs(Schema schema) {
        return spelledAs(schema, List.of());
    }

    /** @param inUse the links that place child tables already, whose foreign keys may have been dropped since */
    public Design spelledAs(Schema schema, List<Link> inUse) {
        return new Respelling(schema, inUse).of(this);
    }
}
