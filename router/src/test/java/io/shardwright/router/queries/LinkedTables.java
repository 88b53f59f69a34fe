package io.shardwright.router.queries;

import io.shardwright.cluster.testing.Dice;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables of queries/links.sql. It remembers the table of each alias, so that most joins follow a reference. */
final class LinkedTables implements Tables {
    /** A column that holds the ids of a table's rows. */
    private record Ids(String table, String column, String of) {}

    private static final List<Ids> IDS = List.of(
            new Ids("projects", "id", "projects"),
            new Ids("projects", "n", "projects"),
            new Ids("sprints", "n", "projects"),
            new Ids("drafts", "n", "projects"),
            new Ids("mentions", "n", "projects"),
            new Ids("tasks", "k", "projects"),
            new Ids("tasks", "id", "tasks"),
            new Ids("comments", "k", "tasks"),
            new Ids("watchers", "k", "tasks"),
            new Ids("task_sprints", "k", "tasks"),
            new Ids("sprints", "id", "sprints"),
            new Ids("task_sprints", "n", "sprints"));

    private final Dice dice;
    private final Map<String, String> tables = new HashMap<>();

    LinkedTables(Dice dice) {
        this.dice = dice;
    }

    @Override
    public String table(String alias) {
        return tables.computeIfAbsent(
                alias,
                unused -> dice.chance(10)
                        ? dice.pick("kinds", "options", "notes")
                        : dice.pick(IDS).table());
    }

    @Override
    public String view() {
        return dice.pick("project_tasks", "comments_by_task");
    }

    @Override
    public List<String> withPrimaryKey(String alias) {
        return List.of(named(alias, "projects", "tasks", "sprints"), "id");
    }

    @Override
    public @Nullable String join(String left, String right) {
        List<List<Ids>> pairs = idsOf(left)
                .flatMap(own -> idsOf(right)
                        .filter(other -> other.of().equals(own.of()))
                        .map(other -> List.of(own, other)))
                .toList();
        if (pairs.isEmpty() || dice.chance(15)) {
            return null;
        }
        List<Ids> pair = dice.pick(pairs);
        tables.put(left, pair.get(0).table());
        tables.put(right, pair.get(1).table());
        return left + "." + pair.get(0).column() + " = " + right + "."
                + pair.get(1).column();
    }

    private Stream<Ids> idsOf(String alias) {
        return IDS.stream().filter(ids -> ids.table().equals(tables.getOrDefault(alias, ids.table())));
    }

    @Override
    public String toInsertInto() {
        return named("w", "comments", "watchers", "drafts", "mentions");
    }

    @Override
    public String toChange() {
        return named("w", "projects", "projects", "tasks", "tasks", "comments", "drafts", "mentions");
    }

    @Override
    public boolean takesAnyKey(String table) {
        return true;
    }

    @Override
    public String toMergeInto() {
        return named("w", "comments", "watchers");
    }

    private String named(String alias, String... choices) {
        String table = dice.pick(choices);
        tables.put(alias, table);
        return table;
    }

    @Override
    public List<String> checks(String table) {
        // Comments refer to the tasks 3 and 7, which do not exist.
        String another = dice.pick(
                "INSERT INTO tasks (id, k) VALUES (3, %d), (7, %d)",
                "UPDATE projects SET k = %d WHERE id = %d",
                "UPDATE tasks SET k = %d WHERE k = %d",
                "DELETE FROM tasks WHERE id IN (%d, %d)");
        return Stream.concat(
                        Stream.of(another.formatted(dice.below(12), dice.below(10))),
                        IDS.stream()
                                .filter(ids -> !ids.column().equals("id"))
                                .map(ids ->
                                        "SELECT c.%3$s, count(*), count(p.id) FROM %1$s c LEFT JOIN %2$s p ON p.id = c.%3$s GROUP BY 1"
                                                .formatted(ids.table(), ids.of(), ids.column())))
                .toList();
    }
}
