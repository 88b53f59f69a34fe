package io.shardwright.advisor.output;

import static io.shardwright.advisor.advice.Words.count;
import static io.shardwright.advisor.advice.Words.number;
import static io.shardwright.advisor.advice.Words.percent;
import static io.shardwright.advisor.advice.Words.times;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Iterables;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.CurrentDesign;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Finding.Severity;
import io.shardwright.advisor.advice.KeyProfile;
import io.shardwright.advisor.advice.PlacementComparison;
import io.shardwright.advisor.advice.Proposal;
import io.shardwright.advisor.advice.TableAdvice;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.design.Design;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.layout.LocalFunction;
import io.shardwright.core.schema.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** The advice for a terminal: the recommendation first, then the evidence for the tables that matter most. */
public final class Summary {
    private static final double NO_GAIN = 1.1;
    private static final int MOST_TABLES = 3;
    private static final int MOST_GROUPS = 12;
    private static final int MOST_FINDINGS = 10;
    private static final int MOST_SCRIPT_LINES = 30;
    private static final Set<Integer> CURVE_POINTS = Set.of(2, 4, 8, 16, 64, 256, 1024);
    private static final String SEE_JSON = " more: see --json or --html.";

    private final Advice advice;
    private final Page page = new Page();

    private Summary(Advice advice) {
        this.advice = advice;
    }

    public static String render(Advice advice) {
        Summary summary = new Summary(advice);
        advice.current().ifPresent(summary::currentDesign);
        summary.recommendation();
        summary.alternatives();
        summary.evidence();
        advice.placements().stream().findFirst().ifPresent(summary::placements);
        advice.scripts().forEach(summary::script);
        summary.inputs();
        return summary.page.toString();
    }

    /** The recommendation alone, with its findings. */
    public static String recommendation(Advice advice) {
        Summary summary = new Summary(advice);
        summary.recommendation();
        return summary.page.toString();
    }

    private void currentDesign(CurrentDesign current) {
        page.paragraph("", current.verdict(advice));
        page.line("");
    }

    private void recommendation() {
        Proposal best = advice.recommended();
        if (best.design().groups().isEmpty()) {
            page.line("Recommendation: shard nothing, as no table has a key that can be used.");
            return;
        }
        GroupDesign main = best.design().groups().get(0);
        int others = best.design().groups().size() - 1;
        page.paragraph(
                "",
                "Recommendation: " + reservation() + "shard "
                        + Words.list(main.tables().keySet()) + " by "
                        + Proposal.commonKey(main.tables().values())
                        + (others == 0 ? "." : ", beside " + count(others, "other group") + "."));
        page.line("");
        proposal(best);
        findings("First mend what stands in its way:", best, Set.of(Severity.OBSTACLE));
        findings("Mind:", best, Set.of(Severity.WARNING, Severity.NOTE));
        advice.interim().ifPresent(interim -> {
            page.heading("If you cannot, this is the best design that apply accepts, and the one that --out writes:");
            proposal(interim);
        });
    }

    private String reservation() {
        if (advice.isTiny()) {
            return "this little data needs no sharding. Once it has grown, ";
        }
        return advice.recommended().forecast().speedup() <= NO_GAIN
                ? "no key that was judged makes this workload faster. To spread the data all the same, "
                : "";
    }

    private void proposal(Proposal proposal) {
        Design design = proposal.design();
        List<GroupDesign> groups = design.groups();
        for (GroupDesign group : Iterables.limit(groups, MOST_GROUPS)) {
            var byKey = ImmutableListMultimap.copyOf(group.tables().entrySet()).inverse();
            String placement = advice.target() == Target.POSTGRES
                    ? " (" + group.placement().kind().label() + ")"
                    : "";
            item("Sharded", Words.list(byKey.keySet(), key -> Words.list(byKey.get(key)) + " " + key) + placement);
        }
        if (groups.size() > MOST_GROUPS) {
            item("", "and " + (groups.size() - MOST_GROUPS) + SEE_JSON);
        }
        item("Reference", Words.list(design.reference()));
        List<TableName> unsharded = new ArrayList<>();
        advice.tables().forEach(table -> unsharded.add(table.name()));
        unsharded.removeAll(Set.copyOf(design.placedTables()));
        item("Unsharded", Words.list(unsharded));
        item(
                "Global index",
                Words.list(
                        design.indexes(),
                        index -> index.table() + " (" + Words.list(index.columns()) + ")"
                                + (index.unique() ? " unique" : "")));
        item("Local functions", Words.list(design.functions(), LocalFunction::name));
        String unindexed = " (" + times(proposal.speedupWithoutIndexes()) + " without global indexes)";
        item(
                "Speed-up",
                "%s on %s nodes%s; %s of the %sstatements reach one node"
                        .formatted(
                                times(proposal.forecast().speedup()),
                                advice.nodes(),
                                design.indexes().isEmpty() ? "" : unindexed,
                                percent(proposal.forecast().reach().single()),
                                advice.workload().patterns().isEmpty() ? "assumed " : ""));
        item(
                "Scaling",
                proposal.forecast().curve().stream()
                        .filter(point -> CURVE_POINTS.contains(point.nodes()))
                        .map(point -> times(point.speedup()) + " on " + number(point.nodes()))
                        .collect(joining(", ")));
    }

