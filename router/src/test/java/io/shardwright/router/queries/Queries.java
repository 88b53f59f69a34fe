package io.shardwright.router.queries;

import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.testing.Dice;
import io.shardwright.router.queries.Expressions.Kind;
import io.shardwright.router.queries.Expressions.Scope;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes queries that have one right answer: a LIMIT always comes with a total order. */
final class Queries {
    /** The kinds of id, k, n, t and d. */
    static final List<Kind> ROW = List.of(Kind.INTEGER, Kind.INTEGER, Kind.INTEGER, Kind.TEXT, Kind.DECIMAL);

    private static final List<String> NAMES = List.of("id", "k", "n", "t", "d");

    /** A FROM list and the aliases in it. */
    record From(String sql, List<String> aliases, List<String> links) {}

    /** @param ordered whether the order of its rows is part of its answer */
    record Generated(String sql, boolean ordered) {}

    private final Dice dice;
    private final Tables tables;
    private final Expressions expressions;
    private final List<String> commonTables = new ArrayList<>();

    Queries(Dice dice, Tables tables) {
        this.tables = tables;
        this.dice = dice;
        this.expressions = new Expressions(dice, tables, this);
    }

    Expressions expressions() {
        return expressions;
    }

    Generated statement() {
        String with = with();
        if (dice.chance(12)) {
            return new Generated(with + shown(), false);
        }
        List<Kind> kinds =
                Stream.generate(expressions::anyKind).limit(1 + dice.below(3)).toList();
        boolean ordered = dice.chance(40);
        String body = body(kinds, List.of(), dice.below(3));
        return new Generated(with + body + (ordered ? ordering(kinds.size(), dice.chance(60)) : ""), ordered);
    }

    String with() {
        if (!dice.chance(12)) {
            return "";
        }
        List<String> definitions = new ArrayList<>();
        for (int count = 1 + dice.below(2); count > 0; count--) {
            String name = dice.alias();
            definitions.add(name + " (id, k, n, t, d) AS " + dice.pick("", "", "MATERIALIZED ") + "("
                    + query(ROW, List.of(), dice.below(2)) + ")");
            commonTables.add(name);
        }
        return "WITH " + String.join(", ", definitions) + " ";
    }

    /** Select lists that only a statement's own query can have. */
    private String shown() {
        From from = from(List.of(), 1);
        List<String> aliases = from.aliases();
        String rest = " FROM " + from.sql() + where(from, List.of(), 1);
        String alias = dice.pick(aliases);
        return switch (dice.below(7)) {
            case 0 -> "SELECT *" + rest;
            case 1 -> "SELECT " + alias + ".*, " + expressions.window(aliases) + rest;
            case 2 -> "SELECT to_json(" + alias + ")::text, " + expressions.column(Kind.INTEGER, aliases) + rest;
            case 3 -> {
                List<String> keyed = tables.withPrimaryKey("p");
                yield "SELECT " + dice.pick("p.*", "p.t, p.d") + ", " + expressions.shownAggregate(aliases) + " FROM "
                        + keyed.get(0) + " p " + dice.pick("JOIN ", "LEFT JOIN ") + tables.table(aliases.get(0)) + " "
                        + aliases.get(0)
                        + " ON " + expressions.link("p", aliases.get(0))
                        + aliases.stream()
                                .skip(1)
                                .map(other -> ", options " + other)
                                .collect(joining())
                        + " GROUP BY p." + keyed.get(1);
            }
            case 4 -> "SELECT " + dice.some(3, () -> expressions.shownAggregate(aliases)) + rest;
            default ->
                "SELECT " + expressions.simple(expressions.anyKind(), aliases) + ", "
                        + dice.some(2, () -> expressions.shownAggregate(aliases)) + rest + " GROUP BY 1";
        };
    }

    String query(List<Kind> kinds, List<String> outer, int depth) {
        String body = body(kinds, outer, depth);
        return dice.chance(15) ? body + ordering(kinds.size(), dice.chance(85)) : body;
    }

