package io.shardwright.advisor.report;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.advisor.AdviceRequest;
import io.shardwright.advisor.Advisor;
import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.mongo.Recorded;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Opens reports in the Chromium on the PATH, and checks the page that their scripts leave. */
class HtmlReportSuite {
    @TempDir
    Path folder;

    @Test
    void drawsEveryChart() throws IOException, InterruptedException {
        Document page = open(Advisor.advise(
                AdviceRequest.of(
                        Recorded.path("payments.archive.gz").toString(), List.of(Recorded.path("mongos.log.gz")), 4),
                step -> {}));
        assertThat(page.select(".chart").eachAttr("data-kind")).contains("load", "scaling", "heat", "values", "moved");
        assertThat(page.select(".chart"))
                .allSatisfy(chart -> assertThat(chart.select("svg path")).hasSizeGreaterThan(3));
        assertThat(page.select("[data-kind=values] text").text()).contains("C0002404", "(12%)");
        assertThat(page.select("#keys td.reach").eachText()).contains("1", "all");
    }

    @Test
    void usersTextStaysTextInCharts() throws IOException, InterruptedException {
        Document page = open(Reports.withMarkup(folder));
        assertThat(page.select("[data-kind=values] text").text()).contains("<img");
        assertThat(page.select("b, i, u, img")).isEmpty();
        assertThat(page.title()).startsWith("Shard");
    }

    /** With every part unfolded. A script's error, or a breach of the page's policy, shows in the console. */
    private Document open(Advice advice) throws IOException, InterruptedException {
        Path report = Files.writeString(
                folder.resolve("report.html"), HtmlReport.render(advice).replace("<details", "<details open"));
        List<String> command = new ArrayList<>(List.of(
                "chromium",
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--enable-logging=stderr",
                "--window-size=1300,1000",
                "--user-data-dir=" + folder.resolve("profile"),
                "--dump-dom",
                report.toUri().toString()));
        if (System.getProperty("user.name").equals("root")) {
            command.add(1, "--no-sandbox");
        }
        Path page = folder.resolve("page.html");
        Path log = folder.resolve("chromium.log");
        Process browser = new ProcessBuilder(command)
                .redirectOutput(page.toFile())
                .redirectError(log.toFile())
                .start();
        try {
            assertThat(browser.waitFor(2, TimeUnit.MINUTES)).isTrue();
        } finally {
            browser.destroy();
        }
        assertThat(Files.readAllLines(log)).noneMatch(line -> line.contains(":CONSOLE"));
        return Jsoup.parse(page);
    }
}
