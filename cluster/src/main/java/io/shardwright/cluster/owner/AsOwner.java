package io.shardwright.cluster.owner;

import static com.google.common.base.Preconditions.checkArgument;
import static io.shardwright.core.text.Quoting.literal;
import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.schema.TableName;
import io.shardwright.core.text.Quoting;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Writes the SQL by which the router's role uses users' tables. Even a plain SELECT may run a table's code, so every
 * statement on one goes through here, unless {@link #isNeeded} has said no while DDL is kept out.
 *
 * <p>The statement runs as the table's owner, and sees every row. Its result is complete before the first row comes, and passes as text. In a read-only transaction it fails for a table that has both
 * code and forced row security.
 *
 * @param filter a condition on the source that may read any of the tables
 */
public record AsOwner(List<String> tables, String source, boolean hasOwnCode, Optional<String> filter) {
    public AsOwner(List<String> tables, String source, boolean hasOwnCode) {
        this(tables, source, hasOwnCode, Optional.empty());
    }

    /** Whether reading, deleting or storing whole rows of a table may run a user's code, with triggers silenced. */
    public static boolean isNeeded(NodeSession node, TableName table) {
        return !neededFor(node, List.of(table)).isEmpty();
    }

    /** The tables for which it {@link #isNeeded}. */
    public static List<TableName> neededFor(NodeSession node, List<TableName> tables) {
        Object names = tables.stream().map(TableName::sql).toArray(String[]::new);
        return node.query(
                "SELECT place FROM unnest(?::text[]::regclass[]) WITH ORDINALITY t (name, place) WHERE shardwright.has_code(name)",
                row -> tables.get(row.getInt(1) - 1),
                names);
    }

    /** The users' tables of which even a plain SELECT by the router's role may run a user's code. */
    public static List<String> neededToRead(NodeSession node) {
        return node.texts("""
                SELECT relation FROM shardwright.user_relation
                WHERE kind <> 'S' AND (shardwright.has_planned_code(ARRAY[relation::oid]) OR row_security_active(relation))
                ORDER BY relation::text""");
    }

    /**
     * A query with the rows of another, which reads one table and holds no expression of a user's.
     *
     * @param types the built-in type of each column
     */
    public static String select(TableName table, String query, String... types) {
        return select(List.of(table.sql()), query, types);
    }

    /** The same for a query of several tables, which are given as SQL. */
    public static String select(List<String> tables, String query, String... types) {
        String named = "(SELECT * FROM (" + query + ") q" + names(types.length) + ")";
        return new AsOwner(tables, named, false).query("TABLE source", types);
    }

    /** A query for the number of a table's rows that meet a condition, which may be one of its own expressions. */
    public static String count(String table, String condition) {
        return over(table, table).count(condition);
    }

    /** The same for the source. */
    public String count(String condition) {
        return rows("WITH result (c1) AS (SELECT count(*) FROM ", where(condition) + ")", List.of("bigint"));
    }

    /** @param source the table, with or without ONLY, or a subquery on it that holds no expression of a user's */
    public static AsOwner over(String table, String source) {
        return new AsOwner(List.of(table), source, false);
    }

    /** The rows of a table that meet a condition, which may read other tables. All that it reads must be given. */
    public static AsOwner over(List<String> tables, String table, String filter) {
        return new AsOwner(tables, table, false, Optional.of(filter));
    }

    /** For a statement with code that {@link #isNeeded} does not look for, such as defaults. */
    AsOwner withOwnCode() {
        return new AsOwner(tables, source, true, filter);
    }

    /** A statement that runs DDL on a table. */
    public static String alter(TableName table, String statements) {
        return "SELECT shardwright.alter_as(relowner, %s) FROM pg_class WHERE oid = %s::regclass"
                .formatted(literal(statements), literal(table.sql()));
    }

    /** A query with the rows of another, which calls the source {@code source}. */
    public String query(String query, String... types) {
        return rows(
                "WITH source AS NOT MATERIALIZED (SELECT * FROM ",
                (filter.isPresent() ? "" : " s") + "), result" + names(types.length) + " AS (" + query + ")",
                List.of(types));
    }

    /** A query with some columns of the source, as text. */
    public String texts(String condition, List<String> columns) {
        return texts("SELECT " + list(columns) + " FROM ", where(condition), columns);
    }

    /** A query that deletes rows of the source, and gives some of their columns as text. */
    public String delete(String condition, List<String> columns) {
        return texts("DELETE FROM ", where(condition) + " RETURNING " + list(columns), columns);
    }

    private String texts(String head, String tail, List<String> columns) {
        int count = Math.max(1, columns.size());
        return rows("WITH result" + names(count) + " AS (" + head, tail + ")", Collections.nCopies(count, "text"));
    }

    private String where(String condition) {
        checkArgument(filter.isEmpty() || condition.equals("true"), "a filtered source takes no other condition");
        return filter.isEmpty() ? " WHERE " + condition : "";
    }

    private static String list(List<String> columns) {
        return columns.isEmpty() ? "''" : Quoting.identifiers(columns);
    }

    /** A query that deletes rows of the source, and counts them. */
    public String delete(String condition) {
        return rows(
                "WITH gone AS (DELETE FROM ",
                where(condition) + " RETURNING 1), result (c1) AS (SELECT count(*) FROM gone)",
                List.of("bigint"));
    }

    /**
     * A query that inserts into the source, and counts the rows. Its one parameter is {@code $1[1]} to the statement.
     *
     * @param rest what follows the table's name
     */
    String insert(String rest) {
        return "SELECT r[1]::bigint FROM "
                + call(
                        "WITH stored AS (INSERT INTO ",
                        " " + rest + " RETURNING 1) SELECT ARRAY[count(*)::text] FROM stored",
                        "ARRAY[?::text]");
    }

    /** @param tail ends the WITH query {@code result} */
    private String rows(String head, String tail, List<String> types) {
        // format() prints a value without looking for a user's cast to text.
        String printed = each(
                types.size(),
                n -> "CASE pg_catalog.num_nulls(c%1$d) WHEN 0 THEN pg_catalog.format('%%s', c%1$d) COLLATE \"C\" END"
                        .formatted(n));
        return "SELECT " + each(types.size(), n -> "r[" + n + "]::" + types.get(n - 1)) + " FROM "
                + call(head, tail + " SELECT ARRAY[" + printed + "]::text[] FROM result", "NULL");
    }

    private String call(String head, String tail, String parameter) {
        return "shardwright.rows_as_owner(ARRAY[%s]::regclass[], %s, %s, %s, %s, %s, %s) r"
                .formatted(
                        tables.stream().map(Quoting::literal).collect(joining(", ")),
                        literal(head),
                        literal(source),
                        literal(tail),
                        parameter,
                        hasOwnCode,
                        filter.map(Quoting::literal).orElse("NULL"));
    }

    private static String names(int count) {
        return " (" + each(count, n -> "c" + n) + ")";
    }

    private static String each(int count, IntFunction<String> item) {
        return IntStream.rangeClosed(1, count).mapToObj(item).collect(joining(", "));
    }
}
