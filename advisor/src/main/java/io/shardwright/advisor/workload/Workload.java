package io.shardwright.advisor.workload;

import java.util.List;

/**
 * What an application does to its data, in one form for SQL and MongoDB.
 *
 * @param patterns heaviest first; a pattern's weight includes its runs inside transactions
 * @param transactions those of two or more statements, heaviest first
 * @param origins one entry for each file or view that was read
 * @param unread what was left out, by reason, commonest first
 */
public record Workload(
        List<QueryPattern> patterns, List<Transaction> transactions, List<Origin> origins, List<Unread> unread) {
    public static final Workload NONE = new Workload(List.of(), List.of(), List.of(), List.of());

    /** Tells a user which inputs are accepted. */
    public static final String FORMATS =
            "A workload is a PostgreSQL log, pg_stat_statements as CSV, a file of SQL statements, "
                    + "MongoDB's log, profile or sampled queries, or a JSON list such as "
                    + "[{\"weight\": 10, \"find\": \"orders\", \"filter\": {\"customer_id\": \"?\"}}].";

    public Workload {
        patterns = List.copyOf(patterns);
        transactions = List.copyOf(transactions);
        origins = List.copyOf(origins);
        unread = List.copyOf(unread);
    }

    /**
     * @param format as a user would name it, such as "PostgreSQL csvlog"
     * @param statements how many were found there, whether or not they could be read
     * @param caveats sentences on what this input cannot show, such as inserts in MongoDB's sampled queries
     */
    public record Origin(String name, String format, long statements, List<String> caveats) {}

    /**
     * @param reason completes "12 statements were left out: ..."
     * @param harmless whether such statements have no bearing on a shard key, as catalog queries and SET have none
     */
    public record Unread(String reason, boolean harmless, long count, List<String> examples) {}

    public double totalWeight() {
        return patterns.stream().mapToDouble(QueryPattern::weight).sum();
    }
}
