package io.shardwright.advisor.report;

import static io.shardwright.advisor.advice.Words.count;
import static io.shardwright.advisor.advice.Words.number;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.TableAdvice;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.source.Target;
import io.shardwright.advisor.workload.Workload;
import io.shardwright.core.design.DesignFile;
import io.shardwright.core.design.GroupDesign;
import io.shardwright.core.text.Resource;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.jsoup.nodes.DataNode;
import org.jsoup.nodes.Document;
import org.jsoup.nodes.DocumentType;
import org.jsoup.nodes.Element;

/**
 * The advice as one HTML page that needs no other file and no network.
 *
 * <p>Users' text enters only as the text or attributes of elements. The scripts are fixed, read each chart's figures
 * from an attribute, and are the only ones that the page's security policy lets run.
 */
public final class HtmlReport {
    private static final String CHART_LIBRARY = "/META-INF/resources/webjars/echarts/5.3.1/dist/echarts.min.js";

    private static final int MOST_DETAILED_TABLES = 25;

    private final Advice advice;
    private final Element contents;
    private final Element main;

    private HtmlReport(Advice advice, Element body) {
        this.advice = advice;
        Element header = body.appendElement("header");
        header.appendElement("p").addClass("kicker").text("Shardwright · shard key advice");
        header.appendElement("h1").text(headline(advice));
        boolean mongo = advice.target() == Target.MONGODB;
        int patterns = advice.workload().patterns().size();
        long rows = advice.tables().stream().mapToLong(TableAdvice::rows).sum();
        String origin = String.join(
                " · ",
                advice.source(),
                count(advice.tables().size(), mongo ? "collection" : "table"),
                count(rows, mongo ? "document" : "row"),
                patterns == 0 ? "no workload" : count(patterns, "query pattern"),
                advice.nodes() + (mongo ? " MongoDB shards" : " PostgreSQL nodes"));
        header.appendElement("p").addClass("origin").text(origin);
        contents = body.appendElement("nav").appendElement("div");
        main = body.appendElement("main");
    }

    public static String render(Advice advice) {
        List<String> scripts = List.of(resource(CHART_LIBRARY), resource("charts.js"));
        Document page = Document.createShell("");
        page.outputSettings().prettyPrint(false);
        page.prependChild(new DocumentType("html", "", ""));
        page.getElementsByTag("html").attr("lang", "en");
        Element head = page.head();
        head.appendElement("meta").attr("charset", "utf-8");
        head.appendElement("meta").attr("name", "viewport").attr("content", "width=device-width, initial-scale=1");
        String digests = scripts.stream().map(HtmlReport::digest).collect(Collectors.joining(" "));
        head.appendElement("meta")
                .attr("http-equiv", "Content-Security-Policy")
                .attr("content", "default-src 'none'; style-src 'unsafe-inline'; script-src " + digests);
        page.title(headline(advice));
        head.appendElement("style").appendChild(new DataNode(resource("report.css")));
        new HtmlReport(advice, page.body()).addSections();
        scripts.forEach(script -> page.body().appendElement("script").appendChild(new DataNode(script)));
        return page.outerHtml();
    }

    private static String headline(Advice advice) {
        List<GroupDesign> groups = advice.recommended().design().groups();
        if (groups.isEmpty()) {
            return "Shard nothing: no table has a key that can be used";
        }
        List<String> names = groups.get(0).tables().keySet().stream()
                .map(name -> Parts.name(name, advice.target()))
                .toList();
        return "Shard "
                + (names.size() <= 3
                        ? Words.list(names)
                        : names.get(0) + " and " + count(names.size() - 1, "more table"))
                + " by " + groups.get(0).key();
    }

    private void addSections() {
        DesignSection design = new DesignSection(advice, advice.recommended());
        design.addRecommendation(section("recommendation", "Recommendation"));
        List<TableAdvice> judged = advice.judgedTables().stream()
                .sorted(Comparator.comparing(table -> table.role() != TableAdvice.Role.SHARDED))
                .toList();
        if (!judged.isEmpty()) {
            Element keys = section("keys", "Keys compared");
            Parts.lead(
                    keys,
                    "Each key is simulated alone, under the statements that use its table. The rank is the speed-up over one server, which the busiest node sets.");
            for (int index = 0; index < Math.min(MOST_DETAILED_TABLES, judged.size()); index++) {
                new KeySection(advice, judged.get(index)).addTo(keys, index == 0);
            }
            if (judged.size() > MOST_DETAILED_TABLES) {
                Parts.lead(
                        keys,
                        "The keys of " + count(judged.size() - MOST_DETAILED_TABLES, "smaller table")
                                + " are in the output of --json.");
            }
        }
        if (!advice.placements().isEmpty()) {
            design.addPlacements(section("placements", "Placements"));
        }
        if (!advice.recommended().design().groups().isEmpty()) {
            addCommands(section("commands", "Carrying it out"));
        }
        addInputs(section("inputs", "Inputs and assumptions"));
    }

    private Element section(String id, String title) {
        contents.appendElement("a").attr("href", "#" + id).text(title);
        Element section = main.appendElement("section").id(id);
        section.appendElement("h2").text(title);
        return section;
    }

    private void addCommands(Element section) {
        if (advice.target() == Target.POSTGRES) {
            String caption = advice.interim().isPresent()
                    ? "The best design that apply accepts today, which is not the recommended one. --out writes it."
                    : "For shardwright apply; --out writes it.";
            String design = DesignFile.write(advice.applicableDesign());
            Parts.panel(section, "Design file", caption).appendElement("pre").text(design);
        }
        for (Advice.Script script : advice.scripts()) {
            Parts.panel(section, "On " + script.system(), "")
                    .appendElement("pre")
                    .text(String.join("\n", script.lines()));
        }
    }

    private void addInputs(Element section) {
        Workload workload = advice.workload();
        if (!workload.origins().isEmpty()) {
            Element rows = Parts.table(Parts.panel(section, "Workload", ""), "Input", "Format", "#Statements");
            workload.origins()
                    .forEach(origin -> Parts.row(rows, origin.name(), origin.format(), number(origin.statements())));
        }
        if (!workload.unread().isEmpty()) {
            Element rows = Parts.table(Parts.panel(section, "Statements left out", ""), "#Count", "Why", "For example");
            for (Workload.Unread unread : workload.unread()) {
                Element examples = Parts.row(rows, number(unread.count()), unread.reason(), "")
                        .child(2);
                unread.examples().forEach(example -> Parts.code(examples, "line", example));
            }
        }
        Element notes = Parts.panel(section, "What was assumed", "").appendElement("ul");
        advice.notes().forEach(note -> Parts.prose(notes.appendElement("li"), note));
        notes.appendElement("li")
                .text(
                        "Speed-ups come from a simulation with a cost model. They rank designs, and do not replace a load test.");
    }

    /** Browsers make every line end a line feed before they check a script's digest. */
    private static String resource(String name) {
        return Resource.text(HtmlReport.class, name).replaceAll("\r\n?", "\n");
    }

    private static String digest(String script) {
        byte[] hash = Hashing.sha256().hashString(script, UTF_8).asBytes();
        return "'sha256-" + Base64.getEncoder().encodeToString(hash) + "'";
    }
}
