package io.shardwright.router.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardwright.cluster.testing.Programs;
import io.shardwright.router.testing.PaymentsCluster;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The SQL cases through psql, under each placement. */
class SqlCasesSuite {
    @ParameterizedTest
    @ValueSource(strings = {"hash-range", "range", "fixed", "ring", "rendezvous", "jump"})
    void psqlGetsWhatOnePostgresGives(String placement, @TempDir Path directory) throws Exception {
        String design = PaymentsCluster.file("design.yaml")
                .replaceAll("(?m)^  (customer|session):$", "$0\n    placement: " + placement);
        if (placement.equals("range")) {
            design = design.replace("hashed", "1");
        }
        try (PaymentsCluster cluster = new PaymentsCluster(design);
                Programs programs = new Programs(directory)) {
            programs.environment().put("PGPASSWORD", cluster.routed().password());
            String report = programs.program(
                            "python3",
                            programs.file("compare.py", PaymentsCluster.file("compare.py")),
                            cluster.plain().address().url(),
                            cluster.routed().address().url(),
                            programs.file("cases.sql", PaymentsCluster.file("cases.sql")),
                            "--verbose")
                    .succeeds();

            Matcher totals = Pattern.compile("same (\\d+), refused \\d+, error 0, wrong 0 of 260")
                    .matcher(report);
            assertThat(totals.find()).as(report).isTrue();
            System.out.println(placement + ": " + totals.group());
            assertThat(Integer.parseInt(totals.group(1))).as(report).isGreaterThanOrEqualTo(248);
            assertThat(cluster.nodes().problems()).isEmpty();
        }
    }
}
