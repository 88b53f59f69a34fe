package io.shardwright.app.rehearsal;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a rehearsal found. Its shape is the JSON of {@code rehearse}. Shares run from 0 to 1.
 *
 * @param runs how many statements were replayed
 * @param largestGap between any predicted and observed share of rows, of load, or of statements on one node
 * @param helpedShare the statements for which a node also drew a sequence's value or put rows together
 * @param patterns heaviest first
 * @param refused by the router, with 0A000
 * @param failed for any other reason, mostly through the values that were made up for them
 */
public record RehearsalReport(
        List<Node> nodes,
        Figure singleNodeShare,
        double largestGap,
        double helpedShare,
        long runs,
        List<Pattern> patterns,
        List<Problem> refused,
        List<Problem> failed,
        List<String> notes) {
    public record Figure(double predicted, double observed) {
        public Figure {
            predicted = Math.round(predicted * 1e4) / 1e4;
            observed = Math.round(observed * 1e4) / 1e4;
        }

        public double gap() {
            return Math.abs(predicted - observed);
        }
    }

    /** @param load its share of the visits that statements pay to nodes for their rows */
    public record Node(String name, Figure rows, Figure load) {}

    public record Pattern(String text, double share, Figure singleNodeShare) {}

    /** @param runs how many of the statement's runs ended so, of {@code tried} */
    public record Problem(
            String text,
            String state,
            String message,
            @Nullable String hint,
            long runs,
            long tried) {}
}
