package io.shardwright.advisor.report;

import static io.shardwright.advisor.advice.Words.number;
import static io.shardwright.advisor.advice.Words.percent;
import static io.shardwright.advisor.advice.Words.times;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.PlacementComparison;
import io.shardwright.advisor.advice.Proposal;
import io.shardwright.advisor.advice.TableAdvice;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.design.IndexDesign;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jsoup.nodes.Element;

/** The parts of the report that concern the design as a whole. */
record DesignSection(Advice advice, Proposal best) {
    private static final int MOST_COMPARISONS = 3;
    private static final int MOST_TABLES_UNFOLDED = 30;

    void addRecommendation(Element section) {
        Forecast forecast = best.forecast();
        advice.current().ifPresent(current -> section.appendElement("p").text(current.verdict(advice)));
        addFigures(section.appendElement("div").addClass("figures"), forecast);
        if (!best.findings().isEmpty()) {
            String title = best.isReady() ? "Mind" : "Obstacles to mend first, and what else to mind";
            Parts.findings(Parts.panel(section, title, ""), best.findings());
        }
        addTables(section);
        List<Proposal> proposals = new ArrayList<>(List.of(best));
        if (advice.tables().size() > 1) {
            advice.interim().ifPresent(proposals::add);
            advice.alternatives().stream()
                    .filter(other -> !proposals.contains(other))
                    .forEach(proposals::add);
        }
        Element pair = section.appendElement("div").addClass("pair");
        String loadCaption = "Each node's share of the sharded rows, and of the work of reads and writes.";
        Charts.load(Parts.panel(pair, "Load per node", loadCaption), forecast);
        Charts.scaling(
                Parts.panel(
                        pair,
                        "Scaling",
                        "Speed-up over one server. Where a curve flattens, more nodes no longer help."),
                proposals.stream()
                        .filter(proposal -> proposal.forecast().curve().size() > 1)
                        .map(proposal -> Map.entry(proposal.title(), proposal.forecast()))
                        .toList());
        if (proposals.size() > 1) {
            addAlternatives(section, proposals);
        }
        if (!forecast.patterns().isEmpty()) {
            String caption = best.design().indexes().isEmpty() ? "" : "With the global indexes in use.";
            Element panel = Parts.panel(section, "Where each statement goes", caption);
            Element rows = Parts.table(panel, "Pattern", "#Share", "Nodes reached");
            rows.firstElementSibling().child(0).child(2).addClass("reach");
            forecast.patterns().stream()
                    .limit(Parts.MOST_PATTERNS)
                    .forEach(pattern -> Parts.reach(Parts.patternRow(rows, pattern), pattern.reach()));
            Parts.morePatterns(panel, forecast.patterns());
        }
    }

    private void addFigures(Element figures, Forecast forecast) {
        figure(
                figures,
                times(forecast.speedup()),
                "predicted speed-up on " + advice.nodes() + " nodes",
                best.design().indexes().isEmpty()
                        ? "the ideal is " + times(advice.nodes())
                        : times(best.speedupWithoutIndexes()) + " without global indexes");
        figure(
                figures,
                percent(forecast.reach().single()),
                "of " + (advice.workload().patterns().isEmpty() ? "assumed " : "") + "statements reach one node",
                percent(forecast.reach().all()) + " reach all");
        figure(
                figures,
                percent(forecast.nodes().stream()
                        .mapToDouble(Forecast.NodeLoad::load)
                        .max()
                        .orElse(1)),
                "of the work is on the busiest node",
                "an even share is " + percent(1.0 / advice.nodes()));
        if (!advice.workload().transactions().isEmpty()) {
            figure(
                    figures,
                    percent(forecast.spanningTransactionShare()),
                    "of transactions span nodes",
                    "among those of several statements");
        }
    }

    private static void figure(Element figures, String value, String meaning, String context) {
        Element figure = figures.appendElement("div");
        figure.appendElement("strong").text(value);
        figure.appendElement("span").text(meaning);
        figure.appendElement("small").text(context);
    }

