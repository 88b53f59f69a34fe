package io.shardwright.advisor.advice;

import java.util.List;

/** @param statements each node's share of the visits that statements pay to nodes for their rows */
public record Prediction(Forecast forecast, List<Double> statements) {}
