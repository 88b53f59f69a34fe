package io.shardwright.app.report;

import io.shardwright.cluster.load.StatementLoad;

/** A statement that needs several nodes, in JSON. The figures are those of {@link StatementLoad}. */
public record ScatterReport(String text, double rate, double nodes, double millis, String advice) {
    public static ScatterReport of(StatementLoad load) {
        return new ScatterReport(load.text(), load.rate(), load.nodes(), load.millis(), RemedyText.of(load.scatter()));
    }
}