    private void addTables(Element section) {
        Element panel = Parts.panel(section, "The design", "");
        Element rows = tableOfTables(panel);
        List<TableAdvice> tables = advice.tables().stream()
                .sorted(Comparator.comparing(TableAdvice::role))
                .toList();
        for (int index = 0; index < tables.size(); index++) {
            if (index == MOST_TABLES_UNFOLDED) {
                Element folded = panel.appendElement("details");
                folded.appendElement("summary").text(Words.count(tables.size() - index, "more table"));
                rows = tableOfTables(folded);
            }
            addTable(rows, tables.get(index));
        }
    }

    private Element tableOfTables(Element parent) {
        return Parts.table(
                parent, advice.target() == Target.MONGODB ? "Collection" : "Table", "#Rows", "Role", "Key", "Why");
    }

    private void addTable(Element rows, TableAdvice table) {
        String size = (table.loadedRows() < table.rows() ? "~" : "") + number(table.rows());
        Element row = Parts.row(rows, Parts.name(table.name(), advice.target()), size, "", "", table.reason());
        String role = table.role() == TableAdvice.Role.HOME
                ? "unsharded"
                : Ascii.toLowerCase(table.role().name());
        Parts.tag(row.child(2), role, role);
        Element keyCell = row.child(3);
        best.design().groups().stream()
                .filter(group -> group.tables().containsKey(table.name()))
                .forEach(group ->
                        Parts.code(keyCell, "key", String.valueOf(group.tables().get(table.name()))));
        best.addedColumns().stream()
                .filter(added -> added.table().equals(table.name()))
                .forEach(added ->
                        keyCell.appendElement("small").text("add " + added.column() + " from " + added.parent()));
        for (IndexDesign index : best.design().indexes()) {
            if (index.table().equals(table.name())) {
                keyCell.appendElement("small")
                        .text((index.unique() ? "unique " : "") + "global index on " + Words.list(index.columns()));
            }
        }
    }

    private void addAlternatives(Element section, List<Proposal> proposals) {
        Element panel = Parts.panel(section, "Designs compared", "");
        Element rows = Parts.table(panel, "Design", "#Speed-up", "#One node", "#Sharded tables", "Standing");
        for (Proposal proposal : proposals) {
            String speedup = times(proposal.forecast().speedup());
            String single = percent(proposal.forecast().reach().single());
            int sharded = proposal.design().groups().stream()
                    .mapToInt(group -> group.tables().size())
                    .sum();
            Element standing = Parts.row(rows, proposal.title(), speedup, single, number(sharded), "")
                    .child(4);
            if (proposal.equals(best)) {
                Parts.tag(standing, "sharded", "recommended");
            } else if (advice.interim().filter(proposal::equals).isPresent()) {
                Parts.tag(standing, "reference", "can be applied today");
            }
            proposal.obstacleKinds().forEach(kind -> Parts.tag(standing, "obstacle", kind));
        }
    }

    void addPlacements(Element section) {
        Parts.lead(
                section,
                "A placement draws the map from keys to nodes. A good one fills nodes evenly, and moves few rows when a node is added."
                        + (advice.target() == Target.MONGODB
                                ? " MongoDB itself always places by ranges of the key or its hash."
                                : ""));
        for (PlacementComparison comparison : Iterables.limit(advice.placements(), MOST_COMPARISONS)) {
            Element pair = section.appendElement("div").addClass("pair");
            Element panel =
                    Parts.panel(pair, "Tried on the rows of " + Parts.name(comparison.table(), advice.target()), "");
            Element rows = Parts.table(panel, "Placement", "#Fullest node / mean", "#Rows moved");
            for (PlacementComparison.Entry entry : comparison.entries()) {
                String imbalance = String.format(Locale.ROOT, "%.2f", entry.imbalance());
                Element row = Parts.row(rows, entry.placement() + " ", imbalance, percent(entry.movedShare()));
                if (entry.chosen() && advice.target() == Target.POSTGRES) {
                    Parts.tag(row.child(0), "sharded", "chosen");
                }
            }
            Element moved = Parts.panel(pair, "Rows moved by adding node " + (advice.nodes() + 1), "");
            Charts.placements(moved, comparison.entries(), advice.nodes());
        }
    }
}
