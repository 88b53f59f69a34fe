package io.shardwright.core.layout;

import static io.shardwright.core.text.Quoting.identifier;
import static java.util.stream.Collectors.joining;

import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The way from a sharded table to the table that holds its rows' shard key, and the SQL by which a node follows it. A
 * row and its ancestors are on one node.
 *
 * @param links the table's own placing link, then its parent's, and so on; none if the table has the key itself
 */
public record Ancestry(TableName table, List<Link> links) {
    public Ancestry {
        links = List.copyOf(links);
    }

    /** Follows placing links for as long as there is one. If they run in a circle, it stops before it would repeat one. */
    public static Ancestry of(TableName table, Function<TableName, Optional<Link>> placingLink) {
        List<Link> links = new ArrayList<>();
        Optional<Link> next = placingLink.apply(table);
        while (next.isPresent() && !links.contains(next.get())) {
            links.add(next.get());
            next = placingLink.apply(next.get().parent());
        }
        return new Ancestry(table, links);
    }

    public boolean isChild() {
        return !links.isEmpty();
    }

    /** The table that has the key. */
    public TableName root() {
        return isChild() ? links.get(links.size() - 1).parent() : table;
    }

    /** From the table itself to the root. */
    public List<TableName> tables() {
        return Stream.concat(Stream.of(table), links.stream().map(Link::parent)).toList();
    }

    public List<String> tablesSql() {
        return tables().stream().map(TableName::sql).toList();
    }

    /**
     * A condition on the table's rows: that they have an ancestor in the root that meets a condition. Both name columns
     * without their table. PostgreSQL plans it as a join, in either direction.
     */
    public String descendsFrom(String rootCondition) {
        String condition = rootCondition;
        for (int level = links.size() - 1; level >= 0; level--) {
            Link link = links.get(level);
            // The parent's columns get other names, or they would hide the child's.
            String name = "shardwright_" + level + "_";
            condition = "EXISTS (SELECT FROM (SELECT %s FROM %s WHERE %s) parent WHERE %s)"
                    .formatted(
                            each(
                                    link,
                                    ", ",
                                    n -> identifier(link.parentColumns().get(n)) + " AS " + name + n),
                            link.parent().sql(),
                            condition,
                            each(
                                    link,
                                    " AND ",
                                    n -> name + n + " = "
                                            + identifier(link.columns().get(n))));
        }
        return condition;
    }

    /** As {@link #descendsFrom}, but true of the rows without an ancestor in the root too. It costs a scan. */
    public String descendsFromOrParentless(String rootCondition) {
        return isChild() ? "NOT " + descendsFrom("(" + rootCondition + ") IS NOT TRUE") : rootCondition;
    }

    /**
     * The tables joined, for a FROM clause, each named by {@link #alias}.
     *
     * @param sampling a TABLESAMPLE clause for the table itself, or nothing
     * @param withParentless whether a row without ancestors is joined to NULLs, or left out
     */
    public String joined(String sampling, boolean withParentless) {
        StringBuilder from = new StringBuilder(table.sql() + " " + alias(0) + " " + sampling);
        for (int level = 0; level < links.size(); level++) {
            Link link = links.get(level);
            String child = alias(level);
            String parent = alias(level + 1);
            from.append(withParentless ? " LEFT JOIN " : " JOIN ")
                    .append(link.parent().sql() + " " + parent + " ON ")
                    .append(each(
                            link,
                            " AND ",
                            n -> parent + "." + identifier(link.parentColumns().get(n)) + " = " + child + "."
                                    + identifier(link.columns().get(n))));
        }
        return from.toString();
    }

    /** @param level 0 for the table itself, 1 for its parent */
    public static String alias(int level) {
        return "level" + level;
    }

    public String rootAlias() {
        return alias(links.size());
    }

    private static String each(Link link, String separator, Function<Integer, String> item) {
        return IntStream.range(0, link.columns().size()).boxed().map(item).collect(joining(separator));
    }
}
