package io.shardwright.advisor.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HtmlReportTest {
    @Test
    void usersTextStaysTextAndNothingIsFetched(@TempDir Path folder) throws IOException {
        Document page = Jsoup.parse(HtmlReport.render(Reports.withMarkup(folder)));
        assertThat(page.select("h1").text()).contains("<i>orders", Reports.COLUMN);
        assertThat(page.select("#inputs").text()).contains("<u>no statement");
        assertThat(page.select("[data-kind=values]").eachAttr("data-figures"))
                .anyMatch(figures -> figures.contains(Reports.VALUE));
        assertThat(page.select("b, i, u, img, link, [src], a:not([href^=#])")).isEmpty();
        assertThat(page.select("script")).hasSize(2);
    }
}
