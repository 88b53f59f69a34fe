package io.shardwright.app.report;

import static java.util.stream.Collectors.joining;

import io.shardwright.cluster.hotkey.HotKey;
import io.shardwright.cluster.load.KeyLoad;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.sql.route.Scatter;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Remedies in words, with the command for each. */
final class RemedyText {
    private RemedyText() {}

    static String of(@Nullable Scatter scatter) {
        if (scatter == null) {
            return "EXPLAIN (SHARDS) says why it needs several nodes.";
        }
        String table = scatter.table();
        String column = scatter.column();
        String addKey = "Add " + scatter.key() + ", the key of " + table + ", to its conditions";
        return switch (scatter.cause()) {
            case JOIN ->
                "It joins %s by %s. Join by its key %s too or, if it is small, make it a reference table."
                        .formatted(table, column, scatter.key());
            case OTHER_COLUMN ->
                "%s or, if few rows share one %s, index that: shardwright index create %s %s %s"
                        .formatted(
                                addKey,
                                column,
                                word((table + "_by_" + column).replaceAll("\\W", "_")),
                                word(table),
                                word(column));
            case NO_KEY -> addKey + ". A report over all keys has to ask every node.";
            case INDEXED -> "The global index on " + column + " finds rows on several nodes. " + addKey + ".";
            case SEVERAL_KEYS ->
                "It names several values of " + scatter.key() + ". A statement for each needs one node.";
        };
    }

    static String of(HotKey hot) {
        KeyLoad load = hot.load();
        boolean written = load.writes() >= load.reads();
        String oneRow = written && hot.oneRow() ? "Its writes go to one row, and one hot row cannot be salted. " : "";
        if (hot.remedies().isEmpty()) {
            return load.onNodes() < load.statements() / 2
                    ? "The cache answers most of its statements."
                    : oneRow + "No further remedy applies.";
        }
        String group = " --group " + word(hot.group().name());
        return switch (hot.remedies().get(0)) {
            case CACHE ->
                "Cache its reads: shardwright hot cache "
                        + hot.uncached().stream()
                                .map(table -> word(table.toString()))
                                .collect(joining(" "));
            case SALT -> {
                if (!hot.isWholeKey()) {
                    yield "Spread its writes: shardwright tenant spread" + group + values(hot, 1);
                }
                yield (hot.group().saltFields().isEmpty()
                                ? "Name salt columns for its group in the design, apply that, and salt it: "
                                : "Salt it to spread its writes: ")
                        + "shardwright hot salt" + group
                        + values(hot, load.key().size());
            }
            case ISOLATE ->
                oneRow + "Give it a node of its own: shardwright tenant isolate --node any" + group + values(hot, 1);
        };
    }

    /** The key's first values as arguments of a command. */
    private static String values(HotKey hot, int count) {
        Group group = hot.group();
        List<KeyValue> key = hot.load().key();
        List<String> texts = IntStream.range(0, count)
                .mapToObj(field -> key.get(field).equals(KeyValue.NULL)
                        ? "NULL"
                        : group.fields().get(field).type().format(key.get(field)))
                .toList();
        return (texts.stream().anyMatch(text -> text.startsWith("-")) ? " -- " : " ")
                + texts.stream().map(RemedyText::word).collect(joining(" "));
    }

    /** One word of a shell's command line, whatever the text. */
    private static String word(String text) {
        return text.matches("[\\w.:@/-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
    }
}
