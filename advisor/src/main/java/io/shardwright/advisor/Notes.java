package io.shardwright.advisor;

import static io.shardwright.advisor.advice.Words.count;
import static io.shardwright.advisor.advice.Words.percent;

import io.shardwright.advisor.advice.Advice;
import io.shardwright.advisor.advice.Words;
import io.shardwright.advisor.simulation.Demands;
import io.shardwright.advisor.source.DataTable;
import io.shardwright.advisor.source.Dataset;
import io.shardwright.advisor.workload.Operation;
import io.shardwright.advisor.workload.Workload;
import java.util.ArrayList;
import java.util.List;

/** Says what the advice assumes, what it estimates and what it cannot know. */
final class Notes {

    private Notes() {}

    static List<String> of(Dataset dataset, Workload workload) {
        List<String> notes = new ArrayList<>();
        if (workload.patterns().isEmpty()) {
            notes.add(
                    "There is no workload, so how the tables are read and updated is unknown, and with it which"
                            + " statements would ask every node, which keys change and which are hot. The figures assume"
                            + " lookups by unique keys, indexes and foreign keys, and inserts. Give --workload before you rely on them.");
        } else if (workload.patterns().stream().noneMatch(pattern -> pattern.operation() == Operation.INSERT)) {
            notes.add("The workload has no inserts, so " + percent(Demands.ASSUMED_INSERT_SHARE)
                    + " of the statements are assumed to be inserts into the largest tables.");
        }
        workload.origins().forEach(origin -> notes.addAll(origin.caveats()));
        for (Workload.Unread unread : workload.unread()) {
            if (!unread.harmless()) {
                notes.add("%s left out: %s%s."
                        .formatted(
                                count(unread.count(), "statement") + (unread.count() == 1 ? " was" : " were"),
                                unread.reason(),
                                unread.examples().stream()
                                        .findFirst()
                                        .map(example -> " (such as `" + Words.excerpt(example, 80) + "`)")
                                        .orElse("")));
            }
        }
        if (dataset.tables().stream().allMatch(table -> table.rows() < Advice.FEW_ROWS)) {
            notes.add("No table has even " + count(Advice.FEW_ROWS, "row")
                    + ". So few say little of skew or hot spots: advise on the real data before you shard.");
        }
        List<DataTable> sampled =
                dataset.tables().stream().filter(DataTable::isSampled).toList();
        if (!sampled.isEmpty()) {
            boolean byPages = sampled.stream()
                    .anyMatch(table -> !table.sampling().orElseThrow().independentRows());
            notes.add("Only a sample was read of "
                    + Words.list(sampled, table -> table.name() + " (" + percent(table.sampleFraction()) + ")")
                    + ". Counts marked ~ are estimates"
                    + (byPages
                            ? "; whole pages were drawn, so one for rows that lie together can fall outside its bounds."
                            : "."));
        }
        notes.addAll(dataset.origin().notes());
        return notes.stream().distinct().toList();
    }
}
