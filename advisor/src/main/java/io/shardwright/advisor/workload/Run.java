package io.shardwright.advisor.workload;

import java.util.List;
import java.util.function.Supplier;

/**
 * One statement of an input.
 *
 * @param conditions one for each of the pattern's accesses, worked out only if the run is sampled
 */
public record Run(PatternTally pattern, Supplier<List<Condition>> conditions) {}
