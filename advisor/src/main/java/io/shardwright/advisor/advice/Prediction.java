package io.shardwright.advisor.advice;

import java.util.List;

/**
 * What the advisor expects of a given design, for a rehearsal to compare with.
 *
 * @param statements each node's share of the statements' visits to nodes
 */
public record Prediction(Forecast forecast, List<Double> statements) {}