    private void item(String label, String value) {
        if (!value.isEmpty()) {
            page.paragraph(String.format(Locale.ROOT, "  %-17s", label), value);
        }
    }

    private void findings(String heading, Proposal proposal, Set<Severity> severities) {
        List<Finding> findings = proposal.findings().stream()
                .filter(finding -> severities.contains(finding.severity()))
                .toList();
        if (!findings.isEmpty()) {
            page.heading(heading);
            findings.stream()
                    .limit(MOST_FINDINGS)
                    .forEach(finding -> page.paragraph("  - ", finding.message() + " " + finding.remedy()));
        }
        if (findings.size() > MOST_FINDINGS) {
            page.line("  - and " + (findings.size() - MOST_FINDINGS) + SEE_JSON);
        }
    }

    private void alternatives() {
        if (advice.alternatives().isEmpty() || advice.tables().size() == 1) {
            return;
        }
        page.heading("Other designs:");
        for (Proposal other : advice.alternatives()) {
            String needs = other.addedColumns().isEmpty()
                    ? Words.list(other.obstacleKinds(), "a changed "::concat)
                    : "the key as a new column in " + Words.list(other.addedColumns(), Proposal.AddedColumn::table);
            page.paragraph(
                    String.format(Locale.ROOT, "  %6s  ", times(other.forecast().speedup())),
                    other.title() + (needs.isEmpty() ? "" : "; needs " + needs));
        }
    }

    private void evidence() {
        List<TableAdvice> judged = advice.judgedTables();
        List<TableAdvice> sharded = judged.stream()
                .filter(table -> table.role() == TableAdvice.Role.SHARDED)
                .toList();
        List<TableAdvice> shown = (sharded.isEmpty() ? judged : sharded)
                .stream().limit(MOST_TABLES).toList();
        shown.forEach(this::table);
        if (judged.size() > shown.size()) {
            page.heading("Keys were judged for " + count(judged.size() - shown.size(), "more table")
                    + ": see --json or --html.");
        }
    }

    private void table(TableAdvice table) {
        page.heading("Keys for %s, judged alone%s (%s%s, taken to have arrived in %s):"
                .formatted(
                        table.name(),
                        table.assumedWorkload() ? " on assumed statements" : "",
                        table.loadedRows() < table.rows() ? "about " : "",
                        count(table.rows(), "row"),
                        table.arrivalOrder()));
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of(
                "key", "speed-up", "one node", "distinct", "top value", "monotonic", "hot inserts", "against it"));
        table.candidates().forEach(candidate -> rows.add(row(candidate)));
        page.table("lrrrrrrl", rows);
        for (Candidate candidate : table.candidates()) {
            KeyProfile.Count distinct = candidate.profile().distinctValues();
            if (!distinct.isExact()) {
                page.paragraph(
                        "  ",
                        "Estimates are from " + count(table.loadedRows(), "row") + "; the distinct values of "
                                + candidate.key() + " lie between " + number(distinct.low()) + " and "
                                + number(distinct.high()) + ".");
                break;
            }
        }
        table.tradeOff().ifPresent(text -> page.paragraph("  Trade-off: ", text));
    }

    private static List<String> row(Candidate candidate) {
        List<String> row = new ArrayList<>(List.of(candidate.key().toString()));
        row.addAll(Words.figures(candidate));
        row.add(candidate.findings().stream()
                .filter(finding -> finding.severity() != Severity.NOTE)
                .map(finding -> finding.kind().words())
                .distinct()
                .collect(joining(", ")));
        return row;
    }

    private void placements(PlacementComparison comparison) {
        page.heading("Placements for " + comparison.table() + ":");
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("placement", "fullest node / mean", "rows moved by adding node " + (advice.nodes() + 1), ""));
        for (PlacementComparison.Entry entry : comparison.entries()) {
            rows.add(List.of(
                    entry.placement(),
                    String.format(Locale.ROOT, "%.2f", entry.imbalance()),
                    percent(entry.movedShare()),
                    entry.chosen() && advice.target() == Target.POSTGRES ? "chosen" : ""));
        }
        page.table("lrrl", rows);
    }

    private void script(Advice.Script script) {
        page.heading("On " + script.system() + ":");
        script.lines().stream().limit(MOST_SCRIPT_LINES).forEach(line -> page.line("  " + line));
        if (script.lines().size() > MOST_SCRIPT_LINES) {
            page.line("  ... and " + (script.lines().size() - MOST_SCRIPT_LINES) + SEE_JSON);
        }
    }

    private void inputs() {
        page.heading("Read:");
        page.paragraph("  - ", advice.source() + ": " + count(advice.tables().size(), "table") + ".");
        advice.workload()
                .origins()
                .forEach(origin -> page.paragraph(
                        "  - ",
                        origin.name() + " (" + origin.format() + "): " + count(origin.statements(), "statement")
                                + "."));
        advice.notes().forEach(note -> page.paragraph("  - ", note));
    }
}
