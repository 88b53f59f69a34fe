package io.shardwright.advisor.report;

import io.shardwright.advisor.AdviceRequest;
import io.shardwright.advisor.Advisor;
import io.shardwright.advisor.advice.Advice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Advice in which a file's name, a column's name, a value and a statement all look like markup. */
final class Reports {
    static final String COLUMN = "</script><b>shop";
    static final String VALUE = "<img src=x onerror=document.title=1>";

    private Reports() {}

    static Advice withMarkup(Path folder) throws IOException {
        Path data = Files.writeString(
                folder.resolve("<i>orders.csv"),
                IntStream.range(0, 2_000)
                        .mapToObj(row -> row + "," + (row % 3 == 0 ? VALUE : "s" + row % 100))
                        .collect(Collectors.joining("\n", "id," + COLUMN + "\n", "")));
        Path workload = Files.writeString(
                folder.resolve("queries.sql"),
                "SELECT * FROM \"<i>orders\" WHERE \"" + COLUMN + "\" = $1; <u>no statement");
        return Advisor.advise(AdviceRequest.of(data.toString(), List.of(workload), 4), step -> {});
    }
}
