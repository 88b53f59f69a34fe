package io.shardwright.app.queries;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Resources;
import io.shardwright.app.router.Comparison;
import io.shardwright.app.router.PaymentsCluster;
import io.shardwright.app.router.Transcript.Protocol;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class PlannerCasesTest {
    @Test
    void eachIsAnsweredAsOnePostgresDoesOrRefusedAsItsNameSays() throws Exception {
        String cases = Resources.toString(Resources.getResource("queries/cases.sql"), UTF_8);
        List<String> toRefuse = Pattern.compile("^-- case: (refused/\\S+)", Pattern.MULTILINE)
                .matcher(cases)
                .results()
                .map(match -> match.group(1))
                .toList();

        Comparison comparison = Comparison.of(PaymentsCluster.shared(), Protocol.SIMPLE, cases);

        List<String> unexpected = comparison.refused().stream()
                .filter(refusal -> !refusal.startsWith("refused/"))
                .toList();
        assertThat(String.join("\n", comparison.wrong()) + String.join("\n", unexpected))
                .isEmpty();
        assertThat(comparison.refused()).map(refusal -> refusal.split(":")[0]).isEqualTo(toRefuse);
    }
}
