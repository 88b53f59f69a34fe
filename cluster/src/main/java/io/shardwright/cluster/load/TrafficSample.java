package io.shardwright.cluster.load;

import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.topology.Cluster;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** The statements that all routers have sampled, kept on the home node for the advisor. Counts halve each day. */
public final class TrafficSample {
    private static final int KEPT = 5_000;

    /** One write in so many also drops the rarest shapes. */
    private static final int WRITES_PER_TRIM = 10;

    private static final String FADING = "0.5 ^ least(extract(epoch FROM now() - t.written)::float8 / 86400, 100)";

    /** In the order of their keys, so that two routers cannot deadlock. */
    private static final String ADD = """
            INSERT INTO shardwright.traffic AS t
            SELECT sha256(convert_to(text, 'UTF8')), ?, now(), text, sum(calls), sum(millis)
            FROM unnest(?::text[], ?::float8[], ?::float8[]) sampled (text, calls, millis) GROUP BY text ORDER BY 1
            ON CONFLICT (shape) DO UPDATE SET written = now(),
                calls = excluded.calls + t.calls * %1$s, millis = excluded.millis + t.millis * %1$s""".formatted(FADING);

    private static final String TRIM = """
            DELETE FROM shardwright.traffic WHERE shape IN (
                SELECT shape FROM shardwright.traffic WHERE shape IN (
                    SELECT shape FROM shardwright.traffic t ORDER BY calls * %s DESC OFFSET %d)
                FOR UPDATE SKIP LOCKED)""".formatted(FADING, KEPT);

    /** @param text with parameters in place of its values */
    public record Entry(String text, double calls, double millis) {
        Entry plus(double moreCalls, double moreMillis) {
            return new Entry(text, calls + moreCalls, millis + moreMillis);
        }
    }

    private TrafficSample() {}

    public static void add(NodeSession home, Collection<Entry> entries) {
        if (entries.isEmpty()) {
            return;
        }
        home.execute(
                ADD,
                StoredJson.FORMAT,
                entries.stream().map(Entry::text).toArray(String[]::new),
                entries.stream().mapToDouble(Entry::calls).toArray(),
                entries.stream().mapToDouble(Entry::millis).toArray());
        if (ThreadLocalRandom.current().nextInt(WRITES_PER_TRIM) == 0) {
            home.execute(TRIM);
        }
    }

    /** Commonest first. */
    public static List<Entry> read(Cluster cluster) {
        try (NodeSession home = HomeTables.open(cluster)) {
            return home.query(
                    "SELECT format, text, calls * %1$s, millis * %1$s FROM shardwright.traffic t ORDER BY 3 DESC, 2"
                            .formatted(FADING),
                    row -> {
                        FormatVersions.require("The sample of traffic", row.getInt(1), StoredJson.FORMAT);
                        return new Entry(row.getString(2), row.getDouble(3), row.getDouble(4));
                    });
        }
    }
}
