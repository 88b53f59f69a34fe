/** Predicts each node's load, by routing a workload over sampled rows with the router's own pruner. */
package io.shardwright.advisor.simulation;
