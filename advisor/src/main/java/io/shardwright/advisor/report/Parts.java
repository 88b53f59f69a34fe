package io.shardwright.advisor.report;

import static io.shardwright.advisor.advice.Words.percent;

import com.google.common.base.Ascii;
import io.shardwright.advisor.advice.Finding;
import io.shardwright.advisor.advice.Forecast;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.source.Target;
import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Locale;
import org.jsoup.nodes.Element;

/** The pieces that the report's sections are made of. Each is appended to a parent. */
final class Parts {
    static final int MOST_PATTERNS = 30;

    private static final int MOST_FINDINGS = 40;
    private static final int LONGEST_STATEMENT = 220;

    private Parts() {}

    static String name(TableName name, Target target) {
        return target == Target.MONGODB ? name.name() : name.toString();
    }

    static void lead(Element parent, String text) {
        parent.appendElement("p").addClass("lead").text(text);
    }

    static void code(Element parent, String style, Object text) {
        parent.appendElement("code").addClass(style).text(text.toString());
    }

    /** Sentences, in which backquotes enclose a statement. */
    static void prose(Element parent, String text) {
        String[] pieces = text.split("`", -1);
        if (pieces.length % 2 == 0) {
            parent.appendText(text);
            return;
        }
        for (int index = 0; index < pieces.length; index++) {
            (index % 2 == 0 ? parent : parent.appendElement("code")).appendText(pieces[index]);
        }
    }

    static Element panel(Element parent, String title, String caption) {
        Element panel = parent.appendElement("div").addClass("panel");
        panel.appendElement("h4").text(title);
        if (!caption.isEmpty()) {
            prose(panel.appendElement("p").addClass("caption"), caption);
        }
        return panel;
    }

    /**
     * @param headings one that starts with {@code #} heads a column of numbers
     * @return the table's body
     */
    static Element table(Element parent, String... headings) {
        Element table = parent.appendElement("div").addClass("scroll").appendElement("table");
        Element row = table.appendElement("thead").appendElement("tr");
        for (String heading : headings) {
            Element cell = row.appendElement("th").text(heading.replaceFirst("^#", ""));
            if (heading.startsWith("#")) {
                cell.addClass("number");
            }
        }
        return table.appendElement("tbody");
    }

    /** Its cells are aligned as their headings are. */
    static Element row(Element body, String... cells) {
        Element headings = body.firstElementSibling().child(0);
        Element row = body.appendElement("tr");
        for (int index = 0; index < cells.length; index++) {
            row.appendElement("td")
                    .classNames(headings.child(index).classNames())
                    .text(cells[index]);
        }
        return row;
    }

    static void tag(Element parent, String style, String text) {
        parent.appendElement("span").addClass("tag").addClass(style).text(text);
    }

    static void tag(Element parent, Finding finding) {
        tag(parent, Ascii.toLowerCase(finding.severity().name()), finding.kind().words());
    }

    static void findings(Element parent, List<Finding> findings) {
        Element list = parent.appendElement("ul").addClass("findings");
        for (Finding finding : findings.subList(0, Math.min(MOST_FINDINGS, findings.size()))) {
            Element item = list.appendElement("li");
            tag(item.appendElement("div"), finding);
            Element sentences = item.appendElement("div");
            prose(sentences, finding.message() + " ");
            prose(sentences.appendElement("span").addClass("remedy"), finding.remedy());
        }
        if (findings.size() > MOST_FINDINGS) {
            lead(parent, Words.count(findings.size() - MOST_FINDINGS, "more finding") + " in the output of --json.");
        }
    }

    /** A row that starts with a pattern's text and share. */
    static Element patternRow(Element body, Forecast.PatternRouting pattern) {
        Element row = row(body, "", percent(pattern.share()));
        row.child(0).addClass("statement").appendElement("code").text(Words.excerpt(pattern.text(), LONGEST_STATEMENT));
        if (pattern.assumed()) {
            tag(row.child(0), "note", "assumed");
        }
        return row;
    }

    /** A cell that says in words and colour how many nodes a pattern reaches. */
    static void reach(Element row, Forecast.Reach reach) {
        boolean one = reach.single() >= 0.95;
        boolean all = reach.all() >= 0.95;
        row.appendElement("td")
                .addClass("reach")
                .addClass(one ? "one" : all ? "all" : "several")
                .attr(
                        "title",
                        "one node %s, several %s, all %s"
                                .formatted(percent(reach.single()), percent(reach.several()), percent(reach.all())))
                .text(one ? "1" : all ? "all" : String.format(Locale.ROOT, "%.1f", reach.meanNodes()));
    }

    static void morePatterns(Element parent, List<Forecast.PatternRouting> patterns) {
        if (patterns.size() > MOST_PATTERNS) {
            double share = patterns.stream()
                    .skip(MOST_PATTERNS)
                    .mapToDouble(Forecast.PatternRouting::share)
                    .sum();
            lead(
                    parent,
                    "Not shown: " + Words.count(patterns.size() - MOST_PATTERNS, "lighter pattern") + ", with "
                            + percent(share) + " of the statements.");
        }
    }
}
