package io.shardwright.advisor.workload;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Gathers the statements of all inputs, in memory that does not grow with their number. */
public final class WorkloadBuilder {
    static final int MOST_PATTERNS = 10_000;

    /** A longer transaction is a batch job, and is judged by its start. */
    public static final int MOST_STEPS = 500;

    private static final int MOST_TRANSACTION_KINDS = 2_000;
    private static final int EXAMPLES = 3;
    private static final int LONGEST_EXAMPLE = 160;

    /** Statements that all took at least this long come from a log with a threshold. */
    private static final double SLOW_MILLIS = 5;

    private static final int RUNS_TO_JUDGE_SLOWNESS = 20;

    private final Reservoir.Room room = new Reservoir.Room();
    private final Map<Object, PatternTally> patterns = new LinkedHashMap<>();
    private final Map<Object, TransactionTally> transactions = new LinkedHashMap<>();
    private final Map<Omission, Long> omitted = new EnumMap<>(Omission.class);
    private final SetMultimap<Omission, String> examples = LinkedHashMultimap.create();
    private final List<Workload.Origin> origins = new ArrayList<>();

    // Of the input being read.
    private final Set<String> caveats = new LinkedHashSet<>();
    private long statements;
    private long timedRuns;
    private double leastMillis = Double.MAX_VALUE;

    /** Forms with the same text are one pattern, unless their lists of values differ much in length. */
    public Optional<PatternTally> pattern(PatternTally.Form form) {
        Object key = List.of(
                form.text().toLowerCase(Locale.ROOT).replace(" ", ""),
                form.accesses().stream()
                        .map(access -> List.of(access.table(), access.operation(), access.changedFields()))
                        .toList(),
                Integer.highestOneBit(form.comparisons()));
        return Optional.ofNullable(
                patterns.size() < MOST_PATTERNS
                        ? patterns.computeIfAbsent(key, unused -> new PatternTally(form, room))
                        : patterns.get(key));
    }

    public void logged(Run run) {
        statements++;
        run.pattern().addLogged(run.conditions());
    }

    public void weighted(Run run, double weight) {
        statements++;
        run.pattern().addWeighted(weight, run.conditions());
    }

    /** The time that a logged run took. */
    public void took(Run run, double millis) {
        timedRuns++;
        leastMillis = Math.min(leastMillis, millis);
        run.pattern().addTime(1, millis);
    }

    /** Groups runs that have each been counted already. */
    public void transaction(List<Run> runs, double weight, boolean handWritten) {
        if (runs.size() < 2 || weight == 0) {
            return;
        }
        // By hand, every transaction is its own kind: its placeholders say which values are shared.
        Object key = handWritten
                ? new Object()
                : runs.stream().map(Run::pattern).distinct().toList();
        if (transactions.size() < MOST_TRANSACTION_KINDS || transactions.containsKey(key)) {
            transactions
                    .computeIfAbsent(key, unused -> new TransactionTally(room, handWritten))
                    .add(runs, weight);
        } else {
            caveat("Past " + MOST_TRANSACTION_KINDS + " kinds of transaction, statements were counted singly.");
        }
    }

    /** @param example must not hold what a statement's values could reveal, such as a password */
    public void omit(Omission reason, String example) {
        statements++;
        omitted.merge(reason, 1L, Long::sum);
        if (examples.get(reason).size() < EXAMPLES) {
            examples.put(
                    reason,
                    Ascii.truncate(CharMatcher.whitespace().trimAndCollapseFrom(example, ' '), LONGEST_EXAMPLE, "..."));
        }
    }

    public void caveat(String sentence) {
        caveats.add(sentence);
    }

    /** Ends an input, and gives the number of statements that it had. */
    public long endInput(String name, String format) {
        if (timedRuns >= RUNS_TO_JUDGE_SLOWNESS && leastMillis >= SLOW_MILLIS) {
            caveat(String.format(
                    Locale.ROOT,
                    "Every statement took %.0f ms or more, so the quick ones were probably not logged.",
                    Math.floor(leastMillis)));
        }
        long count = statements;
        origins.add(new Workload.Origin(name, format, count, List.copyOf(caveats)));
        caveats.clear();
        statements = 0;
        timedRuns = 0;
        leastMillis = Double.MAX_VALUE;
        return count;
    }

    public Workload build() {
        List<PatternTally> ranked = patterns.values().stream()
                .filter(tally -> tally.weight() > 0)
                .sorted(Comparator.comparingDouble(PatternTally::weight).reversed())
                .toList();
        List<QueryPattern> finished = new ArrayList<>();
        ranked.forEach(tally -> finished.add(tally.finish(finished.size())));
        return new Workload(
                finished,
                transactions.values().stream()
                        .map(TransactionTally::finish)
                        .sorted(Comparator.comparingDouble(Transaction::weight).reversed())
                        .toList(),
                origins,
                omitted.entrySet().stream()
                        .map(entry -> new Workload.Unread(
                                entry.getKey().reason,
                                entry.getKey().harmless,
                                entry.getValue(),
                                List.copyOf(examples.get(entry.getKey()))))
                        .sorted(Comparator.comparingLong(Workload.Unread::count).reversed())
                        .toList());
    }
}
