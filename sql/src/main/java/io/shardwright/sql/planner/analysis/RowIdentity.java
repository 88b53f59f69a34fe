package io.shardwright.sql.planner.analysis;

import static java.util.stream.Collectors.joining;

import io.shardwright.core.schema.Table;
import io.shardwright.core.schema.UniqueIndex;
import io.shardwright.core.text.Quoting;
import io.shardwright.sql.bind.Block;
import io.shardwright.sql.bind.Source;
import io.shardwright.sql.bind.WriteTarget;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;

/**
 * Names the rows that a query locks by one text, on their own node. It holds the {@code tableoid} and {@code ctid} of a
 * table, and the primary key of the table under a view or subquery, in hexadecimal.
 */
public final class RowIdentity {
    private enum Kind {
        TABLE,
        PLACE,
        KEY
    }

    private record Part(Kind kind, String column, String type) {}

    private final List<Part> parts = new ArrayList<>();

    private RowIdentity() {}

    /** Empty if the rows of some source cannot be told apart, or the role may not read what does so. */
    public static Optional<RowIdentity> of(List<Source> locked, BiPredicate<Table, Table> mayRead) {
        RowIdentity identity = new RowIdentity();
        return !locked.isEmpty() && locked.stream().allMatch(source -> identity.add(source, mayRead))
                ? Optional.of(identity)
                : Optional.empty();
    }

    private boolean add(Source source, BiPredicate<Table, Table> mayRead) {
        List<Source> chain = new ArrayList<>(List.of(source));
        for (Block body = source.body();
                body != null
                        && body.sources().size() == 1
                        && body.sources().get(0).commonTable() == null;
                body = body.sources().get(0).body()) {
            chain.add(body.sources().get(0));
        }
        WriteTarget rows = new WriteTarget(chain);
        if (source.isRenamed()
                || source.name().isEmpty()
                || rows.base().kind() != Source.Kind.TABLE
                || (source.kind() != Source.Kind.SUBQUERY && !mayRead.test(source.table(), rows.table()))) {
            return false;
        }
        String name = Quoting.identifier(source.name()) + ".";
        if (chain.size() == 1) {
            parts.add(new Part(Kind.TABLE, name + "tableoid", "pg_catalog.oid"));
            parts.add(new Part(Kind.PLACE, name + "ctid", "pg_catalog.tid"));
            return true;
        }
        List<String> key = rows.table().primaryKey().map(UniqueIndex::columns).orElse(List.of());
        for (String column : key) {
            Optional<String> shown = rows.nameOf(column);
            if (shown.isEmpty()) {
                return false;
            }
            parts.add(new Part(
                    Kind.KEY,
                    name + Quoting.identifier(shown.get()),
                    rows.table().column(column).orElseThrow().type()));
        }
        return !key.isEmpty();
    }

    /** The identity of the query's current row. */
    public String sql() {
        return parts.stream()
                .map(part -> part.kind == Kind.KEY
                        ? "pg_catalog.encode(pg_catalog.convert_to(CAST(" + part.column
                                + " AS pg_catalog.text), 'UTF8'), 'hex')"
                        : part.column)
                .collect(joining(", ", "pg_catalog.concat_ws(' ', ", ")"));
    }

    /** Conditions that a row with this identity meets, and its latest version too. */
    public List<String> isOrFollows(String identity) {
        return IntStream.range(0, parts.size())
                .mapToObj(index -> parts.get(index).column
                        + (parts.get(index).kind == Kind.PLACE
                                ? " IN (" + value(identity, index) + ", shardwright.latest_place("
                                        + value(identity, index - 1) + ", " + value(identity, index) + "))"
                                : " = " + value(identity, index)))
                .toList();
    }

    /** Conditions that a row meets if a relation of one column has its identity. */
    public List<String> isAmong(String relation) {
        List<String> tests = new ArrayList<>();
        for (int index = 0; index < parts.size(); index++) {
            if (parts.get(index).kind != Kind.TABLE) {
                tests.add(parts.get(index).column + " = ANY (ARRAY(SELECT " + value("identity", index) + " FROM "
                        + relation + " (identity)))");
            }
        }
        // As a join, this would be checked again against the one row that the old version matched.
        tests.add("(" + sql() + " IN (SELECT * FROM " + relation + ")) IS TRUE");
        return tests;
    }

    private String value(String identity, int index) {
        String text = "pg_catalog.split_part(" + identity + ", ' ', " + (index + 1) + ")";
        Part part = parts.get(index);
        return "CAST("
                + (part.kind == Kind.KEY
                        ? "pg_catalog.convert_from(pg_catalog.decode(" + text + ", 'hex'), 'UTF8')"
                        : text)
                + " AS " + part.type + ")";
    }
}
