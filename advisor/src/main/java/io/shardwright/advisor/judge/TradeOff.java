package io.shardwright.advisor.judge;

import static io.shardwright.advisor.advice.Words.percent;

import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Forecast.PatternRouting;
import io.shardwright.advisor.advice.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Says what the best key gives up, and what the keys that would serve those patterns cost. */
public final class TradeOff {
    private static final double WORTH_TELLING = 0.05;
    private static final int MOST_RIVALS = 3;

    private TradeOff() {}

    /** @param candidates best first */
    public static Optional<String> among(List<Candidate> candidates) {
        if (candidates.isEmpty()) {
            return Optional.empty();
        }
        Candidate best = candidates.get(0);
        List<PatternRouting> patterns = best.forecast().patterns();
        List<String> rivals = new ArrayList<>();
        for (int index = 0; index < patterns.size() && rivals.size() < MOST_RIVALS; index++) {
            PatternRouting pattern = patterns.get(index);
            int position = index;
            if (!pattern.assumed() && pattern.share() >= WORTH_TELLING && !serves(best, position)) {
                candidates.stream()
                        .filter(rival -> serves(rival, position))
                        .findFirst()
                        .ifPresent(rival -> rivals.add("`%s` (%s) needs %s, which gives %s"
                                .formatted(
                                        TrafficFindings.excerpt(pattern.text()),
                                        percent(pattern.share()),
                                        rival.key(),
                                        Words.times(rival.speedup()))));
            }
        }
        return rivals.isEmpty()
                ? Optional.empty()
                : Optional.of("%s gives %s, and keeps %s of the statements to one node. It does not serve all: %s."
                        .formatted(
                                best.key(),
                                Words.times(best.speedup()),
                                percent(best.forecast().reach().single()),
                                String.join("; ", rivals)));
    }

    private static boolean serves(Candidate candidate, int pattern) {
        return candidate.forecast().patterns().get(pattern).reach().all() < 0.5
                && candidate.findings().stream().noneMatch(finding -> finding.kind() == Finding.Kind.UNUSABLE_FIELD);
    }
}
