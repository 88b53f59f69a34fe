package io.shardwright.app.command.hot;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.app.report.HotReport.Cached;
import io.shardwright.cluster.hotkey.AdaptiveSettings;
import java.io.PrintWriter;
import java.util.List;
import java.util.Objects;

/** Cached tables and adaptive mode, as people read them. */
final class HotText {
    private HotText() {}

    static String table(List<Cached> cached) {
        TextTable table = new TextTable(2);
        table.add("CACHED TABLE", "KEPT IN", "STALE BY AT MOST");
        for (Cached entry : cached) {
            table.add(
                    entry.table() + (entry.adaptive() ? " (adaptive)" : ""),
                    Objects.requireNonNullElse(entry.redis(), "each router"),
                    entry.stalenessSeconds() + " s");
        }
        return table.toString();
    }

    static String adaptive(AdaptiveSettings settings) {
        return "Adaptive mode is on: %s from %s a second, until a key has had under half of that for %d s."
                .formatted(
                        String.join(", ", settings.remedies()),
                        Words.count(settings.above(), "statement"),
                        settings.cool());
    }

    static void warn(List<String> warnings, PrintWriter err) {
        warnings.forEach(warning -> err.println("warning: " + warning));
    }
}