    private String ordering(int width, boolean limited) {
        int first = dice.below(width);
        String order = IntStream.range(0, width)
                .mapToObj(index ->
                        1 + (first + index) % width + dice.pick("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"))
                .collect(joining(", ", " ORDER BY ", ""));
        String limit = dice.chance(85) ? " LIMIT " + dice.below(9) : " FETCH FIRST 3 ROWS WITH TIES";
        return order + (limited ? (dice.chance(35) ? " OFFSET " + dice.below(6) : "") + limit : "");
    }

    private String body(List<Kind> kinds, List<String> outer, int depth) {
        if (depth == 0 || !dice.chance(14)) {
            return select(kinds, outer, depth);
        }
        return "(" + query(kinds, outer, depth - 1) + ") "
                + dice.pick("UNION", "UNION ALL", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
                + " (" + query(kinds, outer, depth - 1) + ")";
    }

    private String select(List<Kind> kinds, List<String> outer, int depth) {
        From from = from(outer, depth);
        List<String> aliases = from.aliases();
        String rest = " FROM " + from.sql() + where(from, outer, depth);
        if (dice.chance(28)) {
            return grouped(kinds, aliases, rest);
        }
        List<String> items = new ArrayList<>();
        for (Kind kind : kinds) {
            if (kinds.equals(ROW) && dice.chance(70)) {
                items.add(dice.pick(aliases) + "." + NAMES.get(items.size()));
            } else if (kind == Kind.INTEGER && dice.chance(12)) {
                items.add(expressions.window(aliases));
            } else {
                items.add(expressions.value(kind, new Scope(aliases, outer, depth)));
            }
        }
        String list = String.join(", ", items);
        if (dice.chance(6) && items.stream().allMatch(item -> item.matches("\\w+\\.\\w+"))) {
            String on = expressions.column(expressions.anyKind(), aliases);
            return "SELECT * FROM (SELECT DISTINCT ON (" + on + ") " + list + rest + " ORDER BY " + on + ", " + list
                    + ") AS " + dice.alias();
        }
        if (dice.chance(8)) {
            String hidden = expressions.simple(expressions.anyKind(), aliases) + dice.pick("", " DESC");
            return "SELECT * FROM (SELECT " + list + rest
                    + ordering(items.size(), true).replace("ORDER BY ", "ORDER BY " + hidden + ", ") + ") AS "
                    + dice.alias();
        }
        return "SELECT " + (dice.chance(14) ? "DISTINCT " : "") + list + rest;
    }

    private String grouped(List<Kind> kinds, List<String> aliases, String rest) {
        List<String> items = new ArrayList<>();
        List<String> groups = new ArrayList<>();
        for (Kind kind : kinds) {
            if (dice.chance(45)) {
                String group = expressions.simple(kind, aliases);
                items.add(group);
                groups.add(dice.chance(30) ? Integer.toString(items.size()) : group);
            } else {
                items.add(expressions.aggregate(kind, aliases));
            }
        }
        if (dice.chance(25)) {
            groups.add(expressions.column(expressions.anyKind(), aliases));
        }
        String list = String.join(", ", groups);
        String groupBy = groups.isEmpty()
                ? ""
                : " GROUP BY " + (dice.chance(10) ? dice.pick("ROLLUP (", "CUBE (") + list + ")" : list);
        String having = dice.chance(20)
                ? " HAVING " + expressions.aggregate(Kind.INTEGER, aliases) + dice.pick(" > ", " <= ") + dice.below(5)
                : "";
        return "SELECT " + (dice.chance(6) ? "DISTINCT " : "") + String.join(", ", items) + rest + groupBy + having;
    }

    String where(From from, List<String> outer, int depth) {
        List<String> conditions = new ArrayList<>(from.links());
        if (!outer.isEmpty() && dice.chance(70)) {
            conditions.add(expressions.link(dice.pick(from.aliases()), dice.pick(outer)));
        }
        if (dice.chance(50)) {
            conditions.add(expressions.condition(new Scope(from.aliases(), outer, depth)));
        }
        return conditions.isEmpty() ? "" : " WHERE " + String.join(" AND ", conditions);
    }

    From from(List<String> outer, int depth) {
        String alias = dice.alias();
        From from = new From(relation(alias, outer, depth), List.of(alias), List.of());
        int joins = dice.chance(45) ? 0 : dice.chance(70) || !outer.isEmpty() ? 1 : 2;
        for (int index = 0; index < joins && from.links().isEmpty(); index++) {
            from = join(from, outer, depth, index == 0);
        }
        return from;
    }

    private From join(From left, List<String> outer, int depth, boolean first) {
        String alias = dice.alias();
        List<String> aliases = concatenate(left.aliases(), List.of(alias));
        String link = expressions.link(dice.pick(left.aliases()), alias);
        String type =
                dice.pick(" JOIN ", " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ");
        int choice = dice.below(20);
        if (choice < 2 && depth > 0) {
            String query = query(ROW, concatenate(outer, left.aliases()), depth - 1);
            return new From(
                    left.sql() + dice.pick(" JOIN", " LEFT JOIN") + " LATERAL (" + query + ") AS " + alias
                            + " (id, k, n, t, d) ON true",
                    aliases,
                    List.of());
        }
        String right = relation(alias, outer, depth);
        if (choice < 5) {
            return new From(left.sql() + ", " + right, aliases, List.of(link));
        } else if (choice < 8 && first) {
            return new From(
                    left.sql() + type + right + dice.pick(" USING (k)", " USING (k, t)", " USING (id)"),
                    aliases,
                    List.of());
        } else if (choice < 10) {
            String inner = dice.alias();
            right = "(" + right + dice.pick(" JOIN ", " LEFT JOIN ") + tables.table(inner) + " " + inner + " ON "
                    + expressions.link(alias, inner) + ")";
            aliases = concatenate(aliases, List.of(inner));
        }
        String more = dice.chance(25)
                ? " AND " + expressions.condition(new Scope(aliases, outer, type.contains("FULL") ? 0 : depth))
                : "";
        return new From(left.sql() + type + right + " ON " + link + more, aliases, List.of());
    }

    private String relation(String alias, List<String> outer, int depth) {
        int choice = dice.below(100);
        String columns = " AS " + alias + " (id, k, n, t, d)";
        if (choice < 40 && !commonTables.isEmpty()) {
            return dice.pick(commonTables) + " " + alias;
        } else if (choice < 20 && depth > 0) {
            return "(" + query(ROW, dice.chance(25) ? outer : List.of(), depth - 1) + ")" + columns;
        } else if (choice > 96) {
            return "(VALUES "
                    + dice.some(3, () -> ROW.stream().map(expressions::constant).collect(joining(", ", "(", ")")))
                    + ")" + columns;
        }
        return (choice > 86 ? tables.view() : tables.table(alias)) + " " + alias;
    }

    /** A subquery with at most one row. */
    String scalar(Kind kind, Scope scope) {
        List<String> outer = concatenate(scope.own(), scope.outer());
        if (dice.chance(30)) {
            return "(" + body(List.of(kind), outer, scope.depth() - 1) + " ORDER BY 1 LIMIT 1)";
        }
        From from = from(outer, scope.depth() - 1);
        return "(SELECT " + expressions.aggregate(kind, from.aliases()) + " FROM " + from.sql()
                + where(from, outer, scope.depth() - 1) + ")";
    }

    /** A condition with a subquery. */
    String test(Scope scope) {
        List<String> outer = concatenate(scope.own(), scope.outer());
        Kind kind = expressions.anyKind();
        String column = expressions.column(kind, scope.own());
        int choice = dice.below(10);
        if (choice < 4) {
            return dice.pick("EXISTS (", "NOT EXISTS (") + query(List.of(kind), outer, scope.depth() - 1) + ")";
        } else if (choice < 9) {
            return column + dice.pick(" IN (", " IN (", " IN (", " NOT IN (", " > ALL (", " <= ANY (")
                    + query(List.of(kind), dice.chance(25) ? outer : List.of(), scope.depth() - 1) + ")";
        }
        return column + dice.pick(" = ", " = ", " > ") + scalar(kind, scope);
    }

    private static List<String> concatenate(List<String> first, List<String> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
