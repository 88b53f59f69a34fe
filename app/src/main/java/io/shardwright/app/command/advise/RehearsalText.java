package io.shardwright.app.command.advise;

import com.google.common.base.CharMatcher;
import io.shardwright.advisor.advice.Words;
import io.shardwright.app.command.common.TextTable;
import io.shardwright.app.rehearsal.RehearsalReport;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;

/** A rehearsal's result for a terminal. */
final class RehearsalText {
    private static final double AGREEMENT = 0.05;
    private static final int MOST_LISTED = 10;
    private static final int LONGEST_STATEMENT = 200;

    private RehearsalText() {}

    static String of(RehearsalReport report) {
        StringJoiner text = new StringJoiner("\n");
        TextTable table = new TextTable(1);
        table.add("", "predicted", "observed");
        report.nodes().forEach(node -> add(table, "Rows on " + node.name(), node.rows()));
        report.nodes().forEach(node -> add(table, "Load on " + node.name(), node.load()));
        add(table, "Statements on one node", report.singleNodeShare());
        text.add(table + "\n");
        text.add(String.format(
                Locale.ROOT,
                "%s replayed. Prediction and observation %s: the largest gap is %.1f points.",
                Words.count(report.runs(), "statement"),
                report.largestGap() <= AGREEMENT ? "agree" : "differ",
                100 * report.largestGap()));
        if (report.helpedShare() > 0) {
            text.add("For " + percent(report.helpedShare())
                    + " of them, the home node also drew a sequence's value or put rows together.");
        }
        List<RehearsalReport.Pattern> surprises = report.patterns().stream()
                .filter(pattern -> pattern.singleNodeShare().gap() > 2 * AGREEMENT)
                .limit(MOST_LISTED)
                .toList();
        if (!surprises.isEmpty()) {
            text.add("\nRouted otherwise than predicted:");
            surprises.forEach(pattern -> text.add("  " + line(pattern.text())
                    + "\n    On one node: predicted %s, observed %s."
                            .formatted(
                                    percent(pattern.singleNodeShare().predicted()),
                                    percent(pattern.singleNodeShare().observed()))));
        }
        text.add(
                report.refused().isEmpty()
                        ? "\nNo statement was refused."
                        : "\nThe router would refuse "
                                + Words.count(report.refused().size(), "statement") + ":");
        report.refused().forEach(problem -> text.add(describe(problem)));
        if (!report.failed().isEmpty()) {
            text.add(
                    "\nThese failed for another reason, such as a made-up value, so a refusal of them could go unseen:");
            report.failed().forEach(problem -> text.add(describe(problem)));
        }
        report.notes().forEach(note -> text.add("\nNote: " + note));
        return text.toString();
    }

    private static void add(TextTable table, String label, RehearsalReport.Figure figure) {
        table.add(label, percent(figure.predicted()), percent(figure.observed()));
    }

    private static String describe(RehearsalReport.Problem problem) {
        return "  %s\n    %d of %s: %s%s"
                .formatted(
                        line(problem.text()),
                        problem.runs(),
                        Words.count(problem.tried(), "run"),
                        printable(problem.message()),
                        problem.hint() == null ? "" : "\n    " + printable(problem.hint()));
    }

    private static String line(String statement) {
        return Words.excerpt(printable(statement), LONGEST_STATEMENT);
    }

    private static String printable(String text) {
        return CharMatcher.javaIsoControl().replaceFrom(text, ' ');
    }

    private static String percent(double share) {
        return String.format(Locale.ROOT, "%.1f%%", 100 * share);
    }
}
