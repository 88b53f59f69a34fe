package io.shardwright.advisor.advice;

import io.shardwright.core.schema.TableName;
import java.util.List;
import java.util.Optional;

/**
 * One table, and the keys that were judged for it.
 *
 * @param loadedRows fewer than {@code rows} if the source was sampled; counts are then estimates
 * @param arrivalOrder completes "rows are taken to have arrived in ..."
 * @param role its place in the recommended design
 * @param reason a phrase that says why it has that role
 * @param assumedWorkload whether no statement of the workload uses it, so that its keys were judged on assumed ones
 * @param candidates best first; all have the same patterns, in the same order
 * @param tradeOff which key serves which patterns, if none serves all
 */
public record TableAdvice(
        TableName name,
        long rows,
        long loadedRows,
        long bytes,
        String arrivalOrder,
        Role role,
        String reason,
        boolean assumedWorkload,
        List<Candidate> candidates,
        Optional<String> tradeOff) {

    /** Where a table's rows live. */
    public enum Role {
        SHARDED,
        REFERENCE,
        HOME
    }
}
