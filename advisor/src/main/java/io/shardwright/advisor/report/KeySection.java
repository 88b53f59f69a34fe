package io.shardwright.advisor.report;

import static io.shardwright.advisor.advice.Words.count;
import static io.shardwright.advisor.advice.Words.number;
import static io.shardwright.advisor.advice.Words.percent;
import static io.shardwright.advisor.advice.Words.times;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Candidate;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.KeyProfile;
import io.shardwright.advisor.advice.TableAdvice;
import io.shardwright.advisor.advice.Words;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jsoup.nodes.Element;

/** One table's candidate keys: side by side, and then each with its own evidence. */
final class KeySection {
    private static final int MOST_CURVES = 8;
    private static final int KEYS_UNFOLDED = 4;
    private static final int MOST_LEVEL_HEADINGS = 5;

    private final Advice advice;
    private final TableAdvice table;
    private final List<Candidate> candidates;

    KeySection(Advice advice, TableAdvice table) {
        this.advice = advice;
        this.table = table;
        this.candidates = table.candidates();
    }

    void addTo(Element section, boolean unfolded) {
        Element details = section.appendElement("details").addClass("table").attr("open", unfolded);
        Element summary = details.appendElement("summary");
        summary.appendElement("h3").text(Parts.name(table.name(), advice.target()));
        summary.appendElement("span")
                .text(count(candidates.size(), "key") + "; the best alone is "
                        + candidates.get(0).key());
        boolean sampled = table.loadedRows() < table.rows();
        Parts.lead(
                details,
                (sampled ? "About " : "") + count(table.rows(), "row") + ", taken to have arrived in "
                        + table.arrivalOrder() + "."
                        + (sampled
                                ? " Figures marked ~ are estimated from " + count(table.loadedRows(), "row") + "."
                                : "")
                        + (table.assumedWorkload()
                                ? " No statement of the workload uses it, so its statements are assumed."
                                : ""));
        addRanking(Parts.panel(details, "Ranking on " + advice.nodes() + " nodes", ""));
        String tradeOff = table.tradeOff().orElse("");
        addRouting(Parts.panel(details, "Nodes that each pattern reaches, by key", tradeOff));
        String caption =
                "Speed-up over one server. Keys with equal speed-ups hide one another; click a name to hide its curve.";
        Charts.scaling(
                Parts.panel(details, "Scaling, by key", caption).addClass("wide"),
                candidates.stream()
                        .limit(MOST_CURVES)
                        .map(candidate -> Map.entry(candidate.key().toString(), candidate.forecast()))
                        .toList());
        // Keys that start with the same field look much alike, so the best of each is shown.
        Set<String> firstFields = new HashSet<>();
        for (int index = 0; index < candidates.size(); index++) {
            boolean shown =
                    firstFields.add(candidates.get(index).key().names().get(0)) && firstFields.size() <= KEYS_UNFOLDED;
            addEvidence(details.appendElement("details").addClass("candidate").attr("open", shown), index);
        }
    }

    private void addRanking(Element panel) {
        Element rows = Parts.table(
                panel,
                "#",
                "Key",
                "#Speed-up",
                "#Reach one node",
                "#Distinct values",
                "#Top value",
                "#Monotonic",
                "#Hottest node's inserts",
                "Against it");
        for (int index = 0; index < candidates.size(); index++) {
            Candidate candidate = candidates.get(index);
            List<String> cells = new ArrayList<>(List.of(Integer.toString(index + 1), ""));
            cells.addAll(Words.figures(candidate));
            cells.add("");
            Element row = Parts.row(rows, cells.toArray(String[]::new));
            Parts.code(row.child(1), "key", candidate.key());
            long part = Math.min(100, Math.round(100 * candidate.speedup() / advice.nodes()));
            row.child(2).addClass("meter").attr("style", "--part: " + part + "%");
            addObjections(row.child(8), candidate);
        }
    }

    private static void addObjections(Element parent, Candidate candidate) {
        Set<Finding.Kind> shown = EnumSet.noneOf(Finding.Kind.class);
        for (Finding finding : candidate.findings()) {
            if (finding.severity() != Finding.Severity.NOTE && shown.add(finding.kind())) {
                Parts.tag(parent, finding);
            }
        }
    }

    private void addRouting(Element panel) {
        Element rows = Parts.table(
                panel.addClass(candidates.size() > MOST_LEVEL_HEADINGS ? "upright" : "level"), "Pattern", "#Share");
        Element headings = rows.firstElementSibling().child(0);
        for (Candidate candidate : candidates) {
            Element heading = headings.appendElement("th").addClass("reach").appendElement("div");
            candidate.key().toMap().forEach((field, kind) -> Parts.code(heading, "line", field + ": " + kind));
        }
        List<Forecast.PatternRouting> patterns = candidates.get(0).forecast().patterns();
        for (int index = 0; index < Math.min(Parts.MOST_PATTERNS, patterns.size()); index++) {
            Element row = Parts.patternRow(rows, patterns.get(index));
            for (Candidate candidate : candidates) {
                Parts.reach(row, candidate.forecast().patterns().get(index).reach());
            }
        }

        Parts.morePatterns(panel, patterns);
    }

    private void addEvidence(Element details, int index) {
        Candidate candidate = candidates.get(index);
        KeyProfile profile = candidate.profile();
        Element summary = details.appendElement("summary");
        Parts.code(summary, "key", (index + 1) + ". " + candidate.key());
        summary.appendElement("strong").text(times(candidate.speedup()));
        addObjections(summary, candidate);
        KeyProfile.Count distinct = profile.distinctValues();
        Parts.lead(
                details,
                "%s distinct values%s, which can fill %s evenly. %s of the rows lack a field of it, %s of the statements carry it, and %s of the updates change it."
                        .formatted(
                                number(distinct),
                                distinct.isExact()
                                        ? ""
                                        : " (between " + number(distinct.low()) + " and " + number(distinct.high())
                                                + ")",
                                count(profile.mostNodes(), "node"),
                                percent(profile.missingShare()),
                                percent(candidate.presence()),
                                percent(candidate.keyChangeShare())));
        Element charts = details.appendElement("div").addClass("triple");
        Charts.load(Parts.panel(charts, "Load per node", ""), candidate.forecast());
        if (!candidate.insertHeat().isEmpty()) {
            Charts.insertHeat(Parts.panel(charts, "Inserts per node over time", ""), candidate);
        }
        Element values = Parts.panel(charts, "Commonest values, in rows", "");
        if (profile.mostCommonValues().stream()
                .allMatch(value -> value.frequency().value() <= 1)) {
            values.appendElement("p").addClass("blank").text("No value was seen twice.");
        } else {
            Charts.commonValues(values, profile, advice.nodes());
        }
        Parts.findings(details, candidate.findings());
    }
}
