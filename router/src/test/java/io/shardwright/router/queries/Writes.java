package io.shardwright.router.queries;

import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.testing.Dice;
import io.shardwright.router.queries.Expressions.Kind;
import io.shardwright.router.queries.Expressions.Scope;
import io.shardwright.router.queries.Queries.From;
import java.util.List;
import java.util.stream.Stream;

/** Makes writes that have one right outcome, each with queries that show it. */
final class Writes {
    private final Dice dice;
    private final Tables tables;
    private final Queries queries;
    private final Expressions expressions;

    Writes(Dice dice, Tables tables) {
        this.tables = tables;
        this.dice = dice;
        this.queries = new Queries(dice, tables);
        this.expressions = queries.expressions();
    }

    List<String> script() {
        int choice = dice.below(10);
        String table = choice < 3 ? tables.toInsertInto() : choice < 9 ? tables.toChange() : tables.toMergeInto();
        String write;
        if (choice == 9) {
            write = queries.with() + merge(table);
        } else if (dice.chance(20)) {
            String inner = choice < 3 ? insert(table) : choice < 6 ? update(table) : delete(table);
            String after = "SELECT id, k, n, t, d FROM changed UNION ALL " + "("
                    + queries.query(Queries.ROW, List.of(), 0) + ")";
            write = "WITH changed AS (" + inner + " RETURNING w.*) "
                    + (dice.chance(50) ? after : "INSERT INTO alarms " + after);
        } else {
            write = queries.with()
                    + (choice < 3 ? insert(table) : choice < 6 ? update(table) : delete(table))
                    + (dice.chance(50) ? " RETURNING w.*" : "");
        }
        return Stream.concat(Stream.of(write, "TABLE " + table), tables.checks(table).stream())
                .toList();
    }

    private String insert(String table) {
        String rows = dice.chance(65)
                ? queries.query(Queries.ROW, List.of(), 1)
                : "VALUES "
                        + dice.some(
                                4, () -> Queries.ROW.stream().map(this::cell).collect(joining(", ", "(", ")")));
        return "INSERT INTO " + table + " AS w " + rows;
    }

    private String cell(Kind kind) {
        return switch (dice.below(20)) {
            case 0 -> "DEFAULT";
            case 1 -> "NULL";
            case 2 -> queries.scalar(kind, new Scope(List.of(), List.of(), 1));
            case 3 -> expressions.constant(kind) + (kind == Kind.TEXT ? " || 'x'" : " + 0.5");
            default -> expressions.constant(kind);
        };
    }

    private String update(String table) {
        Scope scope = new Scope(List.of("w"), List.of(), 1);
        String set = tables.takesAnyKey(table) && dice.chance(25)
                ? "k = " + expressions.value(Kind.INTEGER, scope)
                : "n = " + expressions.value(Kind.INTEGER, scope) + ", d = " + expressions.value(Kind.DECIMAL, scope);
        return "UPDATE " + table + " AS w SET " + set + filter(" FROM ");
    }

    private String delete(String table) {
        return "DELETE FROM " + table + " AS w" + filter(" USING ");
    }

    private String filter(String keyword) {
        if (dice.chance(55)) {
            return " WHERE " + expressions.condition(new Scope(List.of("w"), List.of(), 1 + dice.below(2)));
        }
        From from = queries.from(List.of(), 1);
        String where = queries.where(from, List.of(), 1);
        return keyword
                + from.sql()
                + (where.isEmpty() ? " WHERE " : where + " AND ")
                + expressions.link("w", dice.pick(from.aliases()));
    }

    private String merge(String table) {
        From from = queries.from(List.of(), 1);
        String key = expressions.column(Kind.INTEGER, from.aliases());
        String source = "(SELECT " + key + " AS k, " + expressions.aggregate(Kind.INTEGER, from.aliases())
                + " AS n FROM " + from.sql() + queries.where(from, List.of(), 1) + " GROUP BY 1)";
        return "MERGE INTO " + table + " AS w USING " + source + " AS s ON w.k = s.k"
                + " WHEN MATCHED AND " + expressions.comparison(List.of("w"), true) + " THEN DELETE"
                + " WHEN MATCHED THEN UPDATE SET n = s.n"
                + dice.pick(
                        "",
                        " WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = -1",
                        " WHEN NOT MATCHED AND s.k IS NOT NULL THEN INSERT (k, n) VALUES (s.k, s.n)");
    }
}
