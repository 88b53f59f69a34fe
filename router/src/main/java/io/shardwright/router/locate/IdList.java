package io.shardwright.router.locate;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.shardwright.core.key.KeyType;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.plan.IdColumns;
import io.shardwright.sql.plan.References;
import io.shardwright.sql.plan.RowId;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Distinct ids of one table, and the SQL that finds their rows. It calls the table p, and has a parameter for each column. */
record IdList(IdColumns columns, List<RowId> ids) {
    static List<IdList> of(Collection<RowId> ids) {
        return ids.stream()
                .collect(groupingBy(RowId::columns, LinkedHashMap::new, Collectors.toList()))
                .entrySet()
                .stream()
                .map(some -> new IdList(some.getKey(), some.getValue()))
                .toList();
    }

    /** As texts: the values of a single id, and otherwise arrays. PostgreSQL keeps a plan only for the former. */
    List<String> parameters() {
        return IntStream.range(0, width())
                .mapToObj(column -> ids.size() == 1
                        ? text(ids.get(0), column)
                        : ids.stream()
                                .map(id -> Quoting.element(text(id, column)))
                                .collect(joining(",", "{", "}")))
                .toList();
    }

    private String text(RowId id, int column) {
        return columns.types().get(column).format(id.values().get(column));
    }

    int width() {
        return columns.names().size();
    }

    /** A query for the zero-based positions of the ids that a row has. */
    String positions() {
        return "SELECT " + position() + " FROM " + table() + match(column -> "$" + (column + 1));
    }

    /** An array of the versions of the rows. */
    String versions(int firstParameter) {
        return "ARRAY(SELECT pg_catalog.concat(p.xmin, p.ctid) FROM " + table()
                + match(column -> "$" + (firstParameter + column)) + ")";
    }

    /** The ids of some references, as if they were those of the rows that hold them. */
    static IdList of(References references) {
        List<KeyType> types = references.ids().iterator().next().columns().types();
        return new IdList(new IdColumns(references.table(), references.filter(), types), List.copyOf(references.ids()));
    }

    /** A query that gives a digest of the rows' versions if the node has every row that they refer to, and else no row. */
    String ifLocal(References references, int firstParameter) {
        String target = "t." + Quoting.identifier(references.target().names().get(0));
        return """
                SELECT pg_catalog.concat(pg_catalog.sum(pg_catalog.hashtext(pg_catalog.concat(r.version, t.xmin, t.ctid))))
                FROM (SELECT p.%s AS id, pg_catalog.concat(p.xmin, p.ctid) AS version FROM %s%s) r
                LEFT JOIN %s t ON %s OPERATOR(pg_catalog.=) r.id
                HAVING pg_catalog.bool_and(r.id IS NULL OR t.ctid IS NOT NULL) IS NOT FALSE""".formatted(
                        Quoting.identifier(references.column()),
                        table(),
                        match(column -> "$" + (firstParameter + column)),
                        references.target().table().sql(),
                        target);
    }

    /** A query for ids on both sides of a single one. It has no rows unless one has that id. */
    String neighbours(int eachSide) {
        String id = column(0);
        String select = "(SELECT CAST(" + id + " AS " + type(0) + ") FROM " + table() + " WHERE " + id
                + " OPERATOR(pg_catalog.";
        String rest = ") CAST($1 AS " + type(0) + ") ORDER BY " + id;
        return "SELECT * FROM (" + select + ">=" + rest + " LIMIT " + eachSide + ") UNION ALL " + select + "<" + rest
                + " DESC LIMIT " + eachSide + ")) near WHERE EXISTS (" + positions() + ")";
    }

    String position() {
        return ids.size() == 1 ? "0" : "v.n OPERATOR(pg_catalog.-) 1";
    }

    /** What follows the table in FROM. */
    String match(IntFunction<String> parameter) {
        if (ids.size() == 1) {
            return " WHERE " + equal(column -> "CAST(" + parameter.apply(column) + " AS " + type(column) + ")");
        }
        return ", ROWS FROM ("
                + each(
                        column -> "pg_catalog.unnest(CAST(" + parameter.apply(column) + " AS " + type(column) + "[]))",
                        ", ")
                + ") WITH ORDINALITY v (" + each(column -> "c" + column, ", ") + ", n) WHERE "
                + equal(column -> "v.c" + column);
    }

    private String equal(IntFunction<String> value) {
        return each(column -> column(column) + " OPERATOR(pg_catalog.=) " + value.apply(column), " AND ");
    }

    private String each(IntFunction<String> item, String separator) {
        return IntStream.range(0, width()).mapToObj(item).collect(joining(separator));
    }

    private String table() {
        return columns.table().sql() + " p";
    }

    private String column(int index) {
        return "p." + Quoting.identifier(columns.names().get(index));
    }

    private String type(int index) {
        return columns.types().get(index).sqlName();
    }
}
