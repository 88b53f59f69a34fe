package io.shardwright.app.command.index;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.cluster.index.IndexStatus;
import java.util.List;
import java.util.Locale;

/** Global indexes for people. */
public final class IndexText {
    private IndexText() {}

    public static String table(List<IndexStatus> indexes) {
        TextTable table = new TextTable(4);
        table.add("INDEX", "ON", "KIND", "STATE", "ENTRIES", "BACKLOG", "LAG");
        for (IndexStatus index : indexes) {
            boolean async = index.mode().equals("async");
            table.add(
                    index.name(),
                    index.table() + " (" + String.join(", ", index.columns()) + ")",
                    (index.unique() ? "unique" : index.mode()) + (index.ranged() ? ", ranged" : ", hashed"),
                    index.ready() ? "ready" : "building",
                    Words.number(index.entries().values().stream()
                            .mapToLong(Long::longValue)
                            .sum()),
                    async ? Words.number(index.backlog()) : "",
                    async ? String.format(Locale.ROOT, "%.1f s", index.lagSeconds()) : "");
        }
        return table.toString();
    }
}
