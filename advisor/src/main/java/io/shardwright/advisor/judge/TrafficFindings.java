package io.shardwright.advisor.judge;

import static io.shardwright.advisor.advice.Finding.Severity.NOTE;
import static io.shardwright.advisor.advice.Finding.Severity.WARNING;
import static io.shardwright.advisor.advice.Words.percent;

import io.shardwright.advisor.advice.Candidate.HotKey;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Finding.Kind;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.Forecast.PatternRouting;
import io.shardwright.advisor.advice.Words;
import java.util.List;
import java.util.Optional;

/** Puts into words what a workload says against a key or a design. */
public final class TrafficFindings {
    /** From this share of the statements on, a finding is a warning. */
    private static final double NOTABLE = 0.05;

    private static final int EXCERPT = 90;

    private TrafficFindings() {}

    /** Assumed statements give no finding. */
    public static Optional<Finding> scatter(List<PatternRouting> patterns, String remedy) {
        List<PatternRouting> scattered = patterns.stream()
                .filter(pattern -> !pattern.assumed() && pattern.reach().all() > 0.5)
                .toList();
        if (scattered.isEmpty()) {
            return Optional.empty();
        }
        double share = scattered.stream()
                .mapToDouble(pattern -> pattern.share() * pattern.reach().all())
                .sum();
        return Optional.of(new Finding(
                Kind.SCATTER,
                share >= NOTABLE ? WARNING : NOTE,
                "%s of the statements ask every node (%s)."
                        .formatted(
                                percent(share),
                                example(scattered.size(), scattered.get(0).text())),
                remedy));
    }

    public static Optional<Finding> spanning(Forecast forecast) {
        double share = forecast.spanningTransactionShare();
        return share < 0.005
                ? Optional.empty()
                : Optional.of(new Finding(
                        Kind.SPANNING_TRANSACTIONS,
                        share >= 4 * NOTABLE ? WARNING : NOTE,
                        percent(share)
                                + " of the transactions span nodes; those that write on several commit in two phases.",
                        "Give all statements of a transaction the same value of the key where you can."));
    }

    static Optional<Finding> mutable(double keyChangeShare) {
        return keyChangeShare == 0
                ? Optional.empty()
                : Optional.of(new Finding(
                        Kind.MUTABLE,
                        keyChangeShare >= 0.01 ? WARNING : NOTE,
                        "Mutable: %s of the updates set the key, and a row whose key changes moves to another node."
                                .formatted(percent(keyChangeShare)),
                        "Choose a field that never changes, or leave it out of updates that do not change it."));
    }

    /** @param oneRow whether the key's first field is unique, so that a hot key is a single row */
    static Optional<Finding> hotKey(List<HotKey> hotKeys, boolean oneRow) {
        return hotKeys.stream().findFirst().map(hot -> {
            double share = hot.readShare() + hot.writeShare();
            String remedy;
            if (hot.readShare() >= hot.writeShare()) {
                remedy = "Most are reads: put a cache in front of it.";
            } else if (oneRow) {
                remedy =
                        "Most are writes to one row, which salting cannot spread: batch them, or give it a node of its own.";
            } else {
                remedy = "Most are writes: salt that key, or give that tenant a node of its own.";
            }
            return new Finding(
                    Kind.HOT_KEY,
                    share >= NOTABLE ? WARNING : NOTE,
                    "Hot key: %s draws %s of the statements, and no placement spreads one key.%s"
                            .formatted(
                                    hot.value(),
                                    percent(share),
                                    hotKeys.size() > 1 ? " " + hotKeys.size() + " keys are hot in all." : ""),
                    remedy);
        });
    }

    /** Stands for some patterns by the heaviest of them. */
    public static String example(int patterns, String heaviest) {
        return (patterns == 1 ? "" : Words.count(patterns, "pattern") + ", led by ") + "`" + excerpt(heaviest) + "`";
    }

    static String excerpt(String statement) {
        return Words.excerpt(statement, EXCERPT);
    }
}
