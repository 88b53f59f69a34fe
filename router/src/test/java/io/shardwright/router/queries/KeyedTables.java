package io.shardwright.router.queries;

import io.shardwright.cluster.testing.Dice;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The tables of queries/schema.sql, which hold their shard keys. */
record KeyedTables(Dice dice) implements Tables {
    private static final List<String> TABLES = List.of(
            "accounts",
            "accounts",
            "accounts",
            "orders",
            "orders",
            "orders",
            "notes",
            "notes",
            "notes",
            "readings",
            "readings",
            "alarms",
            "visits",
            "kinds",
            "kinds",
            "options");

    @Override
    public String table(String alias) {
        return dice.pick(TABLES);
    }

    @Override
    public String view() {
        return dice.pick("large_orders", "totals_by_key", "totals_by_number", "first_accounts", "visited");
    }

    @Override
    public List<String> withPrimaryKey(String alias) {
        String table = dice.pick("accounts", "kinds", "visits");
        return List.of(table, table.equals("accounts") ? "k" : "id");
    }

    @Override
    public @Nullable String join(String left, String right) {
        return null;
    }

    @Override
    public String toInsertInto() {
        return dice.pick("notes", "notes", "readings", "alarms");
    }

    @Override
    public String toChange() {
        return dice.pick("accounts", "orders", "notes", "readings", "visits", "kinds", "options");
    }

    @Override
    public boolean takesAnyKey(String table) {
        return List.of("notes", "readings").contains(table);
    }

    @Override
    public String toMergeInto() {
        return "accounts";
    }

    @Override
    public List<String> checks(String table) {
        return List.of("SELECT id, k, t, count(*) FROM " + table + " GROUP BY 1, 2, 3");
    }
}
