package io.shardwright.router.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Transcript.Protocol;
import io.shardwright.core.text.Resource;
import java.util.List;
import java.util.regex.Pattern;

/** Files of cases over the shared cluster, in which a name says whether the case is to be refused. */
public final class NamedCases {
    private NamedCases() {}

    /** Each is answered as one PostgreSQL does or, if its name starts with refused/, is refused. */
    public static void assertAsNamed(String resource) throws Exception {
        String cases = Resource.text(NamedCases.class, "/" + resource);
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
