package io.shardwright.app.command.common;

import io.shardwright.advisor.advice.Words;
import io.shardwright.app.report.PlanReport;
import io.shardwright.cluster.rebalance.AutomaticSettings;
import io.shardwright.cluster.rebalance.Forecast;
import io.shardwright.cluster.rebalance.Plan;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Plans as people read them. */
public final class PlanText {
    private static final int MOST_LINES = 20;

    private PlanText() {}

    public static String whole(Plan plan) {
        Forecast forecast = plan.forecast();
        TextTable costs = new TextTable(2);
        costs.add("To move", bytes(forecast.bytes()) + " in " + Words.count(forecast.rows(), "row"));
        costs.add(
                "Expected time",
                duration(plan.expectedSeconds()) + (plan.rate() == 0 ? "" : ", at up to " + rate(plan.rate())));
        costs.add("Longest pause", Words.number(forecast.longestPauseMillis()) + " ms");
        return (summary(plan) + "\n\n" + costs + "\n\n" + groups(forecast)).strip();
    }

    static String summary(Plan plan) {
        return "Plan %d (%s) is %s%s%s"
                .formatted(
                        plan.id(),
                        plan.purpose(),
                        plan.status(),
                        plan.started() ? ", with " + Words.count(plan.rowsMoved(), "row") + " moved" : "",
                        plan.note().map(note -> ": " + note).orElse("."));
    }

    static String groups(Forecast forecast) {
        List<String> lines = new ArrayList<>();
        for (Forecast.GroupChange group : forecast.groups()) {
            lines.add(String.format(
                    Locale.ROOT,
                    "Group %s: %s, %s, %s. Skew by %s: %.2f before, %.2f after.",
                    group.name(),
                    Words.count(group.splits(), "split"),
                    Words.count(group.merges(), "merge"),
                    Words.count(group.moves().size(), "move"),
                    group.by(),
                    group.skewBefore(),
                    group.skewAfter()));
            lines.addAll(limited(flows(group.moves())));
            lines.addAll(limited(group.jumboKeys().stream().map(PlanText::jumbo).toList()));
        }
        Optional.ofNullable(forecast.handover()).map(PlanText::handover).ifPresent(lines::add);
        forecast.notes().forEach(note -> lines.add("Note: " + note));
        return String.join("\n", lines);
    }

    private static String handover(Forecast.Handover handover) {
        return """
                The home role passes to %s, with %s of unsharded tables.
                  Statements that need the home node wait for about %s ms.
                  %s""".formatted(
                        handover.to(),
                        bytes(handover.bytes()),
                        Words.number(handover.pauseMillis()),
                        handover.endsSessions()
                                ? "Every client must connect again, as your types have other OIDs there."
                                : "Clients with temporary tables, advisory locks, held cursors or LISTEN must connect again.");
    }

    public static String list(List<Plan> plans) {
        TextTable table = new TextTable(4);
        table.add("PLAN", "STATE", "CREATED", "PURPOSE", "ROWS MOVED", "OF ABOUT");
        for (Plan plan : plans) {
            table.add(
                    Long.toString(plan.id()),
                    plan.status(),
                    PlanReport.created(plan),
                    plan.purpose() + (plan.automatic() ? " (automatic)" : ""),
                    Words.number(plan.rowsMoved()),
                    Words.number(plan.forecast().rows()));
        }
        return plans.isEmpty() ? "There are no plans." : table.toString();
    }

    public static String automatic(AutomaticSettings settings) {
        return "Automatic mode is on: by %s, %s UTC, at up to %s."
                .formatted(settings.by(), settings.window(), rate(settings.rate()));
    }

    public static String bytes(long bytes) {
        int unit = Math.min(4, (63 - Long.numberOfLeadingZeros(bytes | 1)) / 10);
        return unit == 0
                ? bytes + " B"
                : String.format(Locale.ROOT, "%.1f %cB", (double) bytes / (1L << (10 * unit)), " kMGT".charAt(unit));
    }

    private static List<String> flows(List<Forecast.Move> moves) {
        Map<String, List<Forecast.Move>> flows = new LinkedHashMap<>();
        moves.forEach(move -> flows.computeIfAbsent(move.from() + " -> " + move.to(), name -> new ArrayList<>())
                .add(move));
        return flows.entrySet().stream()
                .map(flow -> "  %s: %s, %s"
                        .formatted(
                                flow.getKey(),
                                Words.count(flow.getValue().size(), "shard"),
                                bytes(flow.getValue().stream()
                                        .mapToLong(Forecast.Move::bytes)
                                        .sum())))
                .toList();
    }

    private static String jumbo(Forecast.JumboKey key) {
        return "  Jumbo key %s in shard %d cannot be split: %s, %s%s"
                .formatted(
                        key.token(),
                        key.shard(),
                        Words.count(key.rows(), "row"),
                        bytes(key.bytes()),
                        key.load() < 1 ? "" : ", " + Words.count(Math.round(key.load()), "statement") + " a second");
    }

    private static List<String> limited(List<String> lines) {
        List<String> shown = new ArrayList<>(lines.subList(0, Math.min(MOST_LINES, lines.size())));
        if (lines.size() > MOST_LINES) {
            shown.add("  and " + Words.number((long) lines.size() - MOST_LINES) + " more, which --json lists");
        }
        return shown;
    }

    private static String rate(long rows) {
        return Words.count(rows, "row") + " a second";
    }

    private static String duration(long seconds) {
        if (seconds < 120) {
            return seconds + " s";
        }
        return seconds < 7_200 ? seconds / 60 + " min" : seconds / 3_600 + " h " + seconds % 3_600 / 60 + " min";
    }
}
