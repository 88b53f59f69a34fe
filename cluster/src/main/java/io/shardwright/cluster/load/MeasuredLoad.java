package io.shardwright.cluster.load;

import static java.util.stream.Collectors.toMap;

import io.shardwright.cluster.node.NodeSession;
import io.shardwright.core.balance.NodeHealth;
import io.shardwright.core.layout.Group;
import io.shardwright.core.text.Json;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The running routers' reports, added up. */
public record MeasuredLoad(List<LoadReport> reports) {
    /** A report that is older is of a router that is gone or idle. */
    private static final String FRESH = "written > now() - interval '30 seconds'";

    public static MeasuredLoad read(NodeSession home) {
        return new MeasuredLoad(home.query(
                "SELECT format, report FROM shardwright.router_load WHERE " + FRESH,
                row -> StoredJson.read("A router's load", row.getInt(1), row.getString(2), LoadReport.class)));
    }

    public static void write(NodeSession home, String router, LoadReport report) {
        home.execute("""
                INSERT INTO shardwright.router_load VALUES (?, ?, now(), ?) ON CONFLICT (router)
                DO UPDATE SET format = excluded.format, written = excluded.written, report = excluded.report""", router, StoredJson.FORMAT, Json.write(report));
        home.execute("DELETE FROM shardwright.router_load WHERE NOT " + FRESH);
    }

    /** Statements a second, in the last two seconds. */
    public double rate(Reach reach) {
        return reports.stream()
                .mapToDouble(report -> report.rates().getOrDefault(reach, 0.0))
                .sum();
    }

    /** The statements that need several nodes; first those that cost the nodes the most requests. */
    public List<StatementLoad> scattered() {
        return reports.stream()
                .flatMap(report -> report.scattered().stream())
                .collect(toMap(StatementLoad::text, load -> load, StatementLoad::plus))
                .values()
                .stream()
                .sorted(Comparator.comparingDouble(StatementLoad::excess).reversed())
                .toList();
    }

    /** As {@link #rates}, in the last few seconds. */
    public Map<Integer, Double> latestRates(Group group) {
        Map<Integer, Double> rates = new HashMap<>();
        of(group).forEach(load -> load.latest().forEach((shard, rate) -> rates.merge(shard, rate, Double::sum)));
        return rates;
    }

    /** Statements a second by shard id, in the last minute. */
    public Map<Integer, Double> rates(Group group) {
        Map<Integer, Double> rates = new HashMap<>();
        for (LoadReport.GroupLoad load : of(group)) {
            load.statements().forEach((shard, count) -> rates.merge(shard, count / load.seconds(), Double::sum));
        }
        return rates;
    }

    public long statements(Group group) {
        return of(group).stream()
                .flatMap(load -> load.statements().values().stream())
                .mapToLong(Long::longValue)
                .sum();
    }

    /** As the router sees it that is worst off against its usual. */
    public NodeHealth health(String node, boolean reachable) {
        LoadReport.Latency worst = new LoadReport.Latency(0, 0);
        for (LoadReport report : reports) {
            LoadReport.Latency seen = report.nodes().get(node);
            if (seen != null
                    && (worst.millis() == 0
                            || seen.millis() - seen.usualMillis() > worst.millis() - worst.usualMillis())) {
                worst = seen;
            }
        }
        return new NodeHealth(node, reachable, worst.millis(), worst.usualMillis());
    }

    private List<LoadReport.GroupLoad> of(Group group) {
        String map = LoadReport.fingerprint(group.map());
        return reports.stream()
                .map(report -> report.groups().get(group.name()))
                .filter(Objects::nonNull)
                .filter(load -> load.map().equals(map))
                .toList();
    }
}
