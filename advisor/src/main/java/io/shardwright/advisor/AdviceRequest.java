package io.shardwright.advisor;

import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.source.LoadOptions;
import java.nio.file.Path;
import java.util.List;

/**
 * A question, and where to read what answers it.
 *
 * @param source a PostgreSQL or MongoDB URL, a file or a folder
 * @param workloads if empty, a live server's pg_stat_statements is used where it can be read
 * @param sampled by a cluster's routers; it is the workload if enough of it is about the data
 */
public record AdviceRequest(
        String source,
        LoadOptions options,
        List<Path> workloads,
        List<Dataset.RecordedStatement> sampled,
        Question question) {

    /** Asks for the best design, with every option at its default. */
    public static AdviceRequest of(String source, List<Path> workloads, int nodes) {
        return new AdviceRequest(source, LoadOptions.DEFAULTS, workloads, List.of(), new Question(List.of(), nodes));
    }

    /** The source may hold a password. */
    @Override
    public String toString() {
        return question.toString();
    }
}
